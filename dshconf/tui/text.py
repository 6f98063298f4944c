"""The lines of `report`, for textual. Nothing is ever parsed as markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from rich.console import Console, ConsoleOptions
from rich.text import Text

from dshconf.report.terminal import Line, Span, line_starts, text_of, width


def rich_line(line: Line) -> Text:
    text = Text.assemble(*((text_of(part), part.style if isinstance(part, Span) else "") for part in line))
    text.rstrip()
    return text


def rich_lines(lines: Iterable[Line]) -> Text:
    return Text("\n").join(map(rich_line, lines))


class Wrapped:
    """Lines that wrap under their last column, or else with an indent, so that a table stays a table."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self.lines = [rich_line(line) for line in lines]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        for line in self.lines:
            columns = [gap.end() for gap in re.finditer(r"^ +| {2,}", line.plain[: options.max_width * 2 // 5])]
            start = columns[-1] if columns else 0
            indent = width(line.plain[:start]) + (0 if columns[1:] else 2)
            if line.cell_len <= options.max_width:
                yield line
                continue
            rest, room = line[start:], max(1, options.max_width - indent)
            # rich breaks only at spaces, which Chinese lacks, and inside a word that is longer than a line.
            pieces = [rest] if rest.plain.isascii() else rest.divide(line_starts(rest.plain, room))
            for piece in pieces:
                piece.rstrip()
            for number, part in enumerate(part for piece in pieces for part in piece.wrap(console, room)):
                yield (Text(" " * indent) if number else line[:start]) + part
