"""Where to look for the protections that a reduced boot would lose."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.analysis.lost_protections import DecidedRows, lost_protections
from dshconf.errors import DshconfError
from dshconf.findings import Location, Related
from dshconf.inspection import Inspection
from dshconf.installation.home.stack import Stack
from dshconf.syntax.document import LineTable, split_lines
from dshconf.syntax.values import Value, children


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
