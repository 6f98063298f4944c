"""Combine several edits of one text, each of which was made as if it were the only one."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate, takewhile
from operator import eq

from dshconf.base.named_tuple import NamedTuple


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: list[str]


def _shared(old: list[str], new: list[str]) -> int:
    """Count the lines that both start with."""
    return sum(takewhile(bool, map(eq, old, new)))


def _longest(most: int, agree: Callable[[int, int], bool]) -> int:
    """Find how many characters two texts share, by halving. `agree` compares those between two counts."""
    known = 0
    while known < most:
        middle = (known + most + 1) // 2
        if agree(known, middle):
            known = middle
        else:
            most = middle - 1
    return known


class LineEdits:
    def __init__(self, text: str) -> None:
        self._text, self._lines = text, text.splitlines(keepends=True)
        self._starts = [0, *accumulate(map(len, self._lines))]
        self._hunks: list[_Hunk] = []
        self._in_order: list[_Hunk] = []

    def add(self, edited: str, *, may_queue: bool = False) -> bool:
        """Take an edited copy of the text, unless it changes lines that an earlier one changes too.

        With `may_queue`, new lines follow those that earlier edits put in the same place.
        """
        hunk = self._hunk(edited)
        index = bisect_right(self._in_order, hunk.start, key=lambda other: other.start)
        for other in self._in_order[max(0, index - 1) : index + 1]:
            is_queued = may_queue and other.start == other.end and hunk.start == hunk.end
            if (other.start == hunk.start and not is_queued) or (other.start < hunk.end and hunk.start < other.end):
                return False
        self._hunks.append(hunk)
        self._in_order.insert(index, hunk)
        return True

    def _hunk(self, edited: str) -> _Hunk:
        """Only the lines around the first and the last character that differ are split and compared."""
        text, starts, shorter = self._text, self._starts, min(len(self._text), len(edited))
        before = _longest(shorter, lambda a, b: text[a:b] == edited[a:b])
        after = _longest(shorter - before, lambda a, b: text[-b : -a or None] == edited[-b : -a or None])
        first = max(0, bisect_left(starts, before) - 1)
        last = min(len(self._lines), bisect_right(starts, len(text) - after))
        old = self._lines[first:last]
        new = edited[starts[first] : starts[last] + len(edited) - len(text)].splitlines(keepends=True)
        head = _shared(old, new)
        tail = _shared(old[head:][::-1], new[head:][::-1])
        return _Hunk(first + head, last - tail, new[head : len(new) - tail])

    def text(self, count: int) -> str:
        """Return the text with the first `count` edits."""
        lines = list(self._lines)
        in_order = sorted(self._hunks[:count], key=lambda hunk: hunk.start)
        for start, end, new in reversed(in_order):
            lines[start:end] = new
        return "".join(lines)
