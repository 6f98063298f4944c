"""Find the names that a browser script draws or calls out of a module that it requires. Import this module on use."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from dshconf.plugins.javascript.constants import Evaluator
from dshconf.plugins.javascript.module import arguments_of, field, parts_of
from dshconf.plugins.javascript.tree import line_of, matches, parse, string_value, text_of

_REQUIRE = "(call_expression (identifier) (arguments . [(string) (template_string)] @module .)) @call"
_DRAWS = re.compile(r"\b(?:jsxs?|jsxDEV|createElement|h)\)?$")
_BRANCHES = ("ternary_expression", "if_statement", "binary_expression")


def used_exports(source: bytes, module: str) -> dict[str, int]:
    """Map each name to the line that takes it, unless the script may do without that name."""
    root = parse(source)
    if root.has_error:
        return {}
    script = _Script(root, source)
    lines: dict[str, int] = {}
    reads: dict[str, list[Node]] = defaultdict(list)
    for found in matches(root, _REQUIRE):
        if string_value(found["module"]) == module:
            for name, place, nodes in script.taken(found["call"]):
                lines.setdefault(name, line_of(place))
                reads[name] += nodes
    # Whatever is neither drawn nor called may be tested, as in `ui.NewIcon ? draw(ui.NewIcon) : draw(ui.OldIcon)`.
    tests = [node for nodes in reads.values() for node in nodes if not _is_used(node)] + script.handed_on
    used = [
        name for name, nodes in reads.items() if nodes and all(_is_used(n) and not _depends(n, tests) for n in nodes)
    ]
    return {name: lines[name] for name in used} if script.scopes.spend() else {}


class _Script:
    def __init__(self, root: Node, source: bytes) -> None:
        self._root, self._source = root, source
        self.scopes = Evaluator(more_steps=len(source))
        self.handed_on: list[Node] = []  # where the module is used as a whole

    def taken(self, module: Node) -> Iterator[tuple[str, Node, list[Node]]]:
        """Yield each name that is taken from an expression, with the place that takes it and those that read it."""
        parent = module.parent
        if parent and parent.type == "member_expression" and (name := field(parent, "property")):
            yield text_of(name), name, [parent]
            return
        target = field(parent, "name") if parent and parent.type == "variable_declarator" else None
        if target and target.type == "identifier" and module.type == "call_expression":
            for reference in self._references(target):
                yield from self.taken(reference)
        elif target and target.type == "object_pattern":
            for part in parts_of(target):
                key, local = field(part, "key") or part, field(part, "value") or part
                if local.type in ("identifier", "shorthand_property_identifier_pattern"):
                    yield text_of(key).strip("'\""), key, self._references(local)
        else:
            self.handed_on.append(module)

    def _references(self, declared: Node) -> list[Node]:
        name = text_of(declared)
        holder = self.scopes.holder_of(name, declared)
        scope, word = holder or self._root, re.escape(name.encode())
        pattern = re.compile(rb"%b(?<![\w$]%b)(?![\w$])" % (word, word))
        found = []
        for place in pattern.finditer(self._source, scope.start_byte, scope.end_byte):
            node = scope.descendant_for_byte_range(*place.span())
            is_variable = node and node != declared and node.type in ("identifier", "shorthand_property_identifier")
            if node and is_variable and self.scopes.holder_of(name, node) == holder:
                found.append(node)
        return found


def _is_used(node: Node) -> bool:
    """Tell whether a value is called, or drawn as a component. Bundlers write a call as `(0, value)()`."""
    while node.parent and node.parent.type in ("sequence_expression", "parenthesized_expression"):
        node = node.parent
    parent = node.parent
    if parent and parent.type == "call_expression":
        return b"?." not in [part.text for part in parent.children]
    call = parent.parent if parent and parent.type == "arguments" else None
    if not call or arguments_of(call)[:1] != [node]:
        return False
    return bool(_DRAWS.search(text_of(field(call, "function"))))


def _depends(node: Node, tests: list[Node]) -> bool:
    """Tell whether a node runs only inside a `try`, or after one of the tests."""
    holder = node.parent
    while holder:
        if holder.type == "try_statement":
            return True
        if holder.type in _BRANCHES:
            condition = parts_of(holder)[0]
            if any(condition.start_byte <= test.start_byte < condition.end_byte for test in tests):
                return True
        holder = holder.parent
    return False
