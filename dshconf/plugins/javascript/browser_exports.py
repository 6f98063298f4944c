"""Find the names that a browser script draws or calls out of a module that it requires. Import this module on use."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from dshconf.plugins.javascript.constants import Evaluator
from dshconf.plugins.javascript.module import arguments_of, field, parts_of
from dshconf.plugins.javascript.tree import line_of, matches, parse, string_value, text_of

_REQUIRE = "(call_expression (identifier) (arguments . [(string) (template_string)] @module .)) @call"
_DRAWS = re.compile(r"\b(?:_?(?:jsxs?|jsxDEV|createElement)\$?\d*|h)\)?$")  # bundlers number a name that is taken
_DRAWS_AS = re.compile(rb"(?<![\w$])([\w$]+)\s*=\s*[\w$]+\.(?:jsxs?|createElement)\s*[,;\n]")
_INTEROP = ("__toESM", "__importStar", "_interopRequireWildcard")  # what compilers wrap a required module in
_EXITS = re.compile(r"\b(?:return|throw)\b")
_OPERATIONS = ("unary_expression", "binary_expression", "parenthesized_expression", "arguments", "call_expression")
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
    tests = [node for nodes in reads.values() for node in nodes if not script.is_used(node)] + script.handed_on
    tests += [flag for test in tests for flag in script.flags_set_by(test)]
    used = [
        name
        for name, nodes in reads.items()
        if nodes and all(script.is_used(n) and not _depends(n, tests) for n in nodes)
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
        if parent and (name := _member_name(parent, module)):
            yield text_of(name).strip("'\""), name, self._reads(parent)
            return
        call = parent.parent if parent and parent.type == "arguments" else None
        if call and module.type == "call_expression" and text_of(field(call, "function")) in _INTEROP:
            yield from self.taken(call)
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

    def is_used(self, node: Node) -> bool:
        """Tell whether a value is called, extended, or drawn as a component. Bundlers call as `(0, value)()`."""
        while node.parent and node.parent.type in ("sequence_expression", "parenthesized_expression"):
            node = node.parent
        parent = node.parent
        if parent and parent.type in ("class_heritage", "extends_clause", "new_expression"):
            return True
        if parent and parent.type == "call_expression":
            return b"?." not in [part.text for part in parent.children]
        call = parent.parent if parent and parent.type == "arguments" else None
        if not call or arguments_of(call)[:1] != [node]:
            return False
        function = field(call, "function")
        return bool(_DRAWS.search(text_of(function))) or function in self._short_draws

    @cached_property
    def _short_draws(self) -> list[Node]:
        """List the reads of other names for drawing, as after `const e = React.createElement`."""
        found = []
        for alias in _DRAWS_AS.finditer(self._source):
            if (name := self._root.descendant_for_byte_range(*alias.span(1))) and name.type == "identifier":
                found += self._references(name)
        return found

    def flags_set_by(self, test: Node) -> list[Node]:
        """Return the reads of a variable that holds the outcome of a test, as in `const isNew = !!ui.NewIcon`."""
        while test.parent and test.parent.type in _OPERATIONS:
            test = test.parent
        return self._reads(test)

    def _reads(self, value: Node) -> list[Node]:
        """Return the reads of the variable that a value is given to, or else the value."""
        parent = value.parent
        target = field(parent, "name") if parent and parent.type == "variable_declarator" else None
        return self._references(target) if target and target.type == "identifier" else [value]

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


def _member_name(expression: Node, module: Node) -> Node | None:
    """Return the name in `module.name` or `module["name"]`."""
    if field(expression, "object") != module:
        return None
    index = field(expression, "index")
    return index if index and index.type == "string" else field(expression, "property")


def _depends(node: Node, tests: list[Node]) -> bool:
    """Tell whether a node runs only inside a `try`, or after one of the tests."""
    holder = node.parent
    while holder:
        if holder.type == "try_statement":
            return True
        branches = [holder] if holder.type in _BRANCHES else []
        if holder.type == "statement_block":
            earlier = (part for part in parts_of(holder) if part.end_byte <= node.start_byte)
            branches = [part for part in earlier if part.type == "if_statement" and _EXITS.search(text_of(part))]
        for branch in branches:
            condition = parts_of(branch)[0]
            if any(condition.start_byte <= test.start_byte < condition.end_byte for test in tests):
                return True
        holder = holder.parent
    return False
