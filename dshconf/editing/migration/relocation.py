"""Point the rows of a preset, which were relative to its folder, at the copy of that folder in the profile."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from dshconf.composition.patches import as_path, file_url
from dshconf.composition.rows import children_path
from dshconf.editing.text.keys import with_value
from dshconf.syntax.values import JS_KEY, Value, as_text, is_js, js, value_at

if TYPE_CHECKING:
    from tree_sitter import Node

_BASE = b"baseUrl"
_USES = ("identifier", "shorthand_property_identifier")
_DECLARATIONS = ("variable_declarator", "arrow_function", "catch_clause", "for_in_statement")


def relocated(rows: Value, source: Path, relative: str) -> Value:
    """Return the rows with their local plugins and the variable `baseUrl` leading to `relative`, not to `source`."""
    return _with_new_names(_with_new_base(rows, relative), source, relative)


def _with_new_names(rows: Value, source: Path, relative: str) -> Value:
    found = []
    for row in rows:
        name = value_at(row, "name")
        if isinstance(name, str) and name.startswith(("file:", "./", "../")):
            file = Path(os.path.normpath(source / as_path(name)))
            if file.is_relative_to(source):
                row = with_value(row, ("name",), f"./{relative}/{file.relative_to(source).as_posix()}")
            else:
                row = with_value(row, ("name",), file_url(str(file)))
        if isinstance(row, dict) and (path := children_path(row)):
            row = with_value(row, path, _with_new_names(value_at(row, *path), source, relative))
        found.append(row)
    return found


def _with_new_base(value: Value, relative: str) -> Value:
    if is_js(value):
        code = as_text(value[JS_KEY])
        return js(_rebased(code, f"new URL('{relative}/', baseUrl).href")) if "baseUrl" in code else value
    if isinstance(value, list):
        return [_with_new_base(item, relative) for item in value]
    if isinstance(value, dict):
        return {key: _with_new_base(item, relative) for key, item in value.items()}
    return value


def _rebased(code: str, base: str) -> str:
    """Replace each use of dsh's variable. Text, comments, keys and a variable of the code's own stay as typed."""
    from dshconf.plugins.javascript.tree import parse

    data = code.encode("utf-8", "surrogatepass")
    uses = sorted(_free_uses(parse(data)), key=lambda node: node.start_byte, reverse=True)
    for node in uses:
        new = base if node.type == "identifier" else f"baseUrl: {base}"
        data = data[: node.start_byte] + new.encode() + data[node.end_byte :]
    return data.decode("utf-8", "surrogatepass")


def _free_uses(root: Node) -> Iterator[Node]:
    names, scopes, waiting = [], [], [root]
    while waiting:
        node = waiting.pop()
        waiting += node.named_children
        if node.text != _BASE or node.child_count:
            continue
        if scope := _scope_declared_by(node):
            scopes.append(scope)
        elif node.type in _USES:
            names.append(node)
    for node in names:
        if not any(scope.start_byte <= node.start_byte < scope.end_byte for scope in scopes):
            yield node


def _scope_declared_by(name: Node) -> Node | None:
    """Return the code in which this name is a variable of its own, if this is where it is declared."""
    if name.type not in ("identifier", "shorthand_property_identifier_pattern"):
        return None
    node = name
    while node.parent and node.parent.type.endswith("_pattern"):
        if node == node.parent.child_by_field_name("right"):  # a default value
            return None
        node = node.parent
    parent = node.parent
    if parent is None:
        return None
    if parent.type == "formal_parameters":
        return parent.parent
    fields = ("name", "parameter", "left")
    if parent.type not in _DECLARATIONS or all(node != parent.child_by_field_name(field) for field in fields):
        return None
    if parent.type == "variable_declarator" and parent.parent:
        return parent.parent.parent
    return parent
