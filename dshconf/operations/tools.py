"""`tools`, `why` and `services`: what a boot gives the model, and what its rows give each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from dshconf.base.findings import Finding
from dshconf.base.messages import joined, listing, msg, quoted
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import ADD_LIVE, ADD_UNSEALED, Command, Option
from dshconf.base.results import result
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount, Source
from dshconf.mount.tools import Surface, choose_preset, surface, unjudged_owner
from dshconf.mount.unverified import Unverified, unverified
from dshconf.operations.mounting import last_boot_hints, mount_of
from dshconf.operations.session import Profile, Session, operation

if TYPE_CHECKING:
    from dshconf.explain.services import Service
    from dshconf.explain.why.answer import Answer


class ToolList(NamedTuple):
    """The tools of one preset, the names of all presets, and how the tools differ from those expected."""

    surface: Surface
    presets: list[str]
    live: bool
    mismatch: Finding | None
    sources: dict[str, Source]  # how each tool is known
    unverified: list[Unverified]


@result()
class Services(NamedTuple):
    services: Sequence[Service]


@operation
def tools(
    session: Session, profile: Profile, preset: str | None, live: bool, timeout: float, expect: set[str] | None = None
) -> ToolList:
    """List the tools that the model is sent."""
    if expect is not None:
        session.require_home(profile)
    inspection = session.inspect(profile).bootable()
    mount, preset = _mount_and_preset(session, inspection, preset, live, timeout)
    found, presets = surface(mount, preset), [name for name in mount.scopes if name]
    session.note(*last_boot_hints(mount, mount.session_rows(preset)))
    sources: dict[str, Source] = {name: mount.rows[row].source if row else "boot" for name, row in found.tools}
    doubts = [item for item in unverified(mount) if item.row.preset in (None, preset)]
    mismatch = None
    if expect is not None:
        mismatch = _held_against(mount, found, expect) or _unproven(sources)
    return ToolList(found, presets, live, mismatch, sources, doubts)


@operation
def why(session: Session, profile: Profile, tool: str, preset: str | None, live: bool, timeout: float) -> Answer:
    """Say why a tool, a row or a package is there or not."""
    inspection = session.inspect(profile)
    page = live and _names_plugin(inspection.mount, tool)
    mount, preset = _mount_and_preset(session, inspection, preset, live, timeout, page=page)
    answer = answer_why(inspection, mount, tool, preset)
    if answer.available is not False:
        session.note(*last_boot_hints(mount, [mount.rows[answer.row]] if answer.row else mount.session_rows(preset)))
    return answer


def _names_plugin(mount: Mount, name: str) -> bool:
    """Tell whether a name is that of a third party's row, package or bundle."""
    rows = (row for row, mounted in mount.rows.items() if mounted.is_foreign)
    return any(name in (row.id, row.address, row.name, row.origin.layer, mount.owner(row)) for row in rows)


def answer_why(inspection: Inspection, mount: Mount, tool: str, preset: str | None) -> Answer:
    """Look a name up in a mount. For a tool that is not known to be there, add who owned it in an earlier boot."""
    from dshconf.explain.why import lookup

    answer = _as_plugins_says(inspection, mount, lookup.why(mount, inspection.why_context, tool, preset))
    if answer.available:
        return answer
    from dshconf.boot.earlier_boots.tool_owners import former_owner
    from dshconf.explain.why.former_owner import with_former_owner

    owner = former_owner(inspection.stack, tool)
    return with_former_owner(answer, owner, mount, inspection.why_context) if owner else answer


def _as_plugins_says(inspection: Inspection, mount: Mount, answer: Answer) -> Answer:
    """The walk sees one row. A plugin may also fail by another row, by its server or in a turn."""
    if answer.kind not in ("row", "package") and (answer.row or answer.available):
        return answer
    from dshconf.explain.plugins import plugin_names
    from dshconf.explain.why.plugin_answers import in_line_with, names_plugin

    is_added_row = answer.row is not None and not mount.inputs.is_shipped(answer.row.origin)
    names = plugin_names(mount, inspection.installed)
    if not (names and is_added_row) and not any(names_plugin(answer.subject, name) for name in names):
        return answer
    from dshconf.check.plugin_states import plugin_states

    return in_line_with(answer, plugin_states(inspection, mount))


@operation
def services(session: Session, profile: Profile, live: bool, timeout: float) -> Services:
    """List who provides and who needs each service."""
    from dshconf.explain import services as analysis

    inspection = session.inspect(profile).strict()
    session.note(*inspection.caveats)
    return Services(analysis.services(mount_of(session, inspection, live, timeout)))


def _mount_and_preset(
    session: Session, inspection: Inspection, preset: str | None, live: bool, timeout: float, *, page: bool = False
) -> tuple[Mount, str | None]:
    choose_preset(inspection.mount, preset)  # refuses a misspelt one before the boot
    session.note(*inspection.caveats)
    mount = mount_of(session, inspection, live, timeout, page=page)
    return mount, choose_preset(mount, preset)


def _held_against(mount: Mount, found: Surface, expected: set[str]) -> Finding | None:
    """Return how the tools differ from those expected, or else why a sealed boot cannot say that they do not."""
    open_rows = tuple(item for item in found.unknown if mount.rows[item.row].not_judged)
    reasons = [*(item.reason for item in open_rows), *(stop.message for stop in mount.not_judged if not stop.row)]
    if not reasons:
        return _mismatch(found, expected)
    settled = {name for name in expected if name in found.names or not unjudged_owner(mount, found, name)}
    if mount.boot and (mismatch := _mismatch(replace(found, unknown=()), settled)):
        return mismatch
    message = msg("these may not be the expected tools: {reason}", reason=reasons[0])
    return Finding("not-judged", "note", message, ADD_UNSEALED)


def _unproven(sources: dict[str, Source]) -> Finding | None:
    """A plugin may fail before it registers a tool that its source declares."""
    names = sorted(name for name, source in sources.items() if source == "source")
    if not names:
        return None
    message = msg(
        "these tools were only read in a plugin's source, and a boot may lack them: {names}", names=joined(names)
    )
    return Finding("unexpected-tools", "error", message, ADD_LIVE)


def _mismatch(found: Surface, expected: set[str]) -> Finding | None:
    missing, extra = sorted(expected - set(found.names)), sorted(set(found.names) - expected)
    parts = []
    if missing:
        parts.append(msg("missing: {tools}", tools=joined(missing)))
    if extra:
        parts.append(msg("not expected: {tools}", tools=joined(extra)))
    if found.unknown:
        parts.append(msg("the tools of {rows} are unknown", rows=quoted(item.row.label for item in found.unknown)))
    if not parts:
        return None
    options = (Option("preset", found.preset),) if found.preset else ()
    hints = [ADD_LIVE] if found.unknown else []
    hints += [msg("run `{command}`", command=Command("why", (name,), options)) for name in (*missing, *extra)[:1]]
    message = msg("these are not the expected tools; {differences}", differences=joined(parts, "; "))
    return Finding("unexpected-tools", "error", message, listing(hints, "or"))
