"""The ways to write one changed row into a patch file, the least intrusive first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from dshconf.base.frozen import frozen
from dshconf.composition.apply import Composition, compose
from dshconf.composition.layers import generated
from dshconf.composition.rows import Row, build_rows, children_path
from dshconf.composition.trace import Inserted, Patch, Replaced
from dshconf.editing.text.keys import with_value
from dshconf.editing.text.lines import newline_of
from dshconf.editing.text.splices import Splicer
from dshconf.explain.rows import RowKey, find_by_key, row_key
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, children, same, value_at
from dshconf.syntax.writer import to_yaml

Way = Callable[[Splicer], Splicer]
_MARK = "\0reached"


def path_in_parent(row: Row) -> KeyPath:
    """Return the path from the parent's data, or from the composed entries, to the row."""
    nested = (children_path(row.parent.data) if row.parent else ()) or ()
    siblings = value_at(row.parent.data, *nested) if row.parent else row.composition.entries
    return (*nested, next(index for index, data in enumerate(siblings) if data is row.data))


def full_path(row: Row) -> KeyPath:
    return (*(full_path(row.parent) if row.parent else ()), *path_in_parent(row))


def with_rows(rows: Sequence[Row], changed: dict[Row, Mapping]) -> list[Value]:
    """Return the composed entries, of which `rows` were built, with other data for some of the rows."""
    holders = {holder for row in changed for holder in row.ancestors()}

    def revised(entries: list[Value], members: Iterator[Row]) -> list[Value]:
        return [data_of(next(members)) if isinstance(entry, dict) else entry for entry in entries]

    def data_of(row: Row) -> Value:
        data = changed.get(row, row.data)
        if row in holders and (path := children_path(row.data)):
            return with_value(data, path, revised(value_at(row.data, *path), iter(row.children)))
        return data

    return revised(rows[0].composition.entries, (row for row in rows if row.parent is None))


@frozen(eq=False)
class Ways:
    """The ways to change some rows of one composition, in its last layer."""

    rows: Sequence[Row]

    def of(self, row: Row, key: str, value: Value) -> Iterator[Way]:
        """Yield the texts that give a row's `key` this value.

        A row that no patch reaches, such as one of a preset, is changed through the `config` of a row above it.
        """
        yield from self.direct(row, key, value)
        if row.parent and not self.is_reachable(row):
            changed = with_value(row.parent.data, (*path_in_parent(row), key), value)
            yield from self.of(row.parent, "config", changed["config"])

    def direct(self, row: Row, key: str, value: Value) -> Iterator[Way]:
        """Yield those that leave the rows above it alone."""
        yield from self._in_existing_text(row, key, value)
        if self.is_reachable(row) and value is not ABSENT:
            yield from _as_new_key(row, key, value)

    def is_reachable(self, row: Row) -> bool:
        return row_key(row) in self._reachable

    @cached_property
    def _reachable(self) -> set[RowKey]:
        """Ask the patch rules themselves which of the rows and their ancestors a new patch would reach."""
        members = dict.fromkeys(member for row in self.rows for member in (row, *row.ancestors()) if member.id)
        patches: list[dict[str, object]] = [{"id": member.data["id"], _MARK: True} for member in members]
        composition = self.rows[0].composition
        marked = compose((*composition.layers, generated(_MARK, "overlay", patches)), composition.rules)
        return {row_key(each) for each in build_rows(marked) if _MARK in each.data}

    @cached_property
    def _inserted_at(self) -> dict[int, KeyPath]:
        """The place in the file of each mapping that the layer inserts, by its id()."""
        composition = self.rows[0].composition
        found: dict[int, KeyPath] = {}
        for event in reversed(composition.events):
            if isinstance(event, Inserted) and event.patch.layer is composition.layers[-1]:
                start = (index_in_file(composition, event.patch), "insert")
                for path, mapping in _mappings(event.patch.data["insert"], start):
                    found.setdefault(id(mapping), path)
        return found

    def _in_existing_text(self, row: Row, key: str, value: Value) -> Iterator[Way]:
        composition, old = row.composition, row.data.get(key, ABSENT)
        events = [event for event in _own_events(row) if event.key == key]
        patches = [(index_in_file(composition, event.patch), event.patch) for event in events]
        for first, event in enumerate(events):
            if same(event.old, value):
                yield partial(_withdraw, patches[first:], key)
        if events and value is not ABSENT:
            yield partial(Splicer.revise, path=(patches[-1][0], key), old=old, new=value)
        if not events and (path := self._inserted_at.get(id(row.data))):
            yield partial(Splicer.revise, path=(*path, key), old=old, new=value)


def inherited_data(row: Row, below: Sequence[Row]) -> Mapping:
    """Return what a row would hold without the patches that the last layer of its composition aims at it."""
    earlier = find_by_key(below, row_key(row))
    data = earlier.data if earlier else {}
    for event in reversed(_own_events(row)):
        data = with_value(data, (event.key,), event.old)
    return data


def _own_events(row: Row) -> list[Replaced]:
    composition = row.composition
    events = composition.replacements.get(id(row.data), ())
    return [event for event in events if event.patch.layer is composition.layers[-1]]


def index_in_file(composition: Composition, patch: Patch) -> int:
    layers = composition.layers[: composition.layers.index(patch.layer)]
    return patch.number - sum(layer.patch_count for layer in layers if layer.status != "skipped")


def _as_new_key(row: Row, key: str, value: Value) -> Iterator[Way]:
    events = _own_events(row)
    if events and key not in events[-1].patch.data:
        yield lambda splicer: splicer.add((index_in_file(row.composition, events[-1].patch), key), value)
    # Also the way out where an anchor shares the existing patch with another row.
    yield partial(_append, {"id": row.data["id"], key: value})


def _append(patch: Mapping, splicer: Splicer) -> Splicer:
    try:
        return splicer.append(patch)
    except UnreadableError:  # YAML that only js-yaml reads gives no positions, but can still be added to
        newline = newline_of(splicer.body)
        gap = "" if splicer.body.endswith(("\n", "\r")) else newline
        return Splicer(splicer.body + gap + to_yaml([patch]).replace("\n", newline), splicer.bom)


def _withdraw(patches: list[tuple[int, Patch]], key: str, splicer: Splicer) -> Splicer:
    for index, patch in reversed(patches):
        splicer = splicer.remove((index,) if patch.data.keys() <= {"id", "name", key} else (index, key))
    return splicer


def _mappings(holder: Value, path: KeyPath) -> Iterator[tuple[KeyPath, Mapping]]:
    for key, item in children(holder):
        if isinstance(item, dict):
            yield (*path, key), item
        if isinstance(item, dict | list):
            yield from _mappings(item, (*path, key))
