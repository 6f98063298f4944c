"""Who set each value of a row, what it overrode, and what was dropped on the way."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from dshconf.base.findings import Location
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.apply import Composition
from dshconf.composition.rows import Row, children_path, steps
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, is_leaf, leaves, value_at


class WrittenValue(NamedTuple):
    """A value, or ABSENT, and the line that made it so."""

    value: Value
    origin: Location


class ValueBlame(NamedTuple):
    path: KeyPath
    value: Value
    origin: Location
    overridden: tuple[WrittenValue, ...]  # oldest first


class DroppedValue(NamedTuple):
    path: KeyPath
    value: Value
    origin: Location
    by: Location


class Blame(NamedTuple):
    row: Row
    values: tuple[ValueBlame, ...]
    dropped: tuple[DroppedValue, ...]


class RowHistory:
    """Reads the history of rows from their traces, and remembers what siblings share."""

    def __init__(self) -> None:
        self._lives: dict[Row, list[WrittenValue]] = {}
        self._siblings: dict[int, dict[str, Mapping]] = {}

    def blame(self, row: Row) -> Blame:
        nested = children_path(row.data)
        values: list[ValueBlame] = []
        dropped: list[DroppedValue] = []
        for key in dict.fromkeys(key for life, _ in reversed(self.lives(row)) if life is not ABSENT for key in life):
            history = self.key_history(row, key)
            if key in row.data:
                values += [self._value_blame(row, history, *leaf) for leaf in _own_leaves(row.data[key], key, nested)]
            dropped += self._dropped(row, key, history, nested)
        return Blame(row, tuple(values), tuple(dropped))

    def lives(self, row: Row) -> list[WrittenValue]:
        """Return the row's data in each version of its parent's `config`, oldest first.

        Restating a group or a preset makes new rows, which users think of as the old ones changed.
        """
        if row.parent is None:
            return [WrittenValue(row.data, row.origin)]
        if row not in self._lives:
            below = (children_path(row.parent.data) or ())[1:]
            lives = [
                WrittenValue(self._by_step(value_at(config, *below)).get(row.step, ABSENT), origin)
                for config, origin in self.key_history(row.parent, "config")
            ]
            self._lives[row] = lives[next(n for n, life in enumerate(lives) if life.value is not ABSENT) :]
        return self._lives[row]

    def key_history(self, row: Row, key: str) -> list[WrittenValue]:
        """Return every version of one of the row's own keys, oldest first."""
        history: list[WrittenValue] = []
        lives = self.lives(row)
        for number, (data, since) in enumerate(lives, 1):
            if data is ABSENT:
                history.append(WrittenValue(ABSENT, since))
                continue
            first, *later = _own_history(row.composition, data, key)
            if later and number < len(lives):
                # A row that has left the tree still swallows patches, whose values never held.
                end = _rank(row.composition, lives[number].origin)
                later = [version for version in later if _rank(row.composition, version.origin) <= end]
            history += [first, *later]
        return history

    def last_change(self, row: Row) -> Location | None:
        """Return the newest line that changed the row after it was first inserted."""
        if replacements := row.composition.replacements.get(id(row.data)):
            return replacements[-1].origin
        return row.origin if len(self.lives(row)) > 1 else None

    def first_origin(self, row: Row) -> Location:
        first = row.data if row.parent is None else self.lives(row)[0].value
        return row.origin if first is row.data else row.composition.origins.of_start(first)

    def _by_step(self, entries: Value) -> dict[str, Mapping]:
        if not isinstance(entries, list):
            return {}
        if id(entries) not in self._siblings:
            self._siblings[id(entries)] = dict(steps(entries))
        return self._siblings[id(entries)]

    def _value_blame(self, row: Row, history: list[WrittenValue], path: KeyPath, value: Value) -> ValueBlame:
        versions = (_narrow(row, version, path) for version in history[:-1])
        overridden = tuple(version for version in versions if version.value is not ABSENT)
        return ValueBlame(path, value, row.origin_of(*path), overridden)

    def _dropped(
        self, row: Row, key: str, history: list[WrittenValue], nested: KeyPath | None
    ) -> Iterator[DroppedValue]:
        latest: dict[KeyPath, DroppedValue] = {}
        for version, following in pairwise(history):
            if version.value is ABSENT:
                continue
            for path, value in _own_leaves(version.value, key, nested):
                emptied = isinstance(value, dict | list) and not value and len(path) == 1
                if value_at(row.data, *path) is ABSENT and not emptied:
                    latest[path] = DroppedValue(path, value, _narrow(row, version, path).origin, following.origin)
            if nested and key == "config":
                entries = value_at(version.value, *nested[1:])
                present = self._by_step(value_at(row.data, *nested))
                for index, (step, data) in enumerate(self._by_step(entries).items()):
                    if step not in present:
                        brief = {name: data[name] for name in ("id", "name") if name in data}
                        origin = row.composition.origins.of_start(data)
                        latest[(step,)] = DroppedValue((*nested, index), brief, origin, following.origin)
        yield from latest.values()


def _own_history(composition: Composition, data: Mapping, key: str) -> list[WrittenValue]:
    origins = composition.origins
    events = [event for event in composition.replacements.get(id(data), ()) if event.key == key]
    if not events and key in data:
        return [WrittenValue(data[key], origins.of_key(data, key))]
    if not events:
        return [WrittenValue(ABSENT, origins.of_start(data))]
    first = WrittenValue(events[0].old, events[0].old_origin or origins.of_start(data))
    return [first, *(WrittenValue(event.new, event.origin) for event in events)]


def _rank(composition: Composition, place: Location) -> tuple[int, int]:
    """Sorts places in the order in which they are applied."""
    files = ((layer.name, source.file) for layer in composition.layers for source in layer.sources)
    return next((index for index, file in enumerate(files) if file == place[:2]), 0), place.line or 0


def _narrow(row: Row, version: WrittenValue, path: KeyPath) -> WrittenValue:
    """From a version of the key `path[0]` to what it held at `path`."""
    origin = row.composition.origins.of_path(version.value, *path[1:], default=version.origin)
    return WrittenValue(value_at(version.value, *path[1:]), origin)


def _own_leaves(value: Value, key: str, nested: KeyPath | None) -> Iterator[tuple[KeyPath, Value]]:
    """A key's leaves, less the child rows, which have a blame of their own."""
    if nested and key == nested[0] and not is_leaf(value):
        if len(nested) == 1 and isinstance(value, list):
            return
        if isinstance(value, dict):
            value = {name: item for name, item in value.items() if (key, name) != nested}
    yield from leaves(value, (key,))
