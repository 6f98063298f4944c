"""JavaScript source as a tree-sitter syntax tree. Import this module on use: the parser takes 16 ms to load."""

from __future__ import annotations

from functools import cache

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

_LANGUAGE = Language(tree_sitter_javascript.language())


def parse(source: bytes) -> Node:
    """Return the root of the tree. Its `has_error` says whether some of the source was not understood."""
    return Parser(_LANGUAGE).parse(source).root_node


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
