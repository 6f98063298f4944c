"""Lines, columns and comments around a position in a text."""

from __future__ import annotations

import re
from functools import lru_cache

from dshconf.base.patterns import lazy_pattern
from dshconf.syntax.document import LINE_BREAK, split_lines
from dshconf.syntax.nodes import Member

_COMMENT = lazy_pattern(r"#[^\r\n]*")


def newline_of(text: str) -> str:
    found = LINE_BREAK.search(text)
    return found[0] if found else "\n"


def line_start(text: str, position: int) -> int:
    start = text.rfind("\n", 0, position) + 1
    return max(start, text.rfind("\r", start, position) + 1)


def line_end(text: str, position: int) -> int:
    found = LINE_BREAK.search(text, position)
    return found.start() if found else len(text)


def lead(text: str, position: int) -> str:
    """Return what stands before a position on its line."""
    return text[line_start(text, position) : position]


def line_span(text: str, number: int) -> tuple[int, int]:
    """Return where a 1-based line starts and ends, without its break or a BOM."""
    starts = _line_starts(text)
    start = starts[min(max(number, 1), len(starts)) - 1]
    return start, line_end(text, start)


@lru_cache(maxsize=2)  # each finding of a file asks for its own line
def _line_starts(text: str) -> list[int]:
    return [int(text.startswith("\ufeff")), *(found.end() for found in LINE_BREAK.finditer(text))]


def without_lines(text: str, start: int, end: int) -> str:
    """Take out whole lines, and the break before them: a file that lacks a final one goes on lacking it."""
    if before := re.search(r"(?:\r\n|\r|\n)\Z", text[max(0, start - 2) : start]):
        return text[: start - len(before[0])] + text[end:]
    after = LINE_BREAK.match(text, end)
    return text[:start] + text[after.end() if after else end :]


def comments_in(text: str, member: Member) -> list[re.Match[str]]:
    """Return the comments between a member's first character and the end of its last line."""
    comments: list[re.Match[str]] = []
    position = member.start
    for inner in (member, *(inner for _, inner in member.value.walk())):
        node = inner.value
        comments += _COMMENT.finditer(text, position, inner.start)
        position = max(position, inner.mark_end)
        if node.kind in ("scalar", "alias"):
            comments += _COMMENT.finditer(text, position, line_end(text, node.start) if node.is_block else node.start)
            position = node.end
    return [*comments, *_COMMENT.finditer(text, position, line_end(text, member.value.end))]


def with_a_list(text: str) -> str:
    """Add the `[]` that a file of nothing but comments lacks."""
    if any(line.split("#")[0].strip() not in ("", "---") for line in split_lines(text)):
        return text
    newline = newline_of(text)
    return text + ("" if text in ("", "\ufeff") or text.endswith(("\n", "\r")) else newline) + "[]" + newline
