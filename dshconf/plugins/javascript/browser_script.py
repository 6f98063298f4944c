"""Read what the script of a plugin's browser half surely does as the page loads it. Import this module on use.

Only the statements that surely run are followed. Whatever a branch, a loop or a call could have changed is unknown.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from tree_sitter import Node

from dshconf.base.named_tuple import NamedTuple
from dshconf.plugins.javascript.constants import (
    CLASSES,
    FUNCTIONS,
    UNDEFINED,
    Evaluator,
    Given,
    JsCode,
    Place,
    key_of,
    own_nodes,
)
from dshconf.plugins.javascript.module import JsModule, arguments_of, field, names_in, parts_of
from dshconf.plugins.javascript.tree import line_of, parse, string_value, text_of

_WINDOW, _LOADER, _LOAD, _REQUIRE = map(Given, ("window", "__ModuleLoader__", "load", "require"))
_AS_A_FUNCTION = b"(window, globalThis, self, __ModuleLoader__) => {%b\n}"  # in which each line keeps its number
_IN_ORDER = frozenset(
    {"expression_statement", "lexical_declaration", "variable_declaration", "parenthesized_expression"}
    | {"sequence_expression", "unary_expression", "member_expression", "array", "object", "pair"}
)
_INERT = FUNCTIONS | CLASSES | {"regex", "variable_declarator"}
_COMPARISONS = ("===", "==", "!==", "!=")
_ASSIGNING = ("assignment_expression", "augmented_assignment_expression", "variable_declarator")


class Text(NamedTuple):
    text: str
    line: int


def read_script(source: bytes, package: str) -> dict[str, Any]:
    """Return what is certain, as JSON with lines. A key is absent where nothing is.

    `module_syntax`: an import or export statement. `ids`: all that it registers, if none is the package's.
    `requires`, `inject`: what the package's factory asks for. `no_plugin`: it returns nothing that can be applied.
    """
    whole = _AS_A_FUNCTION % re.sub(rb"^#!", b"//", source)
    root = parse(whole)
    if root.has_error or len(parts_of(root)) != 1:
        return {}
    script = JsCode(parts_of(parts_of(root)[0])[0], Place(JsModule(b"")))
    for node in parts_of(field(script.node, "body")):
        if node.type in ("import_statement", "export_statement"):
            return {"module_syntax": line_of(node)}
    page = _ScriptWalker(len(source))
    try:
        page.call(script, [_WINDOW, _WINDOW, _WINDOW, _LOADER])
        ids = [page.member(registration, "id") for registration in page.given[_LOAD]]
        own = [n for n, id in enumerate(ids) if isinstance(id, Text) and id.text.removesuffix("/client") == package]
        if len(own) == 1:
            facts = _factory(page, page.member(page.given[_LOAD][own[0]], "factory"), source)
            return facts if page.spend() else {}
    except RecursionError:
        return {}
    places = (root.descendant_for_byte_range(*found.span()) for found in re.finditer(rb"__ModuleLoader__", whole))
    mentions = sum(1 for node in places if node and node.type != "comment") - 1  # less our parameter
    is_all = not own and mentions == len(ids) and all(isinstance(id, Text) for id in ids)
    return {"ids": ids} if is_all else {}


def _factory(page: _ScriptWalker, factory: object, source: bytes) -> dict[str, Any]:
    if not (isinstance(factory, JsCode) and factory.node.type in FUNCTIONS):
        return {}
    plugin = page.call(factory, [_REQUIRE])
    facts: dict[str, Any] = {"requires": [name for name in page.given[_REQUIRE] if isinstance(name, Text)]}
    if _is_object(plugin) and page.member(plugin, "default") is not UNDEFINED:
        plugin = page.member(plugin, "default")
    inject = page.member(plugin, "inject")
    if plugin is UNDEFINED or (page.member(plugin, "apply") is UNDEFINED and b"apply" not in source):
        facts["no_plugin"] = line_of(factory.node)
    elif isinstance(inject, list):
        facts["inject"] = [name for name in inject if isinstance(name, Text)]
    elif isinstance(inject, JsCode) and page.is_known(inject):
        facts["inject"] = [Text(key_of(member), line_of(inject.node)) for member in parts_of(inject.node)]
    return facts


def _is_object(value: object) -> bool:
    return isinstance(value, JsCode) and value.node.type == "object"


class _ScriptWalker(Evaluator):
    """Walks through a script, and tells the evaluator what the statements so far have changed."""

    def __init__(self, size: int) -> None:
        super().__init__(more_steps=size)
        self.given: dict[Given, list[object]] = {_LOAD: [], _REQUIRE: []}  # the first argument of each call
        self._results: dict[Node, object] = {}  # of the expressions, as they were when they ran
        self._written: dict[tuple[Node, str], tuple[Node | None, Place]] = {}  # an object's key, to its expression
        self._reassigned: dict[tuple[Node | None, str], object] = {}
        self._touched: set[Node | Given] = set()  # the objects that other code may have changed

    def _value(self, node: Node, place: Place) -> object:
        if node in self._results or node.type in ("call_expression", "array", "object"):
            return self._results.get(node)
        text = string_value(node)
        return super()._value(node, place) if text is None else Text(text, line_of(node))

    def _variable(self, name: str, node: Node, place: Place) -> object:
        if self._reassigned and (key := (self.holder_of(name, node), name)) in self._reassigned:
            return self._reassigned[key]
        return super()._variable(name, node, place)

    def _member(self, holder: object, name: str) -> object:
        if (holder, Given(name)) in ((_WINDOW, _LOADER), (_LOADER, _LOAD)) and Given(name) not in self._touched:
            return Given(name)
        if not isinstance(holder, JsCode) or not self.is_known(holder):
            return None
        if (holder.node, name) in self._written:
            return self.value(*self._written[holder.node, name])
        return super()._member(holder, name)

    def _count(self, name: str, block: Node | None, module: JsModule, ending: object = None) -> int:
        """Minified code uses each short name many times, so assignments are followed and not searched for."""
        return 0

    def is_known(self, code: JsCode) -> bool:
        """Tell whether it is an object that no other code has changed."""
        return _is_object(code) and code.node not in self._touched

    def call(self, function: JsCode, arguments: Sequence[object]) -> object:
        """Follow a function's body, and give what it returns."""
        body, place = field(function.node, "body"), self.called(function, arguments)
        if body is None or any(child.type in ("async", "*") for child in function.node.children):
            self._forget(function.node, function.place)
            return None
        if body.type != "statement_block":
            return self._run(body, place)
        returned = self._statements(body, place)
        return returned[0] if returned else UNDEFINED

    def _statements(self, block: Node, place: Place) -> list[object]:
        """Return a list of the returned value, which is empty if the block runs to its end."""
        for node in parts_of(block) if block.type in ("statement_block", "else_clause") else [block]:
            if node.type == "return_statement":
                return [self._run(parts_of(node)[0], place) if parts_of(node) else UNDEFINED]
            holds = None
            if node.type == "if_statement":
                self._run(parts_of(node)[0], place)
                holds = self._holds(parts_of(node)[0], place)
            if holds is None or re.search(r"\bvar\b", text_of(node)):  # which would outlive its block
                self._run(node, place)
                if any(own_nodes(node, ("return_statement",))):
                    return [None]
                continue
            branch = field(node, "consequence" if holds else "alternative")
            if branch and (returned := self._statements(branch, place)):
                return returned
        return []

    def _holds(self, test: Node, place: Place) -> bool | None:
        """Decide a test with which a script makes sure that it is in the page. Any other gives None."""
        operator, parts = text_of(field(test, "operator")), parts_of(test)
        if operator in ("!", "&&", "||") or test.type == "parenthesized_expression":
            first = self._holds(parts[0], place)
            if first is not None and operator == "!":
                return not first
            return self._holds(parts[1], place) if parts[1:] and first == (operator == "&&") else first
        if operator not in _COMPARISONS:
            return True if isinstance(self.value(test, place), Given | JsCode) else None
        subject, other = sorted(parts, key=lambda part: string_value(part) is not None)
        is_typeof = text_of(field(subject, "operator")) == "typeof"
        found = self.value(field(subject, "argument") if is_typeof else subject, place)
        if not isinstance(found, Given | JsCode):
            return None
        if is_typeof and string_value(other):
            kind = "object" if found in (_WINDOW, _LOADER) or _is_object(found) else "function"
            return (kind == string_value(other)) == operator.startswith("=")
        return operator.startswith("!") if text_of(other) in ("null", "undefined") else None

    def _run(self, node: Node, place: Place) -> object:
        """Note what a statement or an expression changes, and give its value."""
        operator, parts = text_of(field(node, "operator")), parts_of(node)
        result = None
        if node.type == "call_expression":
            result = self._call(parts[0], arguments_of(node), place)
        elif node.type in ("assignment_expression", "variable_declarator") and parts[1:]:
            result = self._run(parts[1], place)
            self._assign(parts[0], parts[1], place)
        elif node.type == "binary_expression" and operator in ("&&", "||"):
            result = self._run(parts[0], place)
            holds = self._holds(parts[0], place)
            if holds is None:
                self._forget(node, place)
                result = None
            elif holds == (operator == "&&"):
                result = self._run(parts[1], place)
        elif (node.type in _IN_ORDER and operator != "delete") or operator in _COMPARISONS:
            for part in parts:
                self._run(part, place)
            result = super()._value(node, place)
            if node.type == "object" and any(key_of(member) in ("", "__proto__") for member in parts):
                self._touched.add(node)
        elif not parts or node.type in _INERT or string_value(node) is not None:
            result = self.value(node, place)
        else:
            self._forget(node, place)
        self._results[node] = result
        return result

    def _assign(self, target: Node, value: Node, place: Place) -> None:
        if target.type == "member_expression":
            owner, key = self._run(parts_of(target)[0], place), text_of(field(target, "property"))
            if isinstance(owner, JsCode):
                self._written[owner.node, key] = value, place
            elif isinstance(owner, Given):
                self._touched.add(Given(key))
            else:
                self._touch([owner, self._results[value]])
        elif target.type == "subscript_expression":
            self._forget(target, place)
        else:
            for name in names_in(target):
                known = self._results[value] if target.type == "identifier" else None
                self._reassigned[self.holder_of(name, target), name] = known

    def _call(self, head: Node, nodes: list[Node], place: Place) -> object:
        callee, arguments = self._run(head, place), [self._run(node, place) for node in nodes]
        if isinstance(callee, Given):
            self.given.get(callee, []).extend(arguments[:1])
            return None
        is_written_here = head.type not in ("identifier", "member_expression")
        if isinstance(callee, JsCode) and callee.node.type in FUNCTIONS and is_written_here:
            return self.call(callee, arguments)
        # Bundlers mark an object as a module, and fill it with getters, by these calls.
        helper = text_of(callee.node) if isinstance(callee, JsCode) else ""
        match arguments:
            case [JsCode() as target, Text() as key, _] if text_of(head) == "Object.defineProperty":
                self._written[target.node, key.text] = None, place
            case [JsCode() as target, _, _] if text_of(nodes[1]) == "Symbol.toStringTag":
                pass
            case [JsCode() as target] if '"__esModule"' in helper:
                pass
            case [JsCode() as target, JsCode() as getters] if re.search(r"\bget\s*:", helper):
                for member in parts_of(getters.node):
                    body = field(field(member, "value") or member, "body")
                    self._written[target.node, key_of(member)] = body, getters.place
            case _:
                self._touch([self.value(field(head, "object"), place), *arguments])
                return None
        return target

    def _forget(self, code: Node, place: Place) -> None:
        """Give up on the objects and lists that a piece of code names, and on the variables that it assigns to."""
        named: set[str] = set()
        assigned: set[str] = set()
        pending = [code]
        while pending:
            node = pending.pop()
            if node.type in ("identifier", "shorthand_property_identifier"):
                named.add(text_of(node))
            elif node.type in _ASSIGNING and node.named_children[0].type != "member_expression":
                assigned.update(names_in(node.named_children[0]))
            pending += node.named_children
        self._touch([self._variable(name, code, place) for name in named])
        for name in assigned:
            self._reassigned[self.holder_of(name, code), name] = None

    def _touch(self, values: list[object]) -> None:
        """Give up on objects and lists, and on those of their members in which a plugin is handed on."""
        for value in values:
            if isinstance(value, list):
                values += value
                value.clear()
            elif isinstance(value, JsCode) and value.node not in self._touched:
                values += [self.member(value, key) for key in ("exports", "default", "inject")]
                self._touched.add(value.node)
