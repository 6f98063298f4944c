"""Combine several edits of one text, each of which was made as if it were the only one."""

from __future__ import annotations

from itertools import takewhile
from operator import eq
from typing import NamedTuple


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: list[str]


def _shared(old: list[str], new: list[str]) -> int:
    """Count the lines that both start with."""
    return sum(takewhile(bool, map(eq, old, new)))


class LineEdits:
    def __init__(self, text: str) -> None:
        self._lines = text.splitlines(keepends=True)
        self._hunks: list[_Hunk] = []

    def add(self, edited: str) -> bool:
        """Take an edited copy of the text, unless it changes lines that an earlier one changes too."""
        old, new = self._lines, edited.splitlines(keepends=True)
        start = _shared(old, new)
        tail = _shared(old[start:][::-1], new[start:][::-1])
        hunk = _Hunk(start, len(old) - tail, new[start : len(new) - tail])
        if any(other.start == start or (other.start < hunk.end and start < other.end) for other in self._hunks):
            return False
        self._hunks.append(hunk)
        return True

    def text(self, count: int) -> str:
        """Return the text with the first `count` edits."""
        lines = list(self._lines)
        for start, end, new in sorted(self._hunks[:count], reverse=True):
            lines[start:end] = new
        return "".join(lines)
