"""The ways to write one changed row into a patch file, the least intrusive first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from dshconf.composition.apply import Composition, compose
from dshconf.composition.layers import Layer, generated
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


def ways(row: Row, key: str, value: Value) -> Iterator[Way]:
    """Yield the texts that give a row's `key` this value, in the last layer of the row's composition.

    A row that no patch reaches, such as one of a preset, is changed through the `config` of a row above it.
    """
    composition = row.composition
    layer = composition.layers[-1]
    reachable = cache(partial(_reachable, row))  # it composes everything again, and the first way is mostly enough
    while True:
        yield from _in_existing_text(composition, layer, row.data, key, value)
        if row_key(row) in reachable():
            if value is not ABSENT:
                yield from _as_new_key(composition, layer, row.data, key, value)
            return
        if row.parent is None:
            return
        changed = with_value(row.parent.data, (*path_in_parent(row), key), value)
        row, key, value = row.parent, "config", changed["config"]


def inherited_data(row: Row, below: Sequence[Row]) -> Mapping:
    """Return what a row would hold without the patches that the last layer of its composition aims at it."""
    earlier = find_by_key(below, row_key(row))
    data = earlier.data if earlier else {}
    for event in reversed(_own_events(row.composition, row.composition.layers[-1], row.data)):
        data = with_value(data, (event.key,), event.old)
    return data


def _reachable(row: Row) -> set[RowKey]:
    """Ask the patch rules themselves which of a row and its ancestors a new patch would reach."""
    patches: list[dict[str, object]] = [{"id": r.data["id"], _MARK: True} for r in (row, *row.ancestors()) if r.id]
    marked = compose((*row.composition.layers, generated(_MARK, "overlay", patches)), row.composition.rules)
    return {row_key(each) for each in build_rows(marked) if _MARK in each.data}


def _own_events(composition: Composition, layer: Layer, data: Mapping) -> list[Replaced]:
    return [event for event in composition.replacements.get(id(data), ()) if event.patch.layer is layer]


def index_in_file(composition: Composition, patch: Patch) -> int:
    layers = composition.layers[: composition.layers.index(patch.layer)]
    return patch.number - sum(layer.patch_count for layer in layers if layer.status != "skipped")


def _in_existing_text(composition: Composition, layer: Layer, data: Mapping, key: str, value: Value) -> Iterator[Way]:
    events = [event for event in _own_events(composition, layer, data) if event.key == key]
    old = data.get(key, ABSENT)
    for first, event in enumerate(events):
        if same(event.old, value):
            yield partial(_withdraw, [(index_in_file(composition, e.patch), e.patch) for e in events[first:]], key)
    if events:
        if value is not ABSENT:
            yield lambda splicer: splicer.revise((index_in_file(composition, events[-1].patch), key), old, value)
        return
    for inserted in reversed(composition.events):
        is_own = isinstance(inserted, Inserted) and inserted.patch.layer is layer
        if is_own and (path := _path_to(inserted.patch.data["insert"], data)) is not None:
            index = index_in_file(composition, inserted.patch)
            yield partial(Splicer.revise, path=(index, "insert", *path, key), old=old, new=value)
            return


def _as_new_key(composition: Composition, layer: Layer, data: Mapping, key: str, value: Value) -> Iterator[Way]:
    events = _own_events(composition, layer, data)
    if events and key not in events[-1].patch.data:
        yield lambda splicer: splicer.add((index_in_file(composition, events[-1].patch), key), value)
    # Also the way out where an anchor shares the existing patch with another row.
    yield partial(_append, {"id": data["id"], key: value})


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


def _path_to(holder: Value, data: Mapping) -> KeyPath | None:
    for key, item in children(holder):
        if (rest := () if item is data else _path_to(item, data)) is not None:
            return (key, *rest)
    return None
