"""Which layer and line wrote each key, kept beside the data."""

from __future__ import annotations

from dshconf.base.findings import Location
from dshconf.syntax.document import LineTable
from dshconf.syntax.values import Value

_NO_LINES: dict[str | int, int] = {}
NOWHERE = Location(None, None)


class Origins:
    """Locations by container identity. It keeps the containers alive, so that their ids stay unique."""

    def __init__(self) -> None:
        self._written: dict[int, tuple[Value, Location, dict[str | int, int], int | None]] = {}
        self._moved: dict[tuple[int, str | int], Location] = {}

    def adopt(self, value: Value, lines: LineTable, place: Location) -> Value:
        """Return a deep copy that is free to change. Aliased parts stay shared, as in `structuredClone`."""
        copies: dict[int, Value] = {}
        written = self._written

        def copy(original: Value, line: int | None) -> Value:
            if (known := copies.get(id(original))) is not None:
                return known
            table = lines.get(id(original), _NO_LINES)
            result = copies[id(original)] = original.copy()
            written[id(result)] = result, place, table, line
            for key, item in original.items() if type(original) is dict else enumerate(original):
                if type(item) is dict or type(item) is list:
                    result[key] = copy(item, table.get(key, line))
            return result

        return copy(value, place.line)

    def move(self, container: Value, key: str | int, place: Location) -> None:
        """Record that a patch wrote this key."""
        self._moved[id(container), key] = place

    def of_key(self, container: Value, key: str | int) -> Location:
        if moved := self._moved.get((id(container), key)):
            return moved
        if id(container) not in self._written:
            return NOWHERE
        _, place, table, line = self._written[id(container)]
        return Location(place.layer, place.file, table.get(key, line))

    def of_start(self, container: Value) -> Location:
        """Return the line of a container's first key or item."""
        if id(container) not in self._written:
            return NOWHERE
        _, place, table, line = self._written[id(container)]
        return Location(place.layer, place.file, min(table.values(), default=line))

    def of_path(self, root: Value, *path: str | int, default: Location | None = None) -> Location:
        """Return the line of the key at `path`, or of the nearest key above it that exists."""
        place = default or self.of_start(root)
        for key in path:
            if isinstance(root, list):
                if not isinstance(key, int) or key >= len(root):
                    break
            elif not isinstance(root, dict) or key not in root:
                break
            place, root = self.of_key(root, key), root[key]
        return place
