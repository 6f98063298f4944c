"""The places where a user's file holds a copy of a default: a restated config, or a copy of a preset."""

from __future__ import annotations

import os
from collections.abc import Iterator

from dshconf.base.findings import Location
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row
from dshconf.composition.trace import Replaced
from dshconf.editing.plan import Base
from dshconf.editing.rebase import outline
from dshconf.inspection import Inspection
from dshconf.syntax.values import ABSENT, Value, value_at


class Copy(NamedTuple):
    """A copy, and the default that it hides today."""

    row: Row
    place: Location
    mine: Value
    theirs: Value

    @property
    def key(self) -> tuple[str, str]:
        return os.path.realpath(self.place.file or ""), self.row.label


def as_config(value: Value) -> Value:
    """dsh reads a missing config as an empty one."""
    return {} if value is ABSENT or value is None else value


def restated_configs(inspection: Inspection) -> Iterator[Copy]:
    """Yield a copy for each user's layer that replaces the config of a row from below it."""
    replacements = inspection.composition.replacements
    for row in inspection.composed_rows:
        by_layer: dict[str, list[Replaced]] = {}
        for event in replacements.get(id(row.data), ()):
            if event.key == "config" and event.patch.layer.is_users and event.patch.layer.name != row.origin.layer:
                by_layer.setdefault(event.patch.layer.name, []).append(event)
        for events in by_layer.values():
            yield Copy(row, events[-1].origin, as_config(events[-1].new), as_config(events[0].old))


def new_bases(before: Inspection, after: Inspection) -> tuple[Base, ...]:
    """Return the base of each config that is restated in `after` and was not in `before`."""
    known = {copy.key for copy in restated_configs(before)}
    return tuple(Base(*copy.key, outline(copy.theirs)) for copy in restated_configs(after) if copy.key not in known)


def bundled_config(inspection: Inspection, row: Row) -> Value:
    """Return the config that the bundles give a row, or ABSENT if the row is the user's own."""
    if any(layer.is_users and layer.name == row.origin.layer for layer in inspection.stack.layers):
        return ABSENT
    events = inspection.composition.replacements.get(id(row.data), ())
    first = next((event for event in events if event.key == "config" and event.patch.layer.is_users), None)
    return as_config(first.old if first else row.data.get("config"))


def bundled_preset(inspection: Inspection, preset: str) -> Value:
    """Return the rows of a preset as its bundle ships them, or ABSENT."""
    row = next((row for row in reversed(inspection.composed_rows) if row.defines_preset == preset), None)
    return value_at(bundled_config(inspection, row), "plugins") if row else ABSENT


def recorded_copies(inspection: Inspection, bases: dict[tuple[str, str], Base]) -> Iterator[tuple[Copy, Base]]:
    """Yield the copies that have a recorded base. That of a preset under a new name is its list of rows."""
    copies = {copy.key: copy for copy in restated_configs(inspection)}
    yield from ((copy, base) for key, copy in copies.items() if (base := bases.get(key)) and not base.preset)
    for row in inspection.composed_rows:
        if row.defines_preset:
            copy = Copy(row, row.origin_of("config", "plugins"), value_at(row.data, "config", "plugins"), ABSENT)
            base = bases.get(copy.key)
            if base and base.preset and (theirs := bundled_preset(inspection, base.preset)) is not ABSENT:
                yield copy._replace(theirs=theirs), base
