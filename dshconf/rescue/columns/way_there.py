"""Find the commands that keep the most plugins on a new dsh, and look at the profile as they would leave it."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command, Remedy, dsh_plugin, remedies_in
from dshconf.check.plugin_states import plugin_states, turn_blocker
from dshconf.check.verdict import stops_page
from dshconf.home.version_gate import waiver_command
from dshconf.inspection import Inspection
from dshconf.mount.loaded_page import LoadedPage
from dshconf.mount.state import Mount
from dshconf.rescue.columns.cells import PluginCell, VersionColumn
from dshconf.rescue.columns.looks import Inquiry
from dshconf.rescue.columns.parts import PluginParts
from dshconf.rescue.columns.waivers import with_waivers
from dshconf.runtime.roles import CLIENT_MODULES


class WayThere(NamedTuple):
    waivers: list[Remedy]  # only of plugins that ran in a trial
    untried: list[str]  # the gated plugins that may deserve one, and that no trial has run
    without_page: list[str]  # the gated plugins that ran in a trial, but whose browser half no browser loaded
    removals: list[Remedy]  # of the plugins with which dsh would not start, or no turn or page would work
    inspection: Inspection  # with all of them done
    mount: Mount


def way_there(inspection: Inspection, mount: Mount, column: VersionColumn, today: VersionColumn) -> Inquiry[WayThere]:
    """`mount` is that of the profile as it is, on the new dsh."""
    passed = [cell for cell in column.plugins if _deserves_waiver(cell, column, today)]
    wanted = [cell for cell in passed if cell.status.state == "running"]
    untried = [cell.name for cell in passed if cell not in wanted]
    removed: list[str] = []
    without_page: list[str] = []
    while True:
        gates = list(dict.fromkeys(gate for cell in wanted for gate in cell.gates if not gate.is_waived))
        parts = PluginParts(with_waivers(inspection, gates))
        kept = [name for name in parts.rows if name not in removed]
        planned = parts.only(kept, ()) if removed else parts.whole
        seen = mount if planned is inspection else (yield planned)
        at_fault = _in_the_way(parts, planned, seen, column) - set(removed)
        failed = (
            {status.name for status in plugin_states(planned, seen) if status.state == "failed"} if wanted else set()
        )
        if unfit := [cell for cell in wanted if cell.name in at_fault | failed]:
            wanted = [cell for cell in wanted if cell not in unfit]
        elif removable := sorted(name for name in at_fault if any(_removal(parts, name))):
            removed += removable
        elif unseen := [cell for cell in wanted if _has_unseen_half(cell, seen)]:
            without_page += [cell.name for cell in unseen]
            wanted = [cell for cell in wanted if cell not in unseen]
        else:
            break
    profile, version = inspection.stack.profile.name, column.runtime
    waivers: list[Remedy] = [waiver_command(gate.release, version, profile) for gate in gates]
    removals = list(dict.fromkeys(command for name in removed for command in _removal(parts, name)))
    return WayThere(waivers, untried, without_page, removals, planned, seen)


def _deserves_waiver(cell: PluginCell, column: VersionColumn, today: VersionColumn) -> bool:
    """A plugin has passed if nothing in it fails that works today, and it is in no other's way, nor they in its."""
    if not cell.needs_waiver or cell.is_unjudged or cell.status.state in ("failed", "off"):
        return False
    before = today.cell(cell.name)
    if cell.status.cause and not (before and before.status.cause and not before.needs_waiver):
        return False
    hindered = (other for other in column.plugins if cell.name in other.blocked_by and not other.needs_waiver)
    return not any(hindered) and not (cell.obstacle and _is_still_hindered(cell, column))


def _has_unseen_half(cell: PluginCell, mount: Mount) -> bool:
    """One browser half that fails takes the whole page with it, and only a browser shows that."""
    if not any(mounted.row.name == CLIENT_MODULES and mounted.may_run for mounted in mount.scopes[None]):
        return False
    page = mount.ready.page if mount.ready else None
    loaded = {entry.name for entry in page.entries} if page else set()
    names = {cell.name, *(gate.release.rpartition("@")[0] for gate in cell.gates)}
    halves = (plugin.extras.half for plugin in LoadedPage(mount).loaded)
    return any(half and half.is_for_web and half.name in names - loaded for half in halves)


def _is_still_hindered(cell: PluginCell, column: VersionColumn) -> bool:
    """A plugin that fails and is gated gets no waiver, and so is in nobody's way."""
    others = [column.cell(name) for name in cell.blocked_by]
    return not others or not all(other and other.has_failed and other.needs_waiver for other in others)


def _in_the_way(parts: PluginParts, planned: Inspection, mount: Mount, column: VersionColumn) -> set[str]:
    """Return the plugins that keep dsh from starting, or a turn or the page from working. Of a clash, one side."""
    blocked = turn_blocker(planned, mount)
    if not blocked:
        errors = (fault for fault in planned.browser_faults(mount) if fault.severity == "error")
        packages = {error.package for error in errors if stops_page(error)}
        return {cell.name for cell in column.plugins if cell.has_failed and cell.name in packages}
    named = parts.plugins_in(blocked)
    if failed := {cell.name for cell in column.plugins if cell.has_failed and cell.name in named}:
        return failed
    return {cell.name for cell in column.plugins if cell.blocked_by and cell.name in named}


def _removal(parts: PluginParts, name: str) -> Iterator[Remedy]:
    """Yield the commands that leave a profile as `PluginParts.only` does without this plugin."""
    stack, mount = parts.whole.stack, parts.whole.mount
    if parts.bringers_among([name]):
        yield dsh_plugin(stack.profile.name, "remove", name)
    elif any(layer.bundle and layer.name == name for layer in stack.layers):
        yield Command("bundle remove", (name,))
    for mounted in parts.rows[name]:
        if mounted.row.id and mounted.state != "off" and not mount.inputs.third_party_at(mounted.row.origin):
            yield from remedies_in(mount.inputs.command("disable", mounted.row))
