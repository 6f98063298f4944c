"""One thing that a profile would do beyond what the user's text allows."""

from __future__ import annotations

from typing import Literal

from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message
from dshconf.composition.rows import Row
from dshconf.syntax.values import ABSENT, KeyPath, Value

# row: one of dsh's own plugins that has no tool. code: any other plugin, or a program that a row starts.
# unknown: text that cannot be read, and so may restrict anything.
Kind = Literal["tool", "row", "code", "host", "upload", "permission", "unknown"]
RowKey = tuple[str | None, str]


@frozen
class Widening:
    kind: Kind
    subject: str  # a tool's name, or the label of a row
    message: Message  # it quotes no address and no secret
    location: Location | None  # the line that had restricted it; None if it was merely absent
    row: Row | None = None  # the row, after the change, that does it
    key: KeyPath = ()  # the key of that row that does it; () for the row as a whole
    allowed: Value = ABSENT  # the value of `key` that would undo it, if that is known
    is_guess: bool = False  # it rests on text whose meaning is not certain, so nothing may be written from it


def key_of(row: Row) -> RowKey:
    """Return what identifies a row before and after a change, also if it has moved to another group or runtime."""
    return row.preset, row.id or row.step
