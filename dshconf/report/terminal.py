"""Lines of styled text. Whatever goes into one stays text: control characters are shown, never sent."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

from dshconf.base.language import is_english
from dshconf.base.messages import Message
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.patterns import lazy_pattern

Style = Literal["", "bold", "dim", "red", "green", "yellow", "cyan"]
_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_ACTIVE = lazy_pattern("[\0-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\ufeff\u2066-\u2069\ud800-\udfff]")
_UNBROKEN = r"（?(?:[^\s\u3000-\u9fff\uff00-\uffef]+|\S)[、。，：；？！）]*\s*|\s+"
_FULL_WIDTH = {":": "：", ";": "；", ",": "，", ".": "。", "": ""}
LOG_COMMAND = lazy_pattern(r"##(?=(?:vso)?\[)")


class Span(NamedTuple):
    text: str
    style: Style = ""


class Label(NamedTuple):
    """A styled word that is put into a language only when it is used, since it may also go into JSON."""

    message: Message
    style: Style

    def span(self) -> Span:
        return Span(self.message.render(), self.style)


Line: TypeAlias = Sequence[Span | str]


def styled(message: Message) -> Line:
    """Make a line of a sentence that has a Span among its arguments. The caller masks those."""
    parts: list[Span | str] = []

    def hold(argument: object) -> object:
        if not isinstance(argument, Span | str):
            return argument
        parts.append(argument)
        return f"\0{len(parts) - 1}\0"

    pieces = message.render(hold).split("\0")
    return [parts[int(piece)] if number % 2 else piece for number, piece in enumerate(pieces)]


def joint(english: str) -> str:
    """Give what stands between two pieces of our own text, such as ": ". A Chinese mark brings its own space."""
    return english if is_english() else _FULL_WIDTH[english.strip()]


def titled(title: str, text: str = "") -> str:
    return title + joint(": ") + text


def aside(text: str) -> str:
    """Give a remark in brackets, to follow other text."""
    return f" ({text})" if is_english() else f"（{text}）"


def paragraphs(*blocks: Sequence[Line]) -> list[Line]:
    """Put an empty line between the blocks that have any line."""
    return [line for block in blocks if block for line in ([], *block)][1:]


def inert(text: str) -> str:
    return text if text.isprintable() else _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def text_of(part: Span | str) -> str:
    return inert(part if isinstance(part, str) else part.text)


def render(lines: Iterable[Line], *, colour: bool) -> str:
    def paint(part: Span | str) -> str:
        if colour and isinstance(part, Span) and part.style and part.text:
            return f"\x1b[{_CODES[part.style]}m{text_of(part)}\x1b[0m"
        return text_of(part)

    return no_commands("".join("".join(map(paint, line)).rstrip(" ") + "\n" for line in lines))


def no_commands(text: str) -> str:
    """Escape what a CI system would take for a command: `::` at the start of a line, and `##[` or `##vso[` anywhere."""
    if "::" in text:
        text = re.sub(r"(?m)^([^\S\n]*)::", r"\1\\::", text)
    return LOG_COMMAND.sub(r"#\\#", text)


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def fit(text: str, columns: int) -> str:
    """Shorten a text to a width. A Chinese console gives the ellipsis two columns."""
    if text.isascii() or width(text) <= columns:
        return shorten(text, columns)
    kept = text[:columns]
    while kept and width(kept) > columns - 2:
        kept = kept[:-1]
    return kept + "…"


def line_starts(text: str, columns: int) -> list[int]:
    """Return where further lines start: after a space or beside a wide character, but not at a closing mark."""
    starts, used = [], 0
    for piece in re.finditer(_UNBROKEN, text):
        if used and used + width(piece[0].rstrip()) > columns:
            starts.append(piece.start())
            used = 0
        used += width(piece[0])
    return starts


def wrapped(text: str, columns: int) -> list[str]:
    edges = [0, *line_starts(text, columns), len(text)]
    return [text[start:end].rstrip() for start, end in pairwise(edges)]


def table(rows: Sequence[Line], widest: int = 56) -> list[Line]:
    """Align cells in columns. A cell wider than `widest` pushes only its own line, and so does a line's last cell."""
    sizes = [[width(text_of(cell)) for cell in row] for row in rows]
    columns: dict[int, int] = {}
    for row_sizes in sizes:
        for index, size in enumerate(row_sizes[:-1]):
            columns[index] = max(columns.get(index, 0), size if size <= widest else 0)
    return [
        [
            part
            for index, cell in enumerate(row)
            for part in (cell, " " * (max(0, columns.get(index, 0) - row_sizes[index]) + 2))
        ]
        for row, row_sizes in zip(rows, sizes, strict=True)
    ]
