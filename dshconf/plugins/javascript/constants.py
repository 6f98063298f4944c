"""Work out what a JavaScript expression stands for, where constants, imports and plain functions decide that.

Nothing runs. A value is a `str`, a `list`, one of the classes here, or None where it is not known.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from tree_sitter import Node

from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple
from dshconf.plugins.javascript.module import NAMESPACE, JsModule, arguments_of, declared_by, field, names_in, parts_of
from dshconf.plugins.javascript.tree import string_value, text_of

FUNCTIONS = frozenset(
    {"function_declaration", "function_expression", "arrow_function", "method_definition"}
    | {"generator_function", "generator_function_declaration"}
)
CLASSES = frozenset({"class", "class_declaration"})
UNDEFINED = object()  # a member that is known not to exist
_MOST_STEPS, _DEEPEST, _LONGEST = 50_000, 40, 1000
_ASSIGNED, _IN_A_NAME = re.compile(rb"\s{0,9}(?:\+|\?\?|\|\||&&)?=(?![=>])"), re.compile(rb"[\w$.]")
_CHANGED = re.compile(rb"(?:\.(?:push|pop|shift|unshift|splice)\b|(?:\.length|\[[^\]]{0,99}\])%b)" % _ASSIGNED.pattern)


class Place(NamedTuple):
    """Where an expression stands: its module, and the values of the parameters of each function or loop around it."""

    module: JsModule
    bound: Mapping[Node, Mapping[str, object]] = {}

    def binding(self, holder: Node, values: Mapping[str, object]) -> Place:
        return Place(self.module, {**self.bound, holder: values})


class JsCode(NamedTuple):
    """A function, a class or an object literal."""

    node: Node
    place: Place


class External(NamedTuple):
    """An import that is not followed."""

    importer: JsModule
    specifier: str
    name: str


@frozen
class Given:
    """A value that the caller supplies, and what is reached from it by `path`."""

    tag: object
    path: tuple[str, ...] = ()


class Evaluator:
    """`follow` gives the module that an import leads to. `is_identity` tells a function that returns its argument."""

    def __init__(
        self,
        follow: Callable[[JsModule, str], JsModule | None] = lambda module, specifier: None,
        is_identity: Callable[[str], bool] = lambda name: False,
        more_steps: int = 0,
    ) -> None:
        self._follow, self._is_identity = follow, is_identity
        self._blocks: dict[Node, dict[str, Node]] = {}
        self._assignments: dict[tuple[JsModule, Node | None, str, re.Pattern[bytes]], int] = {}
        self._steps_left = _MOST_STEPS + more_steps
        self._depth = 0

    def spend(self) -> bool:
        """Count a step, and return whether there is one left."""
        self._steps_left -= 1
        return self._steps_left > 0

    def value(self, node: Node | None, place: Place) -> object:
        if node is None or self._depth > _DEEPEST or not self.spend():
            return None
        self._depth += 1
        try:
            return self._value(node, place)
        finally:
            self._depth -= 1

    def _value(self, node: Node, place: Place) -> object:
        kind = node.type
        if kind in FUNCTIONS or kind in CLASSES or kind == "object":
            return JsCode(node, place)
        if kind in ("identifier", "shorthand_property_identifier"):
            return self._variable(text_of(node), node, place)
        if kind in ("string", "template_string"):
            return self._joined(parts_of(node), place)
        if kind == "string_fragment":
            return text_of(node)
        if kind in ("parenthesized_expression", "await_expression", "template_substitution", "sequence_expression"):
            return self.value(next(reversed(parts_of(node)), None), place)
        if kind == "binary_expression" and text_of(field(node, "operator")) == "+":
            return self._joined(parts_of(node), place)
        if kind == "member_expression":
            return self.member(self.value(field(node, "object"), place), text_of(field(node, "property")))
        if kind == "array":
            return self.values(parts_of(node), place)
        return self._result(node, place) if kind == "call_expression" else None

    def _joined(self, nodes: list[Node], place: Place) -> str | None:
        texts = [text for node in nodes if isinstance(text := self.value(node, place), str)]
        return "".join(texts) if len(texts) == len(nodes) and sum(map(len, texts)) < _LONGEST else None

    def values(self, nodes: list[Node], place: Place) -> list[object] | None:
        """Evaluate the items of an array, or the arguments of a call."""
        found: list[object] = []
        for node in nodes:
            items = self.value(parts_of(node)[0], place) if node.type == "spread_element" else [self.value(node, place)]
            if not isinstance(items, list) or len(found) + len(items) > _LONGEST:
                return None
            found += items
        return found

    def _result(self, call: Node, place: Place) -> object:
        callee, given = field(call, "function"), arguments_of(call)
        if given and (self._is_identity(name := text_of(callee)) or name == "Object.freeze"):
            return self.value(given[0], place)
        function = self.value(callee, place)
        if not (isinstance(function, JsCode) and function.node.type in FUNCTIONS):
            return None
        body = field(function.node, "body")
        if body and body.type == "statement_block":
            exits = list(own_nodes(body, ("return_statement",)))
            body = next(iter(parts_of(exits[0])), None) if len(exits) == 1 and exits[0].parent == body else None
        return self.value(body, self.called(function, self.values(given, place) or ())) if body else None

    def called(self, function: JsCode, arguments: Sequence[object]) -> Place:
        """Return the place of a function's body during a call."""
        node = function.node
        patterns = [single] if (single := field(node, "parameter")) else parts_of(field(node, "parameters"))
        pairs = (pair for each in zip(patterns, arguments, strict=False) for pair in self.destructure(*each))
        return function.place.binding(node, dict(pairs))

    def destructure(self, pattern: Node | None, value: object) -> Iterator[tuple[str, object]]:
        if pattern and pattern.type == "assignment_pattern":
            pattern = field(pattern, "left")
        if pattern and pattern.type == "identifier":
            yield text_of(pattern), None if value is UNDEFINED else value
        for part in parts_of(pattern) if pattern and pattern.type == "object_pattern" else ():
            if part.type == "shorthand_property_identifier_pattern":
                yield text_of(part), self.member(value, text_of(part))

    def holder_of(self, name: str, node: Node) -> Node | None:
        """Return the function, loop or block around a node that declares a name, or None for the top level."""
        holder = node.parent
        while holder and self.spend():
            if holder.type in FUNCTIONS or holder.type in ("for_in_statement", "catch_clause"):
                pattern = field(holder, "parameters") or field(holder, "parameter") or field(holder, "left")
                if name in names_in(pattern):
                    break
            elif holder.type in ("statement_block", "for_statement", "switch_case", "switch_default"):
                if holder not in self._blocks:
                    self._blocks[holder] = {n: d for child in holder.named_children for n, d in declared_by(child)}
                if name in self._blocks[holder]:
                    break
            holder = holder.parent
        return holder

    def _variable(self, name: str, node: Node, place: Place) -> object:
        holder = self.holder_of(name, node)
        if holder is None:
            return self.top_level(place.module, name)
        if name in self._blocks.get(holder, ()):
            return self._declared(name, self._blocks[holder][name], holder, place)
        value = place.bound.get(holder, {}).get(name)
        return value if value is not None and not self._count(name, holder, place.module) else None

    def _declared(self, name: str, declaration: Node, block: Node | None, place: Place) -> object:
        if declaration.type != "variable_declarator":
            return JsCode(declaration, place)
        is_constant = declaration.parent and declaration.parent.children[0].type == "const"
        if not is_constant and self._count(name, block, place.module) > 1:
            return None
        value = self.value(field(declaration, "value"), place)
        if isinstance(value, list) and self._count(name, block, place.module, _CHANGED):
            return None
        return dict(self.destructure(field(declaration, "name"), value)).get(name)

    def _count(self, name: str, block: Node | None, module: JsModule, ending: re.Pattern[bytes] = _ASSIGNED) -> int:
        """Count what looks like an assignment to a name, or the name with another ending."""
        if (key := (module, block, name, ending)) not in self._assignments:
            pieces = ((block.text or b"") if block else module.source).split(name.encode())
            self._assignments[key] = sum(
                1 for before, after in pairwise(pieces) if ending.match(after) and not _IN_A_NAME.match(before[-1:])
            )
        return self._assignments[key]

    def top_level(self, module: JsModule, name: str) -> object:
        """Evaluate a name of a module's top level, or an `a.b` that is assigned to there."""
        if name in module.imports:
            specifier, wanted = module.imports[name]
            if (other := self._follow(module, specifier)) is None:
                return External(module, specifier, wanted)
            return other if wanted == NAMESPACE else self.member(other, wanted)
        statement = module.statement_at(module.declared[name]) if name in module.declared else None
        if statement is None:
            return None
        if statement.type == "expression_statement":
            return self.value(field(statement.named_children[0], "right"), Place(module))
        if statement.type == "export_statement" and (value := field(statement, "value")):
            return self.value(value, Place(module))
        declaration = dict(declared_by(field(statement, "declaration") or statement)).get(name)
        return self._declared(name, declaration, None, Place(module)) if declaration else None

    def member(self, holder: object, name: str) -> object:
        if self._depth > _DEEPEST or not self.spend():
            return None
        self._depth += 1
        try:
            return self._member(holder, name)
        finally:
            self._depth -= 1

    def _member(self, holder: object, name: str) -> object:
        if isinstance(holder, Given):
            return Given(holder.tag, (*holder.path, name))
        if isinstance(holder, External):
            return holder._replace(name=name) if holder.name == NAMESPACE else None
        if isinstance(holder, JsModule):
            return self._export(holder, name)
        if not isinstance(holder, JsCode):
            return None
        node, place = holder
        if (assigned := f"{name_of(node)}.{name}") in place.module.declared:
            return self.top_level(place.module, assigned)
        if not assigned.startswith(".") and self._count(assigned, None, place.module):
            return None
        members = parts_of(node if node.type == "object" else field(node, "body") if node.type in CLASSES else None)
        for member in reversed(members):
            if member.type == "spread_element":
                if (found := self.member(self.value(parts_of(member)[0], place), name)) is not UNDEFINED:
                    return found
            elif key_of(member) == name and (node.type == "object" or member.children[0].type.startswith("static")):
                is_getter = any(part.type in ("get", "static get") for part in member.children)
                return None if is_getter else self.value(field(member, "value") or member, place)
        return self.member(self.base_of(holder), name) if heritage_of(node) else UNDEFINED

    def _export(self, module: JsModule, name: str) -> object:
        if module.esm_offset is None:
            for target in (f"module.exports.{name}", f"exports.{name}"):
                if target in module.declared:
                    return self.top_level(module, target)
            if "module.exports" in module.declared:
                whole = self.top_level(module, "module.exports")
                return whole if name == "default" else self.member(whole, name)
            return None if re.search(rb"\b%b\b|\brequire\b" % re.escape(name.encode()), module.source) else UNDEFINED
        if name in module.exports:
            return self.top_level(module, module.exports[name])
        others = (self._follow(module, specifier) for specifier in (module.stars if name != "default" else ()))
        return next((found for other in others if (found := self.member(other, name)) is not UNDEFINED), UNDEFINED)

    def base_of(self, code: JsCode) -> object:
        return self.value(heritage_of(code.node), code.place)


def heritage_of(node: Node) -> Node | None:
    """Return the expression that a class extends."""
    return next((parts_of(part)[0] for part in node.named_children if part.type == "class_heritage"), None)


def name_of(node: Node) -> str:
    """Return the name by which the rest of a module knows a function, a class or an object."""
    parent = node.parent
    if parent and parent.type in ("variable_declarator", "assignment_expression"):
        return text_of(field(parent, "name") or field(parent, "left"))
    return text_of(field(node, "name"))


def key_of(member: Node) -> str:
    """Return the key of a member of an object or a class."""
    key = field(member, "key") or field(member, "name") or field(member, "property") or member
    return (string_value(key) or "") if key.type == "string" else text_of(key) if key.child_count == 0 else ""


def own_nodes(statement: Node, kinds: Sequence[str]) -> Iterator[Node]:
    """Yield the statements of these kinds in a statement, without those of the functions in it."""
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        if node.type in kinds:
            yield node
        elif node.type not in ("expression_statement", "return_statement") and (
            node.type.endswith(("_statement", "_block", "_clause")) or node.type.startswith("switch_")
        ):
            waiting += node.named_children
