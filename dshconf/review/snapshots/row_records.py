"""Rows as a snapshot records them, and back: rows that `diff` and `explain` can work on with no runtime.

A record holds a row's own data, the line that it starts at, and the distance of each key from there. So a line
that is added to a file changes one line of the snapshot for each row below it, not one for each value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from dshconf.base.errors import refusal
from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.composition.apply import Composition
from dshconf.composition.layers import Layer
from dshconf.composition.origins import Origins
from dshconf.composition.rows import PRESET_PLUGIN, Row, build_rows, children_path, own_data, steps
from dshconf.composition.trace import Patch, Replaced
from dshconf.syntax.document import LineTable
from dshconf.syntax.values import ABSENT, JS_KEY, KeyPath, Value, children, is_leaf, value_at

Record = dict[str, Value]


@frozen
class Recorder:
    place: Callable[[Location], str]
    # A value without this machine's paths, given where it was written; then without secrets, given its row and path.
    relocate: Callable[[Value, Location], Value]
    conceal: Callable[[Value, str, KeyPath, Location, Row], Value]

    def records(self, rows: Sequence[Row], prefix: str = "") -> list[Record]:
        """Return the records of sibling rows. `prefix` is the address of what holds them."""
        own = [self.relocate(own_data(row), row.origin) for row in rows]
        return [self._record(row, data, prefix + step) for row, (step, data) in zip(rows, steps(own), strict=True)]

    def _record(self, row: Row, data: Value, address: str) -> Record:
        events = row.composition.replacements.get(id(row.data), [])
        latest = {event.key: event.origin for event in events}
        if JS_KEY in data:
            message = msg("this row has the key {key}, which a snapshot could not tell from an expression", key=JS_KEY)
            raise refusal("beyond-dshconf", message, msg("remove the key"), row.origin_of(JS_KEY))
        shown: Record = {}
        for key, value in data.items():
            place = latest.get(key, row.origin)
            placed = self.relocate(value, place) if key in latest else value
            shown |= self.conceal({key: placed}, address, (), place, row)
        record: Record = {"row": shown, "from": self.place(row.origin)}
        nested = children_path(row.data)
        paths = _paths(_skeleton(record["row"], nested is not None))
        distances = [_distance(row.origin_of(*path), latest.get(str(path[0]), row.origin)) for path in paths]
        record |= _lines(distances)
        if events:
            record["patched"] = [self._replacement(row, event, address) for event in events]
        if nested:
            record["rows"] = self.records(row.children, f"{address}/")
        return record

    def _replacement(self, row: Row, event: Replaced, address: str) -> Record:
        record: Record = {"key": event.key, "by": self.place(event.origin)}
        if event.old is ABSENT or event.old_origin is None:
            return record
        place, origins = event.old_origin, row.composition.origins
        if is_leaf(event.old):
            was = self.conceal(event.old, address, (event.key,), place, row)
        else:
            was = self._version(event.old, row, address, (event.key,))
        distances = [_distance(origins.of_path(event.old, *path, default=place), place) for path in _paths(was)]
        return record | {"was": was, "from": self.place(place)} | _lines(distances, 1)

    def _version(self, value: Value, row: Row, address: str, path: KeyPath) -> Value:
        """Each key goes by its own origin: other layers may have added rows to a group's earlier config."""
        result: Record = {}
        for key, item in children(value):
            place = row.composition.origins.of_key(value, key)
            if is_leaf(item):
                result |= self.conceal(self.relocate({key: item}, place), address, path, place, row)
            else:
                [name] = self.conceal({key: []}, address, path, place, row)
                result[name] = self._version(item, row, address, (*path, key))
        return list(result.values()) if isinstance(value, list) else result


def _paths(value: Value, path: KeyPath = ()) -> Iterator[KeyPath]:
    for key, item in children(value):
        yield (*path, key)
        yield from _paths(item, (*path, key))


def _skeleton(data: Record, holds_rows: bool) -> Record:
    """A row's own data, with an empty list where its children belong."""
    if not holds_rows:
        return data
    return data | {"config": data.get("config", {}) | {"plugins": []} if data.get("name") == PRESET_PLUGIN else []}


def _distance(place: Location, start: Location) -> int:
    return place.line - start.line if place.line and start.line and place.file == start.file else 0


def _lines(distances: list[int], first: int = 0) -> Record:
    """Left out in the usual case, where each key has the next line."""
    usual = distances == list(range(first, first + len(distances)))
    return {} if usual else {"lines": "+" + " ".join(map(str, distances))}


class Restorer:
    """Rebuilds rows from records. Raises KeyError, TypeError and the like for records that no Recorder wrote."""

    def __init__(self, layers: Mapping[str, Layer]) -> None:
        self.layers = layers  # by the name of each file
        self.composition = Composition(tuple(dict.fromkeys(layers.values())), [], [], [], {}, Origins())

    def rows(self, records: list[Record], preset: str | None = None) -> list[Row]:
        self.composition.entries[:] = map(self._data, records)
        return build_rows(self.composition, preset)

    def _data(self, record: Record) -> Value:
        origins, start = self.composition.origins, self._place(record["from"])
        patched = record.get("patched", [])
        latest = {event["key"]: self._place(event["by"]) for event in patched}
        skeleton = _skeleton(record["row"], "rows" in record)
        # The row itself starts where it was inserted, even if a patch has rewritten its first key.
        table = _table(skeleton, record.get("lines"), 0, lambda path: latest.get(str(path[0]), start).line)
        table.setdefault(id(skeleton), {}).update(dict.fromkeys(latest, start.line or 0))
        data = origins.adopt(skeleton, table, start)
        for key, place in latest.items():
            data[key] = self._adopted(skeleton[key], table, place)
            origins.move(data, key, place)
        if "rows" in record:
            value_at(data, *children_path(data) or ("config",)).extend(map(self._data, record["rows"]))
        following: dict[str, Value] = {}
        for event in reversed(patched):
            replaced = self._replaced(event, data, following.get(event["key"], data[event["key"]]))
            following[replaced.key] = replaced.old
            self.composition.replacements.setdefault(id(data), []).insert(0, replaced)
        self.composition.events.extend(self.composition.replacements.get(id(data), ()))
        return data

    def _replaced(self, event: Record, data: Value, new: Value) -> Replaced:
        place = self._place(event["by"])
        patch = Patch({"id": data.get("id")}, self.layers[place.file or place.layer or ""], place, 0)
        if "was" not in event:
            return Replaced(patch, data, event["key"], ABSENT, None, new, place)
        start = self._place(event["from"])
        table = _table(event["was"], event.get("lines"), 1, lambda _: start.line)
        return Replaced(patch, data, event["key"], self._adopted(event["was"], table, start), start, new, place)

    def _adopted(self, value: Value, table: LineTable, place: Location) -> Value:
        return self.composition.origins.adopt(value, table, place) if isinstance(value, dict | list) else value

    def _place(self, text: str) -> Location:
        if text in self.layers:
            return Location(self.layers[text].name, None)
        file, _, line = text.rpartition(":")
        return Location(self.layers[file].name, file, int(line))


def _table(value: Value, lines: str | None, first: int, start: Callable[[KeyPath], int | None]) -> LineTable:
    paths = list(_paths(value))
    distances = map(int, lines.split()) if lines else range(first, first + len(paths))
    table: LineTable = {}
    for path, distance in zip(paths, distances, strict=True):
        if line := start(path):
            table.setdefault(id(value_at(value, *path[:-1])), {})[path[-1]] = line + distance
    return table
