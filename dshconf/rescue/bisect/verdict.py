"""Judge one trial boot: whether it failed, in what way, and what dsh itself said."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import field, replace

from dshconf.base.findings import Finding, Location, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, listing, msg
from dshconf.base.remedies import ADD_UNSEALED
from dshconf.boot.process.error_output import STACK_FRAME
from dshconf.composition.rows import Row
from dshconf.mount.blockers import boot_blockers, default_preset
from dshconf.mount.boot_report import Boot
from dshconf.mount.browser_faults import judge_page
from dshconf.mount.failed_turn import turn_fault
from dshconf.mount.mcp_servers import server_fault
from dshconf.mount.observed import with_boot
from dshconf.mount.observed_rows import match_rows
from dshconf.mount.state import Mount
from dshconf.mount.tools import surface, unjudged_owner


@frozen
class Verdict:
    summary: Message  # what happened, such as "dsh exits with status 1"
    symptoms: frozenset[Hashable] = frozenset()  # none if it passed; two trials that share one failed alike
    output: str = ""  # what the runtime, or the user's test, wrote
    cause: Finding | None = None
    places: tuple[Location, ...] = ()  # the lines that the failure points to
    notices: tuple[Finding, ...] = ()
    untested: bool = False  # the user's test cannot tell, the turn could not be run, or a row was not judged
    boot: Boot | None = field(default=None, compare=False, repr=False)  # none for a test of the user's


def judge(expected: Mount, boot: Boot, tool: str | None = None, preset: str | None = None) -> Verdict:
    """Judge a boot: it passes if an agent can take a turn, and is sent `tool`. Rows that only warn may fail."""
    mount = with_boot(expected, boot)
    if mount.boot is None:
        return _not_judged(mount.not_judged[0].message, boot)
    boot = mount.boot
    seen = match_rows(mount, boot.observation) if boot.observation else {}
    starting = [row for row, observed in seen.items() if observed.state == "starting" and not row.children]
    frames = "\n".join(line for line in boot.stderr.splitlines() if STACK_FRAME.match(line))
    traced = [row.origin for row in mount.rows if row.name and _in_trace(row.name, frames)]
    interrupted = [row.origin for row in mount.rows if _was_running(row, boot)]

    def failed(
        summary: Message, symptoms: set[Hashable], places: list[Location], cause: Finding | None = None
    ) -> Verdict:
        if cause and cause.location:
            places = [cause.location, *(related.location for related in cause.related), *places]
        return Verdict(summary, frozenset(symptoms), boot.stderr, cause, tuple(places), boot.notices)

    if boot.hung:
        return failed(_not_ready(boot.seconds, starting), {"hang"}, interrupted or [row.origin for row in starting])
    chosen = default_preset(mount)
    found = surface(mount, preset or (chosen[0] if chosen else None))
    if not boot.started or boot.status:
        status = boot.status or 0
        # A crash leaves rows in whatever state they had reached, so only those count of which dsh complains.
        blocking = [(row, stop) for row, stop in boot_blockers(mount) if row and row in seen and not starting]
        if broken := [(row, stop) for row, stop in blocking if _is_named(row, boot.stderr)]:
            symptoms: set[Hashable] = {(row.address, seen[row].state, stop.service) for row, stop in broken}
            return failed(_exit(status), symptoms, [row.origin for row, _ in broken], found.blocked)
        summary = _crash(status, in_turn=bool(boot.observation and boot.observation.turns))
        return failed(summary, {status}, interrupted or traced)
    turn, fault = mount.turn(found.preset), turn_fault(mount, found.preset)
    if found.blocked and not (fault and fault.rule is found.blocked.rule):
        return failed(msg("dsh starts, but can make no request"), {found.blocked.rule_id}, [], found.blocked)
    if turn and fault and turn.outcome != "not-run":
        summary = msg("dsh starts, but every turn fails")
        if turn.outcome == "hung":
            summary = msg("dsh starts, but a turn does not end")
        return failed(summary, {(fault.rule_id, turn.code)}, [], fault.finding("error"))
    # dsh waits a minute or more for such a server at each start.
    for row, observed in seen.items():
        if observed.server and observed.server.waited is not None and not tool:
            cause = server_fault(mount, mount.rows[row], observed)
            summary = _not_ready(observed.server.waited, [row])
            return failed(summary, {"hang"}, [row.origin], cause.finding() if cause else None)
    if mount.ready and mount.ready.page:
        page = judge_page(mount)
        boot = replace(boot, notices=(*boot.notices, *page.notices))
        if faults := [fault for fault in page.faults if fault.severity == "error"]:
            broken_parts: set[Hashable] = {("page", fault.row) for fault in faults}
            return failed(msg("dsh starts, but its page does not load"), broken_parts, [], faults[0])
    if tool and tool not in found.names:
        if doubt := unjudged_owner(mount, found, tool):
            return _not_judged(doubt.reason, boot)
        return failed(msg("dsh starts, but the model is not sent {tool}", tool=tool), {"missing-tool"}, [])
    if mount.not_judged and not tool:
        return _not_judged(msg("dsh starts, but {doubt}", doubt=mount.not_judged[0].message), boot)
    summary = msg("dsh starts")
    if tool:
        summary = msg("the model is sent {tool}", tool=tool)
    elif turn:
        summary = msg("dsh starts, but its turn proves nothing") if fault else msg("dsh starts, and runs a turn")
    return Verdict(summary, output=boot.stderr, notices=boot.notices, untested=bool(turn and fault and not tool))


def _not_ready(seconds: float, stuck: list[Row]) -> Message:
    if not stuck:
        return msg("dsh is not ready after {seconds:.0f} s", seconds=seconds)
    rows = listing((row.label for row in stuck), limit=3)
    return msg("dsh is not ready after {seconds:.0f} s, stuck in {rows}", seconds=seconds, rows=rows)


def _exit(status: int) -> Message:
    if status < 0:
        return msg("dsh is killed by signal {signal}", signal=-status)
    return msg("dsh exits with status {status}", status=status)


def _crash(status: int, *, in_turn: bool) -> Message:
    if status < 0 and in_turn:
        return msg("dsh is killed by signal {signal} in its first turn", signal=-status)
    if status < 0:
        return msg("dsh is killed by signal {signal} while it starts", signal=-status)
    if in_turn:
        return msg("dsh exits with status {status} in its first turn", status=status)
    return msg("dsh exits with status {status} while it starts", status=status)


def _not_judged(summary: Message, boot: Boot) -> Verdict:
    hint = notice("not-judged", msg("the seal kept something from a plugin that then failed"), ADD_UNSEALED)
    return Verdict(summary, notices=(*boot.notices, hint), untested=True)


def _was_running(row: Row, boot: Boot) -> bool:
    last = boot.last_running
    return last is not None and (row.id == last.id if row.id else row.name == last.package)


def _is_named(row: Row, output: str) -> bool:
    return any(name and name in output for name in (row.id, row.name))


def _in_trace(name: str, frames: str) -> bool:
    return name in frames if name.startswith("file:") else f"/node_modules/{name}/" in frames
