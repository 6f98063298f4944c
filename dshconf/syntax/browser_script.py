"""Read what the script of a plugin's browser half surely does as the page loads it. Import this module on use."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Sequence
from typing import Any

from dshconf.syntax.js_tree import line_of, parse
from dshconf.syntax.js_values import Function, Hook, Known, Record, Scope, Text, call, run

_LOAD = re.compile(rb"__ModuleLoader__")


def read_script(source: bytes, package: str) -> dict[str, Any]:
    """Return what is certain, as JSON with lines. A key is absent where nothing is.

    `module_syntax`: an import or export statement. `ids`: all that it registers, if none is the package's.
    `requires`, `inject`: what the package's factory asks for. `no_plugin`: it returns nothing that can be applied.
    """
    root = parse(source)
    if root.has_error:
        return {}
    for node in root.named_children:
        if node.type in ("import_statement", "export_statement"):
            return {"module_syntax": line_of(node)}
    registrations: list[Known] = []
    loader = _Global(1, {"load": Hook(lambda arguments: registrations.extend(arguments[:1]))})
    window = _Global(1, {"__ModuleLoader__": loader})
    scope: Scope = ChainMap(dict.fromkeys(("window", "globalThis", "self"), window) | window.fields)
    try:
        run(root, scope)
        ids = [each.get("id") if isinstance(each, Record) else None for each in registrations]
        own = [n for n, id in enumerate(ids) if isinstance(id, Text) and id.text.removesuffix("/client") == package]
        if len(own) == 1 and isinstance(registration := registrations[own[0]], Record):
            return _factory(registration.get("factory"), source)
    except RecursionError:
        return {}
    places = (root.descendant_for_byte_range(*found.span()) for found in _LOAD.finditer(source))
    mentions = sum(1 for node in places if node and node.type != "comment")
    is_all = not own and mentions == len(ids) and all(isinstance(id, Text) for id in ids)
    return {"ids": ids} if is_all else {}


class _Global(Record):
    """The window or its loader, which stay in place whatever else a script does with them."""

    def get(self, key: str) -> Known:
        value = self.fields.get(key)
        return value if isinstance(value, _Global | Hook) else None


def _factory(factory: Known, source: bytes) -> dict[str, Any]:
    if not isinstance(factory, Function):
        return {}
    requires: list[Text] = []

    def require(arguments: Sequence[Known]) -> None:
        requires.extend(name for name in arguments[:1] if isinstance(name, Text))

    plugin = call(factory, [Hook(require)])
    facts: dict[str, Any] = {"requires": requires}
    if isinstance(plugin, Record) and not plugin.lacks("default"):
        plugin = plugin.get("default")
    if plugin == "undefined" or (isinstance(plugin, Record) and plugin.lacks("apply") and b"apply" not in source):
        facts["no_plugin"] = line_of(factory.node)
    elif isinstance(plugin, Record) and isinstance(inject := plugin.get("inject"), Record) and inject.known:
        names = inject.fields.values() if inject.is_array else (Text(key, inject.line) for key in inject.fields)
        facts["inject"] = [name for name in names if isinstance(name, Text)]
    return facts
