"""Find the protections that a reduced boot would lose, and the pieces and lines that may hold one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from dshconf.analysis.lost_protections import DecidedRows, lost_protections
from dshconf.analysis.permissions import FULL_ACCESS
from dshconf.composition.rows import Row
from dshconf.errors import DshconfError
from dshconf.findings import Location, Related
from dshconf.inspection import Inspection
from dshconf.installation.home.stack import Stack
from dshconf.installation.runtime.roles import is_guard
from dshconf.running.partial.pieces import Piece
from dshconf.syntax.document import LineTable, split_lines
from dshconf.syntax.values import Value, children, leaves, truthy, value_at

_TOUCHES = "concerns the sandbox or approvals"


class Uncompared(Related):
    """A place that may hold a protection, but whose fault kept the comparison from being made."""


def compared(full: Inspection, after: DecidedRows) -> list[Related]:
    """Find the protections that `after` lacks. A skipped bundle protects nobody, but a broken one may."""
    try:
        return lost_protections(full.tree, after)
    except DshconfError as error:
        places = (finding.location or Location(None, None) for finding in error.findings)
        return [Uncompared(place, "cannot be read for what it protects") for place in places]


def unread_lines(stack: Stack) -> Iterator[tuple[Location, str]]:
    """Yield the lines of broken files that belong to no entry that could be read."""
    for layer in stack.layers:
        for source in layer.sources if layer.status == "broken" else ():
            document = source.document
            read = set(_lines_of(document.value, document.lines, set()))
            text = document.text.replace("\0", "") if "\0" in document.text else document.text
            for number, line in enumerate(split_lines(text), 1):
                if number not in read:
                    yield Location(layer.name, source.file, number), line


def _lines_of(value: Value, lines: LineTable, seen: set[int]) -> Iterator[int]:
    """The table also has the lines of entries that parse, but are no patches and were put aside."""
    if id(value) not in seen:
        seen.add(id(value))
        yield from lines.get(id(value), {}).values()
        for _, item in children(value):
            yield from _lines_of(item, lines, seen)


def guarding_pieces(pieces: Iterable[Piece], rows: Sequence[Row]) -> list[Related]:
    """Find pieces that concern the sandbox. Comparing values misses one such as `mode: readonly`."""
    ids = _guard_ids(rows)
    return [
        Related(piece.location, f"{piece.label} {_TOUCHES}")
        for piece in pieces
        if value_at(piece.value, "id") in ids or is_guard(str(value_at(piece.value, "name")))
        if not _only_loosens(piece)
    ]


def guarding_lines(lines: Iterable[tuple[Location, str]], rows: Sequence[Row]) -> Iterator[Related]:
    """Yield the lines of unreadable entries that name a row of the sandbox or approvals."""
    ids = _guard_ids(rows)
    for place, line in lines:
        found = re.match(r"[^#]*?\bid['\"]?\s*[:： ]\s*['\"]?([\w-]+)", line)
        if found and found[1] in ids:
            yield Related(place, f"cannot be read, but {_TOUCHES}")


def _guard_ids(rows: Sequence[Row]) -> list[str]:
    return [row.id for row in rows if row.id and is_guard(row.name)]


def _only_loosens(piece: Piece) -> bool:
    config = value_at(piece.value, "config")
    asked = [value for path, value in leaves(config) if path in (("mode",), ("defaultPreset",))]
    return asked == [FULL_ACCESS] or (truthy(value_at(piece.value, "disabled")) and not truthy(config))
