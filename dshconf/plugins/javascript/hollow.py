"""Take the insides out of a script's functions, so that tree-sitter has less to parse for the top level.

The layout of the text only suggests where a function ends. QuickJS, which reads several times as fast as tree-sitter,
has to prove that it ends there and has no syntax error. What is not proved stays in the text.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from dshconf.plugins.javascript.syntax_errors import is_whole_function

# No bracket, comment, pattern or template in the parameters can hide where they end.
_FUNCTION = re.compile(rb"\n(?:export (?:default )?)?((?:async )?function\*? [\w$]+\()[^()/`]*\) ?\{\r?\n")
_EMPTY = b"){"


class HollowText:
    """A script in which some functions have lost their parameters and their body."""

    def __init__(self, source: bytes, insides: Iterable[tuple[int, int]]) -> None:
        self._ends: list[int] = []  # in the text, of each hollow, which is where its `}` stands
        self._removed = [0]  # the number of bytes that so many hollows have taken out
        parts, done = [], 0
        for start, end in insides:
            parts += [source[done:start], _EMPTY]
            self._removed.append(self._removed[-1] + end - start - len(_EMPTY))
            self._ends.append(end - self._removed[-1])
            done = end
        self.text = b"".join([*parts, source[done:]])

    def in_source(self, offset: int) -> int:
        return offset + self._removed[bisect_right(self._ends, offset)]

    def is_code(self, root: Node, end: int) -> bool:
        """Tell whether each hollow before an offset was a function, and not a part of a comment or a template."""
        braces = (root.descendant_for_byte_range(at, at + 1) for at in self._ends if at < end)
        return all(brace and brace.type == "}" for brace in braces)


def insides_of(source: bytes, kept: list[int]) -> Iterator[tuple[int, int]]:
    """Yield what lies between the `(` and the last `}` of each function that starts and ends at the left margin.

    A function that holds one of the `kept` offsets, which are sorted, is left out.
    """
    found = _FUNCTION.search(source)
    while found:
        end = source.find(b"\n}", found.end() - 1) + 1
        if not end:
            return
        is_kept = bisect_right(kept, found.start()) < bisect_right(kept, end)
        if not is_kept and is_whole_function(source[found.start(1) : found.end()], source[found.end() : end]):
            yield found.end(1), end
        found = _FUNCTION.search(source, end)
