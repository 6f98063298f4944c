"""Find every place in a plugin's files that may register a tool or provide a service, whenever it may run."""

from __future__ import annotations

import heapq
import re
from collections.abc import Callable

from tree_sitter import Node

from dshconf.composition.layers import SCOPE
from dshconf.plugins.javascript.constants import CLASSES, Evaluator, External, JsCode, Place, heritage_of, key_of
from dshconf.plugins.javascript.module import NAMESPACE, JsModule, arguments_of, field, parts_of
from dshconf.plugins.javascript.tree import text_of
from dshconf.plugins.startup import TOOLS, constructor_of, super_call

# Searching the text and then asking the tree is many times faster than a query over the whole tree. And a search
# for each word is faster than one for all.
_WORDS = [
    re.compile(re.escape(word) + rb"(?![\w$])")
    for word in (b"tools", b"execute", b"provide", b"plugin", b"extends", b"loader.create")
]
_MOST_PLACES = 5000
_ERRORS_AND_SUCH = re.compile(r"\w*Error|Array|Map|Set|Event|EventTarget|Promise|Function|Object")


class PossibleRegistrations:
    """`inside` gives the value of an import from another package."""

    def __init__(self, evaluator: Evaluator, inside: Callable[[External], object]) -> None:
        self.evaluator, self.inside = evaluator, inside
        self.registered: list[str | None] = []  # a name for each use of the tools service; None if it is not known
        self.defined: list[str] = []  # the names of objects that look like tools
        self.services: list[str] = []
        self.names_any_service = False
        self.mounts_others = False  # it starts code that was not read
        self._count = 0

    def add(self, module: JsModule) -> None:
        place = Place(module)
        for specifier, name in module.imports.values():
            self.mounts_others |= specifier.startswith(f"{SCOPE}dsh-") and name in ("apply", NAMESPACE)
        for found in heapq.merge(*(word.finditer(module.source) for word in _WORDS), key=re.Match.start):
            self._count += 1
            if self._count > _MOST_PLACES:
                self.mounts_others = True
                return
            token = module.node_at(found.start())
            if token and token.parent and (token.text == found[0] or text_of(token) == "loader"):
                self._add(text_of(token), token, token.parent, place)

    def _add(self, word: str, token: Node, parent: Node, place: Place) -> None:
        is_member = token.type == "property_identifier" and parent.type == "member_expression"
        given = _arguments_if_called(parent) if is_member else None
        if word == TOOLS:
            self._tools(token, parent, place, is_member)
        elif word == "execute" and (holder := parent if parent.type == "object" else parent.parent):
            if holder.type == "object" and "description" in map(key_of, parts_of(holder)):
                name = self.evaluator.member(JsCode(holder, place), "name")
                self.defined += [name] if isinstance(name, str) else []
        elif word == "provide" and given:
            self._service(self.evaluator.value(given[0], place))
        elif word == "plugin" and given:
            self.mounts_others |= not isinstance(self.evaluator.value(given[0], place), JsCode | JsModule)
        elif word == "loader":
            self.mounts_others |= token.type.endswith("identifier")
        elif token.type == "extends" and parent.parent:
            self._subclass(JsCode(parent.parent, place))

    def _tools(self, token: Node, parent: Node, place: Place, is_member: bool) -> None:
        above = parent.parent
        if is_member and above and above.type == "member_expression":
            if text_of(field(above, "property")) == "register" and (given := _arguments_if_called(above)):
                name = self.evaluator.member(self.evaluator.value(given[0], place), "name")
                self.registered.append(name if isinstance(name, str) else None)
                return
            if text_of(field(above, "property")) in ("length", "map", "filter", "some", "find", "push", "includes"):
                return  # a list, not the service
        is_asked_for = token.type == "string_fragment" and above and above.type in ("arguments", "subscript_expression")
        if is_member or is_asked_for or token.type.endswith("_pattern") or parent.type == "pair_pattern":
            self.registered.append(None)

    def _service(self, name: object) -> None:
        if isinstance(name, str):
            self.services.append(name)
        else:
            self.names_any_service = True

    def _subclass(self, holder: JsCode) -> None:
        """A service gives its name to `super`, unless a class between it and `Service` does."""
        is_service = self._is_service(holder)
        if is_service is False:
            return
        constructor = constructor_of(holder.node)
        call = super_call(constructor) if constructor else None
        given = arguments_of(call) if call else []
        name = self.evaluator.value(given[1], holder.place) if len(given) > 1 else None
        if isinstance(name, str):
            self.services.append(name)
        elif is_service or (given and text_of(given[0]) in ("ctx", "context")):
            is_inherited = isinstance(self.evaluator.base_of(holder), JsCode)  # that class is looked at by itself
            self.mounts_others |= not is_inherited and not (call and len(given) > 1)
            self.names_any_service |= not is_inherited or len(given) > 1

    def _is_service(self, holder: JsCode) -> bool | None:
        base: object = holder
        for _ in range(20):
            if isinstance(base, External):
                if base.specifier.startswith(f"{SCOPE}cordis"):
                    return base.name == "Service" or None
                if not base.specifier.startswith(SCOPE):
                    return False if base.specifier.startswith("node:") else None
                base = self.inside(base)
                if base is None:
                    return True
            if not (isinstance(base, JsCode) and base.node.type in CLASSES):
                return None
            heritage = heritage_of(base.node)
            if heritage is None or _ERRORS_AND_SUCH.fullmatch(text_of(heritage)):
                return None if "Service" in text_of(field(base.node, "name")) else False
            base = self.evaluator.base_of(base)
        return None


def _arguments_if_called(callee: Node) -> list[Node] | None:
    call = callee.parent
    return arguments_of(call) if call and call.type == "call_expression" and field(call, "function") == callee else None
