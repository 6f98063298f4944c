"""What each patch did. Every answer reads this, and none repeats a patch rule."""

from __future__ import annotations

from typing import Literal, TypeAlias

from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.composition.layers import Layer
from dshconf.syntax.values import Mapping, Value

SkipReason = Literal["no-id", "unknown-id", "name-mismatch", "unknown-group", "not-a-group"]


@frozen(eq=False, slots=True)
class Patch:
    """One top-level entry of a patch file. `number` is its place among all patches of the composition."""

    data: Mapping
    layer: Layer
    location: Location
    number: int


@frozen(eq=False, slots=True)
class Inserted:
    patch: Patch
    rows: tuple[Value, ...]
    group: Mapping | None


@frozen(eq=False, slots=True)
class Replaced:
    """One key of a row, replaced whole. `old` is ABSENT, and `old_origin` None, if the row lacked the key."""

    patch: Patch
    row: Mapping
    key: str
    old: Value
    old_origin: Location | None
    new: Value
    origin: Location


@frozen(eq=False, slots=True)
class Skipped:
    patch: Patch
    reason: SkipReason
    target: Mapping | None = None


Event: TypeAlias = Inserted | Replaced | Skipped
