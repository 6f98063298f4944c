"""JavaScript source as a tree-sitter syntax tree. Import this module on use: the parser takes 16 ms to load."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from functools import cache

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from dshconf.syntax import limits

_LANGUAGE = Language(tree_sitter_javascript.language())
_CHUNK_BYTES, _SECONDS, _SECONDS_A_BYTE = 4096, 0.5, 4e-6  # ten times what dense, sound source takes
_NOT_UNDERSTOOD = b")"
# Turns each byte into `w` for a part of a word, a space for white space, or `.` for a sign.
_BYTE_KINDS = re.sub(rb"[^w ]", b".", re.sub(rb"\s", b" ", re.sub(rb"[\w$\x80-\xff]", b"w", bytes(range(256)))))


def parse(source: bytes, is_of_use: Callable[[Node], object] = lambda root: True) -> Node:
    """Return the root of the tree. Its `has_error` says whether some of the source was not understood.

    `is_of_use` may refuse the tree of a long source, before the work that lets its nodes give their text.
    """
    parser = Parser(_LANGUAGE)
    if len(source) <= _CHUNK_BYTES:
        return parser.parse(source).root_node
    if _is_too_dense(source):
        return parser.parse(_NOT_UNDERSTOOD).root_node
    # Recovery from some errors takes quadratic time, so the source ends early once the time is up.
    deadline = time.thread_time() + _SECONDS + len(source) * _SECONDS_A_BYTE
    tree = parser.parse(lambda at, _: source[at : at + _CHUNK_BYTES] if time.thread_time() < deadline else b"")
    if time.thread_time() >= deadline or not is_of_use(tree.root_node):
        return parser.parse(_NOT_UNDERSTOOD).root_node
    return parser.parse(source, tree).root_node  # reuses the tree, and lets its nodes slice their text


def _is_too_dense(source: bytes) -> bool:
    """Tell whether a tree would take too much memory. That goes by words and signs, so an image costs little."""
    if len(source) <= limits.SCRIPT_TOKENS:
        return False
    kinds = source.translate(_BYTE_KINDS)
    return kinds.count(b".") + kinds.count(b".w") + kinds.count(b" w") > limits.SCRIPT_TOKENS


@cache
def _query(pattern: str) -> Query:
    return Query(_LANGUAGE, pattern)


def matches(node: Node, pattern: str) -> list[dict[str, Node]]:
    """List the matches of a query below a node, each as the first node of every capture."""
    found = QueryCursor(_query(pattern)).matches(node)
    return [{name: nodes[0] for name, nodes in captures.items() if nodes} for _, captures in found]


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def string_value(node: Node | None) -> str | None:
    """Return the text of a string literal that has neither an escape nor a substitution, else None."""
    if node is None or node.type not in ("string", "template_string"):
        return None
    return text_of(node)[1:-1] if all(part.type == "string_fragment" for part in node.named_children) else None
