"""One column of the table of plugins against dsh versions."""

from __future__ import annotations

from dshconf.base.findings import Finding
from dshconf.base.messages import Message
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import INLINE, NOT_IN_JSON, UNMASKED, result
from dshconf.explain.plugins import PluginStatus
from dshconf.rescue.columns.waivers import Gate


@result(status=INLINE, gates=NOT_IN_JSON, is_unjudged=NOT_IN_JSON)
class PluginCell(NamedTuple):
    """A plugin on one dsh, with its gate waived, and without whatever else is in its way."""

    status: PluginStatus
    gated: bool = False  # this dsh loads it only with a waiver
    waived: bool = False  # it is gated, and the profile has that waiver already
    obstacle: Message | None = None  # what stops it in this profile, through no fault of its own
    blocked_by: tuple[str, ...] = ()  # the plugins behind the obstacle; none if it is the user's patch
    gains: tuple[str, ...] = ()  # tools that it lacks on today's dsh
    loses: tuple[str, ...] = ()  # tools that it has on today's dsh, and not here
    gates: tuple[Gate, ...] = ()  # its own, and those of the packages that it mounts
    is_unjudged: bool = False  # a trial could not tell

    @property
    def name(self) -> str:
        return self.status.name

    @property
    def has_failed(self) -> bool:
        return self.status.state == "failed"

    @property
    def needs_waiver(self) -> bool:
        return self.gated and not self.waived


@result(runtime=UNMASKED)
class VersionColumn(NamedTuple):
    """The plugins of a profile on one dsh."""

    runtime: str  # the version of dsh
    plugins: list[PluginCell]
    blocked: Finding | None  # why no turn works with all of them on and their gates waived

    def cell(self, name: str) -> PluginCell | None:
        return next((cell for cell in self.plugins if cell.name == name), None)


def against(column: VersionColumn, today: VersionColumn) -> VersionColumn:
    """Fill in the tools that each plugin gains and loses. A tool that only a boot could show counts as neither."""
    cells = []
    for cell in column.plugins:
        if before := today.cell(cell.name):
            had = set() if before.needs_waiver else set(before.status.tools)
            has = set(cell.status.tools)
            can_gain = not cell.has_failed and (before.needs_waiver or _is_whole(before))
            gains = has - had if can_gain else set()
            loses = had - has if _is_whole(cell) else set()
            cell = cell._replace(gains=tuple(sorted(gains)), loses=tuple(sorted(loses)))
        cells.append(cell)
    return column._replace(plugins=cells)


def _is_whole(cell: PluginCell) -> bool:
    return cell.status.state in ("failed", "off") or (cell.status.all_tools_known and not cell.is_unjudged)
