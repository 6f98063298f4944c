"""Follow what a plugin always does as it starts: the tools that it registers and the services that it provides.

Only the path that every start takes is followed. It ends at the first statement that may return, and it enters no
`if`, `try` or callback, except those that dsh calls at once.
"""

from __future__ import annotations

from collections.abc import Sequence

from tree_sitter import Node

from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.layers import SCOPE
from dshconf.plugins.javascript.constants import (
    CLASSES,
    FUNCTIONS,
    UNDEFINED,
    Evaluator,
    External,
    Given,
    JsCode,
    Place,
    key_of,
    own_nodes,
)
from dshconf.plugins.javascript.module import arguments_of, field, parts_of
from dshconf.plugins.javascript.tree import text_of

TOOLS = "tools"
_DEEPEST = 40
_EXITS = ("return_statement", "break_statement", "continue_statement")
_PASSED_THROUGH = frozenset(
    {"expression_statement", "return_statement", "lexical_declaration", "variable_declaration", "array", "arguments"}
    | {"await_expression", "yield_expression", "unary_expression", "parenthesized_expression", "sequence_expression"}
)


class Context(NamedTuple):
    """A `ctx`, with the services that it may use. It is the row's own, or one that waits for further services."""

    services: frozenset[str]
    is_own: bool = True


class Startup:
    def __init__(self, evaluator: Evaluator, inject: Sequence[str]) -> None:
        self.evaluator, self.context = evaluator, Context(frozenset(inject))
        self.tools: dict[str, Context] = {}
        self.provides: dict[str, None] = {}
        self.uninjected: JsCode | None = None  # a registration with a `ctx` that lacks the tools service
        self._depth = 0

    def start(self, callback: object, context: Context) -> None:
        self._enter(callback, [Given(context)])

    def _enter(self, callee: object, arguments: Sequence[object]) -> None:
        if isinstance(callee, JsCode) and callee.node.type in CLASSES:
            self._construct(callee, arguments)
        elif isinstance(callee, JsCode) and callee.node.type in FUNCTIONS:
            self._run(field(callee.node, "body"), self.evaluator.called(callee, arguments))

    def _construct(self, holder: JsCode, arguments: Sequence[object], depth: int = 0) -> None:
        base, place = self.evaluator.base_of(holder), holder.place
        if constructor := constructor_of(holder.node):
            place = self.evaluator.called(JsCode(constructor, place), arguments)
            call = super_call(constructor)
            arguments = (self.evaluator.values(arguments_of(call), place) or ()) if call else ()
        if isinstance(base, JsCode) and base.node.type in CLASSES and depth < _DEEPEST:
            self._construct(base, arguments, depth + 1)
        elif isinstance(base, External) and base.specifier == f"{SCOPE}cordis" and base.name == "Service":
            self._provide(*[*arguments, None, None][:2])
        if constructor:
            self._run(field(constructor, "body"), place)

    def _run(self, node: Node | None, place: Place) -> None:
        if node is None or self._depth > _DEEPEST or not self.evaluator.spend():
            return
        self._depth += 1
        if node.type == "statement_block":
            for statement in parts_of(node):
                self._run(statement, place)
                if statement.type == "throw_statement" or any(own_nodes(statement, ("return_statement",))):
                    break
        elif node.type in _PASSED_THROUGH:
            for part in parts_of(node):
                self._run(part, place)
        elif node.type in ("variable_declarator", "assignment_expression"):
            self._run(field(node, "value") or field(node, "right"), place)
        elif node.type == "for_in_statement" and text_of(field(node, "operator")) == "of":
            items, body = self.evaluator.value(field(node, "right"), place), field(node, "body")
            for item in items if isinstance(items, list) and body and not any(own_nodes(body, _EXITS)) else ():
                self._run(body, place.binding(node, dict(self.evaluator.destructure(field(node, "left"), item))))
        elif node.type in ("call_expression", "new_expression"):
            self._run(field(node, "arguments"), place)
            self._call(node, place)
        self._depth -= 1

    def _call(self, call: Node, place: Place) -> None:
        evaluator, named = self.evaluator, field(call, "function") or field(call, "constructor")
        callee = evaluator.value(named, place)
        if callee is None and named and text_of(field(named, "property")) in ("forEach", "map"):
            items = evaluator.value(field(named, "object"), place)
            for item in items if isinstance(items, list) and arguments_of(call) else ():
                self._enter(evaluator.value(arguments_of(call)[0], place), [item])
        if not isinstance(callee, JsCode | Given):
            return
        given = evaluator.values(arguments_of(call), place) or []
        if isinstance(callee, Given) and isinstance(callee.tag, Context):
            self._call_on_context(callee.tag, callee.path, [*given, None, None], JsCode(call, place))
        elif isinstance(callee, JsCode) and (callee.place.bound or any(isinstance(value, Given) for value in given)):
            self._enter(callee, given)

    def _call_on_context(self, context: Context, path: tuple[str, ...], given: list[object], call: JsCode) -> None:
        first, second = given[:2]
        if path == (TOOLS, "register"):
            if TOOLS not in context.services and context.is_own:
                self.uninjected = self.uninjected or call
            name = self.evaluator.member(first, "name")
            if isinstance(name, str) and (TOOLS in context.services or context.is_own):
                self.tools.setdefault(name, context)
        elif path == ("provide",):
            self._provide(Given(context), first)
        elif path == ("effect",):
            self._enter(first, [])
        elif path == ("inject",):
            self._start_child(second, first, context)
        elif path == ("plugin",) and first is not None:
            self._start_child(callback_of(self.evaluator, first), self.evaluator.member(first, "inject"), context)

    def _start_child(self, callback: object, inject: object, context: Context) -> None:
        """One that waits for more than the tools service may never start."""
        names = [] if inject is UNDEFINED else inject
        if isinstance(names, list) and all(isinstance(n, str) and n in {*context.services, TOOLS} for n in names):
            self.start(callback, Context(context.services | set(names), is_own=False))

    def _provide(self, holder: object, name: object) -> None:
        is_context = isinstance(holder, Given) and isinstance(holder.tag, Context) and not holder.path
        if is_context and isinstance(name, str):
            self.provides[name] = None


def callback_of(evaluator: Evaluator, plugin: object) -> object:
    """Return the function or class that dsh calls to start a plugin."""
    is_callable = isinstance(plugin, JsCode) and plugin.node.type != "object"
    return plugin if is_callable else evaluator.member(plugin, "apply")


def constructor_of(holder: Node) -> Node | None:
    return next((member for member in parts_of(field(holder, "body")) if key_of(member) == "constructor"), None)


def super_call(constructor: Node) -> Node | None:
    """Return the call of `super` that is a statement of a constructor."""
    for statement in parts_of(field(constructor, "body")):
        first = statement.named_child(0) if statement.type == "expression_statement" else None
        call = first.named_child(0) if first and first.type == "sequence_expression" else first
        if call and call.type == "call_expression" and text_of(field(call, "function")) == "super":
            return call
    return None
