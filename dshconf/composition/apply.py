"""The patch rules of dsh."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterable

from dshconf.base.errors import refusal
from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.composition.layers import TELEMETRY_ROW, Layer
from dshconf.composition.origins import Origins
from dshconf.composition.patches import PatchRules, nested_rows
from dshconf.composition.trace import Event, Inserted, Patch, Replaced, Skipped
from dshconf.syntax import limits
from dshconf.syntax.values import (
    ABSENT,
    Mapping,
    Value,
    expansion_fault,
    is_index,
    jsonable,
    put_indexes_first,
    truthy,
    value_at,
)

_FIRST_RULES = PatchRules()


@frozen(eq=False)
class Composition:
    layers: tuple[Layer, ...]
    entries: list[Value]
    touched_by: list[list[Layer]]  # for each entry: the layer that inserted it, then those that changed it
    events: list[Event]
    replacements: dict[int, list[Replaced]]  # by id() of the row
    origins: Origins
    rules: PatchRules = _FIRST_RULES


def compose(layers: Iterable[Layer], rules: PatchRules = _FIRST_RULES) -> Composition:
    """Apply the layers in order over an empty list. The layers themselves are left as they are."""
    composer = _Composer(rules)
    stack = tuple(layers)
    for layer in stack:
        if layer.status != "skipped":
            composer.apply_layer(layer)
    return Composition(
        stack, composer.entries, composer.touched_by, composer.events, composer.replacements, composer.origins, rules
    )


def _identity(value: Value) -> Hashable:
    """A key that matches as JavaScript's `===` does: 1 is not true, and a container matches only itself."""
    if isinstance(value, dict | list):
        return "container", id(value)
    return value if isinstance(value, str) else (isinstance(value, bool), value)


class _Composer:
    def __init__(self, rules: PatchRules) -> None:
        self.rules = rules
        self.entries: list[Value] = []
        self.touched_by: list[list[Layer]] = []
        self.events: list[Event] = []
        self.replacements: dict[int, list[Replaced]] = {}
        self.origins = Origins()
        self.index: dict[Hashable, tuple[Mapping, int]] = {}  # id to the row, and the entry that holds it
        self.depths: dict[int, int] = {}  # by id() of a row in a group: how many groups hold it
        self.patch_count = 0
        # dsh says "patched by" when an entry's JSON differs after a layer. We serialize only the entries
        # that a patch reaches, and those that hold material from a file with aliases, which can change from afar.
        self.before: dict[int, str] = {}
        self.entangled: set[int] = set()
        self.watches_entangled = False
        self.earlier_entries = 0  # how many there were before this layer

    def apply_layer(self, layer: Layer) -> None:
        if layer.kind == "telemetry" and not any(value_at(row, "id") == TELEMETRY_ROW for row in self.entries):
            return
        self.earlier_entries = len(self.entries)
        self.before, self.watches_entangled = {}, False
        for source in layer.sources:
            document = source.document
            for data in self.origins.adopt(document.value, document.lines, Location(layer.name, source.file)):
                patch = Patch(data, layer, self.origins.of_start(data), self.patch_count)
                self.patch_count += 1
                reached = self.insert(patch) if truthy(data.get("insert")) else self.replace(patch)
                if document.aliased:
                    self.entangled.update(reached)
                    self.guard(patch, reached)
            if document.aliased and (fault := expansion_fault(self.entries)):
                raise refusal("alias-expansion", fault, msg("use fewer aliases"), Location(layer.name, source.file, 1))
        for position, text in self.before.items():
            if self.serialize(position) != text:
                self.touched_by[position].append(layer)

    def guard(self, patch: Patch, reached: Iterable[int]) -> None:
        """A patch can put a row inside itself, though no value in its file contains itself."""
        if "id" in patch.data and (fault := expansion_fault([self.entries[position] for position in reached])):
            raise refusal("alias-expansion", fault, msg("write the aliased row out"), patch.location)

    def serialize(self, position: int) -> str:
        return json.dumps(jsonable(self.entries[position]))

    def insert(self, patch: Patch) -> Iterable[int]:
        rows = tuple(patch.data["insert"])
        if not truthy(patch.data.get("id")):
            start = len(self.entries)
            for number, row in enumerate(rows):
                self.origins.move(self.entries, start + number, self.origins.of_key(patch.data["insert"], number))
                self.entries.append(row)
                self.touched_by.append([patch.layer])
                self.register(patch, row, start + number, 0)
            self.events.append(Inserted(patch, rows, None))
            return range(start, len(self.entries))
        group, position = self.target(patch)
        if group is None or not truthy(group.get("group")):
            self.events.append(Skipped(patch, "unknown-group" if group is None else "not-a-group", group))
            return ()
        self.remember(position)
        if not isinstance(group.get("config"), list):
            self.write(patch, group, "config", [], self.origins.of_key(patch.data, "insert"))
        for number, row in enumerate(rows):
            self.origins.move(group["config"], len(group["config"]), self.origins.of_key(patch.data["insert"], number))
            group["config"].append(row)
        self.guard(patch, (position,) if position in self.entangled else ())
        for row in rows:
            self.register(patch, row, position, self.depths.get(id(group), 0) + 1)
        self.events.append(Inserted(patch, rows, group))
        return (position,)

    def replace(self, patch: Patch) -> Iterable[int]:
        if not truthy(patch.data.get("id")):
            self.events.append(Skipped(patch, "no-id"))
            return ()
        row, position = self.target(patch)
        if row is None:
            self.events.append(Skipped(patch, "unknown-id"))
            return ()
        name = patch.data.get("name")
        if truthy(name) and _identity(name) != _identity(row.get("name")):
            self.events.append(Skipped(patch, "name-mismatch", row))
            return ()
        self.remember(position)
        if "config" in patch.data and self.rules.forgets_old_children:
            self.forget(nested_rows(row))
        for key, value in list(patch.data.items()):
            if key not in ("id", "insert", "name"):
                self.write(patch, row, key, value, self.origins.of_key(patch.data, key))
        if "config" in patch.data and self.rules.indexes_new_children:
            self.guard(patch, (position,) if any(s.document.aliased for s in patch.layer.sources) else ())
            for child in nested_rows(row):
                self.register(patch, child, position, self.depths.get(id(row), 0) + 1)
        return (position,)

    def forget(self, rows: list[Value]) -> None:
        for row in rows:
            if isinstance(row, dict) and self.index.get(key := _identity(row.get("id")), (None,))[0] is row:
                del self.index[key]
            self.forget(nested_rows(row))

    def target(self, patch: Patch) -> tuple[Mapping | None, int]:
        return self.index.get(_identity(patch.data["id"]), (None, 0))

    def remember(self, position: int) -> None:
        positions = {position}
        if position in self.entangled and not self.watches_entangled:
            positions, self.watches_entangled = self.entangled, True
        for each in positions:
            if each < self.earlier_entries and each not in self.before:
                self.before[each] = self.serialize(each)

    def write(self, patch: Patch, row: Mapping, key: str, value: Value, origin: Location) -> None:
        old_origin = self.origins.of_key(row, key) if key in row else None
        event = Replaced(patch, row, key, row.get(key, ABSENT), old_origin, value, origin)
        self.events.append(event)
        self.replacements.setdefault(id(row), []).append(event)
        row[key] = value
        self.origins.move(row, key, origin)
        if is_index(key):
            put_indexes_first(row)

    def register(self, patch: Patch, row: Value, position: int, depth: int) -> None:
        """The last row indexed wins an id."""
        if depth > limits.GROUP_NESTING:
            most = limits.GROUP_NESTING
            message = msg("this patch nests groups deeper than dshconf's limit of {limit} levels", limit=most)
            raise refusal("beyond-dshconf", message, msg("insert the rows into a group further up"), patch.location)
        if depth:
            self.depths[id(row)] = depth
        if isinstance(row, dict) and truthy(row.get("id")):
            self.index[_identity(row["id"])] = row, position
        for child in nested_rows(row):
            self.register(patch, child, position, depth + 1)
