"""Follow the statements of a script that surely run, to learn the values that they build. No code is executed.

Whatever a branch, a loop or another function could have changed becomes None, which stands for "unknown".
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from tree_sitter import Node

from dshconf.syntax.js_tree import line_of, string_value, text_of

_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
_INERT = ("comment", "empty_statement", "function_declaration", "import_statement", "number", "regex", "null")
_ASSIGNING = ("assignment_expression", "augmented_assignment_expression", "variable_declarator")
_NAME = re.compile(r"[\w$]+")


class Text(NamedTuple):
    text: str
    line: int


@dataclass(eq=False)
class Record:
    """An object, or an array under its indexes. It is no longer `known` once something else may have changed it."""

    line: int
    fields: dict[str, Known] = field(default_factory=dict)
    is_array: bool = False
    known: bool = True

    def get(self, key: str) -> Known:
        value = self.fields.get(key) if self.known else None
        return value.scope.get(value.name) if isinstance(value, _Getter) else value

    def lacks(self, key: str) -> bool:
        return self.known and key not in self.fields


class Function(NamedTuple):
    node: Node
    scope: Scope


class Hook(NamedTuple):
    """A function of the host, such as `require`. It is told the arguments of each call that surely happens."""

    called: Callable[[Sequence[Known]], None]


class _Getter(NamedTuple):
    name: str
    scope: Scope


Known: TypeAlias = Text | Record | Function | Hook | _Getter | bool | Literal["undefined"] | None
Scope: TypeAlias = ChainMap[str, Known]


class _Return(NamedTuple):
    value: Known


def run(block: Node, scope: Scope) -> Known:
    """Follow a program or a function's body, and give what it returns. Its declarations go into `scope`."""
    ended = _block(block, scope)
    return ended.value if ended else "undefined"


def call(function: Function, arguments: Sequence[Known]) -> Known:
    node, scope = function.node, function.scope.new_child()
    body = node.child_by_field_name("body")
    if body is None or any(child.type in ("async", "*") for child in node.children):
        _forget(node, function.scope)
        return None
    listed = node.child_by_field_name("parameters")
    for index, parameter in enumerate(_parts(listed) if listed else node.children_by_field_name("parameter")):
        _declare(parameter, arguments[index] if index < len(arguments) else None, scope)
    return run(body, scope) if body.type == "statement_block" else _value(body, scope)


def _parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _declare(name: Node | None, value: Known, scope: Scope) -> None:
    if name and name.type == "identifier":
        scope[text_of(name)] = value
    else:
        scope.update(dict.fromkeys(_NAME.findall(text_of(name))))


def _block(block: Node, scope: Scope) -> _Return | None:
    statements = _parts(block) if block.type in ("program", "statement_block", "else_clause") else [block]
    for node in statements:
        if node.type == "function_declaration":
            _declare(node.child_by_field_name("name"), Function(node, scope), scope)
    return next((ended for node in statements if (ended := _statement(node, scope))), None)


def _statement(node: Node, scope: Scope) -> _Return | None:
    child = node.child_by_field_name
    if node.type in ("lexical_declaration", "variable_declaration"):
        for each in _parts(node):
            if (value := each.child_by_field_name("value")) or text_of(each) not in scope.maps[0]:
                _declare(each.child_by_field_name("name"), _value(value, scope), scope)
    elif node.type == "expression_statement":
        _value(_parts(node)[0], scope)
    elif node.type == "return_statement":
        return _Return(_value(_parts(node)[0], scope) if _parts(node) else "undefined")
    elif node.type == "class_declaration":
        _declare(child("name"), None, scope)
    elif node.type == "export_statement":
        declaration = child("declaration")
        return _statement(declaration, scope) if declaration else None
    elif node.type == "if_statement" and (truth := _truth(_value(child("condition"), scope))) is not None:
        branch = child("consequence" if truth else "alternative")
        if branch and not re.search(r"\bvar\b", text_of(branch)):  # which would outlive the block
            return _block(branch, scope.new_child())
        return _pass_over(branch, scope) if branch else None
    elif node.type not in _INERT:
        return _pass_over(node, scope)
    return None


def _pass_over(statement: Node, scope: Scope) -> _Return | None:
    _forget(statement, scope)
    pending = [statement] if b"return" in (statement.text or b"") else []
    for node in pending:
        if node.type == "return_statement":
            return _Return(None)
        pending += () if node.type in _FUNCTIONS else node.named_children
    return None


def _forget(node: Node, scope: Scope) -> None:
    """Give up on the variables that a piece of code assigns to, and on the objects that it names."""
    pending = [node]
    while pending:
        each = pending.pop()
        if each.type in ("identifier", "shorthand_property_identifier"):
            _escape(scope.get(text_of(each)))
        elif each.type in _ASSIGNING and (target := each.named_children[0]).type != "member_expression":
            for name in _NAME.findall(text_of(target)):
                _assign(name, None, scope)
        pending += each.named_children


def _escape(value: Known) -> None:
    if isinstance(value, Record) and value.known:
        value.known = False
        for inner in value.fields.values():
            _escape(inner)


def _assign(name: str, value: Known, scope: Scope) -> None:
    next((each for each in scope.maps if name in each), scope.maps[0])[name] = value


def _truth(value: Known) -> bool | None:
    if isinstance(value, Text):
        return bool(value.text)
    return None if value is None else value not in (False, "undefined")


def _value(node: Node | None, scope: Scope) -> Known:
    if node is None or node.type in _INERT:
        return None
    if node.type == "identifier":
        return scope.get(text_of(node))
    if node.type in _FUNCTIONS:
        return Function(node, scope)
    if (text := string_value(node)) is not None:
        return Text(text, line_of(node))
    if node.type in ("parenthesized_expression", "sequence_expression"):
        return [_value(part, scope) for part in _parts(node)][-1]
    if reader := _READERS.get(node.type):
        return reader(node, scope)
    if node.type != "class":
        _forget(node, scope)
    return None


def _array(node: Node, scope: Scope) -> Known:
    items = {str(index): _value(part, scope) for index, part in enumerate(_parts(node))}
    return Record(line_of(node), items, is_array=True)


def _object(node: Node, scope: Scope) -> Known:
    record = Record(line_of(node))
    for part in _parts(node):
        key = part.child_by_field_name("key") or part.child_by_field_name("name") or part
        name = text_of(key) if key.type.endswith("property_identifier") else string_value(key)
        if name is None or name == "__proto__":
            _forget(part, scope)
            record.known = False
        elif part.type == "pair":
            record.fields[name] = _value(part.child_by_field_name("value"), scope)
        elif part.type == "method_definition":
            record.fields[name] = None if part.children[0].type in ("get", "set") else Function(part, scope)
        else:
            record.fields[name] = scope.get(name)
    return record


def _member(node: Node, scope: Scope) -> Known:
    owner = _value(node.child_by_field_name("object"), scope)
    return owner.get(text_of(node.child_by_field_name("property"))) if isinstance(owner, Record) else None


def _assignment(node: Node, scope: Scope) -> Known:
    target, value = node.named_children[0], _value(node.child_by_field_name("right"), scope)
    if target.type == "identifier":
        _assign(text_of(target), value, scope)
    elif target.type != "member_expression":
        _forget(target, scope)
        for name in _NAME.findall(text_of(target)) if target.type.endswith("_pattern") else ():
            _assign(name, None, scope)
    elif isinstance(owner := _value(target.child_by_field_name("object"), scope), Record) and not owner.is_array:
        owner.fields[text_of(target.child_by_field_name("property"))] = value
    else:
        _escape(owner)
        _escape(value)
    return value


def _unary(node: Node, scope: Scope) -> Known:
    operator = text_of(node.child_by_field_name("operator"))
    if operator == "delete":
        _forget(node, scope)
    value = _value(node.child_by_field_name("argument"), scope)
    if operator == "typeof" and isinstance(value, Record | Function | Hook):
        return Text("object" if isinstance(value, Record) else "function", line_of(node))
    return not truth if operator == "!" and (truth := _truth(value)) is not None else None


def _binary(node: Node, scope: Scope) -> Known:
    operator, right = text_of(node.child_by_field_name("operator")), node.child_by_field_name("right")
    if operator in ("&&", "||"):
        left = _value(node.child_by_field_name("left"), scope)
        if (truth := _truth(left)) is not None:
            return _value(right, scope) if truth == (operator == "&&") else left
    elif operator in ("===", "==", "!==", "!="):
        one, other = _value(node.child_by_field_name("left"), scope), _value(right, scope)
        if isinstance(one, Text) and isinstance(other, Text):
            return (one.text == other.text) == operator.startswith("=")
        is_object_and_null = isinstance(one, Record) and text_of(right) in ("null", "undefined")
        return operator.startswith("!") if is_object_and_null else None
    _forget(node, scope)
    return None


def _call(node: Node, scope: Scope) -> Known:
    head, listed = node.named_children[0], node.child_by_field_name("arguments")
    is_method = head.type == "member_expression"
    owner = _value(head.child_by_field_name("object"), scope) if is_method else None
    method = text_of(head.child_by_field_name("property"))
    callee = (owner.get(method) if isinstance(owner, Record) else None) if is_method else _value(head, scope)
    arguments = [_value(part, scope) for part in _parts(listed)] if listed else []
    if isinstance(callee, Hook):
        callee.called(arguments)
        return None
    if isinstance(callee, Function) and head.type != "identifier" and not is_method:
        return call(callee, arguments)
    if (result := _export_helper(head, callee, arguments)) is not None:
        return result
    for value in (owner, *arguments):
        _escape(value)
    return None


def _export_helper(head: Node, callee: Known, arguments: Sequence[Known]) -> Known:
    """Follow the calls with which bundlers mark an object as a module and fill it. Returns that object."""
    match arguments:
        case [Record() as target, key, _] if text_of(head) == "Object.defineProperty":
            if isinstance(key, Text):
                target.fields[key.text] = None
            return target if isinstance(key, Text) or "Symbol.toStringTag" in text_of(head.parent) else None
        case [Record() as target] if isinstance(callee, Function) and '"__esModule"' in text_of(callee.node):
            return target
        case [Record() as target, Record() as getters] if isinstance(callee, Function) and getters.known:
            if not re.search(r"\bget\s*:", text_of(callee.node)):
                return None
            for name, getter in getters.fields.items():
                body = getter.node.child_by_field_name("body") if isinstance(getter, Function) else None
                target.fields[name] = _Getter(text_of(body), getter.scope) if isinstance(getter, Function) else None
            return target
    return None


_READERS: dict[str, Callable[[Node, Scope], Known]] = {
    "array": _array,
    "object": _object,
    "member_expression": _member,
    "assignment_expression": _assignment,
    "unary_expression": _unary,
    "binary_expression": _binary,
    "call_expression": _call,
}
