"""The profile below a patch file in memory, which is cut down to the rows that an edit of one row depends on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from dshconf.base.frozen import frozen
from dshconf.composition.layers import generated
from dshconf.composition.rows import GROUP_PLUGINS, PRESET_PLUGIN, Row
from dshconf.editing.rows.restate import Ways
from dshconf.editing.rows.session_faults import DECISIVE_PLUGINS
from dshconf.editing.rows.targets import EditedFile
from dshconf.runtime import roles

_PLUGINS_OF_ALL = {
    roles.PRESET_ROSTER,
    *roles.SETTINGS,
    *(plugin for plugins, _ in roles.SAVED_SECTIONS.values() for plugin in plugins),
}
_IDS_OF_ALL = {row_id for ids in roles.IMPORTED_INTO.values() for row_id in ids}


def concerns_all(row_id: str | None, plugin: str | None) -> bool:
    """Tell whether a row decides which other rows there are, or which of them settings.yaml outranks."""
    return plugin in _PLUGINS_OF_ALL or row_id in _IDS_OF_ALL


@frozen(eq=False)
class LowerRows:
    empty: EditedFile  # the file, without an entry

    @cached_property
    def lone_ids(self) -> set[str]:
        """The ids of the rows that hold none, lie in none, and are reached by a patch whatever the others are."""
        below = self.empty.below
        rows = [row for row in below.composed_rows if _stands_alone(row, below.namesakes(row))]
        ways = Ways(rows)
        return {row.id for row in rows if row.id and ways.is_reachable(row)}

    def cut_down(self, ids: Iterable[str]) -> EditedFile:
        """Return the empty file on a profile with only the rows of these ids, and those that concern all."""
        empty, order = self.empty, self._positions
        rows = [*self._concerning_all, *(row for each in ids for row in empty.below.rows_by_id.get(each, ()))]
        outermost = {[row, *row.ancestors()][-1] for row in rows} & order.keys()
        entries = [row.data for row in sorted(outermost, key=order.__getitem__)]
        layers = empty.inspection.stack.layers
        lower = [replace(layer, sources=()) for layer in layers[: empty.position]]
        lower.append(generated("<rows>", "app", [{"insert": entries}]))
        whole = replace(empty.inspection, known_decider=empty.below.decider, known_catalog=empty.below.catalog)
        inspection = whole.with_layers([*lower, *layers[empty.position :]])
        return replace(empty, inspection=inspection, position=len(lower), known_below=None)

    @cached_property
    def _positions(self) -> dict[Row, int]:
        return {row: number for number, row in enumerate(self.empty.below.composed_rows)}

    @cached_property
    def _concerning_all(self) -> list[Row]:
        return [row for row in self._positions if not row.preset and concerns_all(row.id, row.name)]


def _stands_alone(row: Row, namesakes: list[Row]) -> bool:
    if row.parent or "group" in row.data or row.name in (*GROUP_PLUGINS, PRESET_PLUGIN, *DECISIVE_PLUGINS):
        return False
    return not concerns_all(row.id, row.name) and all(each is row or each.preset for each in namesakes)
