"""Find the lines of a file that only go on with a value, by their look, since the file may not parse.

A fix that mends one line must not take a line of a prompt for a key.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from dshconf.base.named_tuple import NamedTuple
from dshconf.base.patterns import lazy_pattern

_PUNCTUATION = (
    (lazy_pattern(r"^[ \xa0]+"), lambda found: " " * len(found[0])),
    (lazy_pattern(r"^( *)(?:[－—–](?![－—–])[ \u3000\xa0]*|-[\u3000\xa0]+)"), r"\1- "),
    (lazy_pattern(r"^([ \t\u3000-]*[A-Za-z][\w.-]*?) *(?:：|:(?=[\u3000\xa0]))[ \u3000\xa0]*"), r"\1: "),
)
_QUOTED = r"""'(?:[^']|'')*+'|"(?:[^"\\]|\\.)*+\""""
_LINE = lazy_pattern(
    rf"""(?P<lead>\s*+(?:-(?:\s++|$))*+)(?P<key>(?:{_QUOTED}|[^\s'"\[{{#][^#]*?)\s?:(?:\s+|$))?"""
    r"(?P<marks>(?:(?:&\S+|!!?\w+)(?:\s+|$))*)(?P<value>.*)"
)
_NO_BRACKET = lazy_pattern(rf"(?<![^\s\[{{,:])(?:{_QUOTED})|(?<!\S)#.*")


class Continuations(NamedTuple):
    """The lines that go on with a text or stand inside brackets. Lines count from 1."""

    texts: dict[int, int]  # each further line of a text, and the line on which that text starts
    bracketed: set[int]  # lines that start inside brackets


def ascii_punctuation(line: str) -> str:
    for pattern, replacement in _PUNCTUATION:
        line = pattern.sub(replacement, line)
    return line


def layout(lines: Sequence[str]) -> Continuations:
    """Work out the layout of lines as they were meant, with full-width punctuation taken for the ASCII kind."""
    found, depth = Continuations({}, set()), 0
    for number, line in enumerate(lines, 1):
        if number in found.texts or line.rstrip() == "---":
            continue
        if depth > 0 and not line.startswith("- "):
            found.bracketed.add(number)
            depth += _opened(line)
            continue
        parts, depth = _LINE.match(ascii_punctuation(line)), 0
        if parts is None or (parts["value"][:1] in ("", "#") and "!!js" not in parts["marks"]):
            continue
        value, lead = parts["value"], parts["lead"]
        if value.startswith(("[", "{")):
            depth = _opened(value)
        elif not re.match(_QUOTED, value):
            # A text goes on while its lines lie deeper than its key or dash, or as deep as its own first line.
            column = len(lead) if parts["key"] else lead.rfind("-") if "-" in lead else max(0, len(lead) - 1)
            last = _last_line(lines, number, column, has_comments=not value.startswith(("|", ">", "'", '"')))
            found.texts.update(dict.fromkeys(range(number + 1, last + 1), number))
    return found


def _opened(text: str) -> int:
    return sum(1 if mark in "[{" else -1 for mark in re.findall(r"[\[\]{}]", _NO_BRACKET.sub("", text)))


def _last_line(lines: Sequence[str], first: int, column: int, *, has_comments: bool) -> int:
    last = first
    for index in range(first, len(lines)):
        line = lines[index]
        if line.strip(" \t") and not (has_comments and line.lstrip().startswith("#")):
            if len(line) - len(line.lstrip(" ")) <= column:
                break
            last = index + 1
    return last
