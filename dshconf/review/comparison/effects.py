"""What a change does to a boot: the tools gained and lost, and the rows that stop working."""

from __future__ import annotations

from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.base.results import result
from dshconf.composition.rows import Row
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount
from dshconf.mount.tools import Surface, choose_preset, surfaces
from dshconf.review.comparison.tools import gained_and_lost, tool_names


@result()
@frozen
class ToolChange:
    preset: str | None
    gained: tuple[str, ...]
    lost: tuple[str, ...]


@frozen
class Effect:
    tools: tuple[ToolChange, ...] = ()
    broken: tuple[Row, ...] = ()  # rows that now fail or wait for a service
    blockers: tuple[Finding, ...] = ()  # new reasons why dsh, or a preset, does not start
    unknown: tuple[Row, ...] = ()  # rows that came or went, whose tools only a boot can list


def _is_removed(mount: Mount, preset: str | None) -> bool:
    """A preset that is switched off is missed only if it is the default."""
    is_off = any(m.state == "off" for m in mount.scopes[None] if preset and m.row.defines_preset == preset)
    return is_off and choose_preset(mount, None) != preset


def effect(before: Inspection, after: Inspection) -> Effect:
    old, new = surfaces(before.mount), surfaces(after.mount)
    old_names, new_names = tool_names(before.mount), tool_names(after.mount)
    tools, blockers = [], []
    unknown: dict[str, Row] = {}
    for preset in {**old, **new}:
        was, now = (side.get(preset, Surface(preset, ())) for side in (old, new))
        gained, lost = gained_and_lost(old_names, new_names, preset)
        if gained or lost:
            tools.append(ToolChange(preset, gained, lost))
        if now.blocked and not was.blocked and not _is_removed(after.mount, preset):
            blockers.append(now.blocked)
        doubts = [{item.row.address: item.row for item in side.unknown} for side in (was, now)]
        unknown |= {key: row for side in doubts for key, row in side.items() if not all(key in d for d in doubts)}
    already = {row.address for row, mounted in before.mount.rows.items() if mounted.is_broken}
    broken = (row for row, mounted in after.mount.rows.items() if mounted.is_broken and row.address not in already)
    return Effect(tuple(tools), tuple(broken), tuple(dict.fromkeys(blockers)), tuple(unknown.values()))
