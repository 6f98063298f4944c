"""The last boot as a dated hint. Nobody can list all that a boot depends on, so it never decides an answer."""

from __future__ import annotations

import time

from dshconf.base.findings import Finding, Location, Related
from dshconf.base.messages import listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import CHECK_LIVE
from dshconf.composition.rows import Row
from dshconf.mount.mcp_servers import server_fault
from dshconf.mount.observed_rows import match_rows
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted
from dshconf.mount.tools import choose_preset, tools_by_row
from dshconf.mount.unverified import doubt
from dshconf.secrets.masking import Secrets

_MOST_TOOLS = 3  # of one row in a hint


class LastBoot(NamedTuple):
    """What one boot showed. Rows go by their addresses, and one that was not judged is in neither collection."""

    seen_at: float
    dsh_version: str
    did_not_start: bool
    turn_failed: bool
    failed: list[str]
    running: dict[str, list[str]]  # each row with its tools


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def summarize(observed: Mount, secrets: Secrets, now: float) -> LastBoot:
    """Reduce an observed mount to names and outcomes."""
    seen = match_rows(observed, observed.observation) if observed.observation else {}
    started = observed.ready is not None
    # A row that was not judged may be what keeps another row waiting, a turn from passing or dsh from starting.
    all_judged = all(mounted.state != "unknown" for mounted in observed.rows.values())

    tools = tools_by_row(observed)

    failed, running = [], {}
    for row, observed_row in seen.items():
        mounted, address = observed.rows[row], secrets.scrub(row.address)
        is_dead_server = mounted.state == "on" and server_fault(observed, mounted, observed_row)
        if mounted.state == "failed" or is_dead_server or (mounted.state == "waiting" and all_judged):
            failed.append(address)
        elif mounted.state == "on" and started:
            running[address] = sorted({secrets.scrub(name) for name in tools.get(row, ())})

    turn = observed.turn(choose_preset(observed, None))
    turn_failed = turn is not None and turn.outcome in ("failed", "hung")
    version = observed.inputs.stack.runtime.version
    return LastBoot(now, version, all_judged and not started, all_judged and turn_failed, failed, running)


def boot_hint(last: LastBoot, mount: Mount, rows: list[Mounted], *, with_running: bool) -> Finding | None:
    """Say what the last boot showed of those `rows` that today's files leave open, if it showed anything."""
    lines = []
    if last.did_not_start:
        lines.append(Related(Location(None, None), msg("dsh did not start then")))
    elif last.turn_failed:
        lines.append(Related(Location(None, None), msg("a turn failed then")))

    open_rows = [mounted for mounted in rows if mounted.may_run]
    for mounted in open_rows:
        if mounted.row.address in last.failed:
            lines.append(Related(mounted.row.origin, msg("{row} did not work then", row=named(mounted.row))))
    if with_running:
        ran = [mounted.row for mounted in open_rows if mounted.row.address in last.running and doubt(mounted)]
        # Those with tools come first, since only the first lines are shown.
        for row in sorted(ran, key=lambda row: not last.running[row.address]):
            lines.append(_ran(row, last.running[row.address]))
    if not lines:
        return None

    message = msg(
        "the last boot of {profile} ({date}, dsh {version}) is only a hint, and may be out of date",
        profile=mount.inputs.stack.profile.name,
        date=local_time(last.seen_at),
        version=last.dsh_version,
    )
    hint = msg("boot it again with `{command}`", command=CHECK_LIVE)
    return Finding("remembered", "note", message, hint, related=tuple(lines))


def _ran(row: Row, tools: list[str]) -> Related:
    if not tools:
        return Related(row.origin, msg("{row} ran then, without tools", row=named(row)))
    names = listing(tools, limit=_MOST_TOOLS)
    return Related(row.origin, msg("{row} ran then, with {tools}", row=named(row), tools=names))
