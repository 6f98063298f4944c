"""Find the events that a plugin's files listen to, and those that they send."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.plugins.javascript.constants import Evaluator, Place
from dshconf.plugins.javascript.module import JsModule, arguments_of
from dshconf.plugins.javascript.tree import text_of
from dshconf.plugins.source_facts import Events

_EVENT = re.compile(r"[a-z][\w-]*(?:/[\w-]+)+")
_QUOTED = re.compile(rb"""["'`]([a-z][\w-]*/[\w/-]+)["'`]""")
# A text without a slash, as in `stream.on("data")`, is not worth a parse.
_CALL = re.compile(rb"""\.(on|once|emit|parallel|serial|waterfall|bail)(?:\?\.| )?\((?!\s*["'`][^/"'`]*["'`])""")
_MOST_CALLS = 500


class EventUses:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.heard: dict[str, tuple[str, int]] = {}
        self.sent: set[str] = set()
        self.named: set[str] = set()

    def add(self, module: JsModule, file: str) -> None:
        self.named.update(name.decode() for name in _QUOTED.findall(module.source))
        for found in list(_CALL.finditer(module.source))[:_MOST_CALLS]:
            for event in self._events_at(module, found.start(1)):
                if found[1] in (b"on", b"once"):
                    self.heard.setdefault(event, (file, module.line_at(found.start())))
                else:
                    self.sent.add(event)

    @property
    def found(self) -> Events:
        return Events(self.heard, sorted(self.sent), sorted(self.named))

    def _events_at(self, module: JsModule, offset: int) -> Iterator[str]:
        """An event's name is the first argument, or follows the object that it is sent for."""
        token = module.node_at(offset)
        call = token.parent.parent if token and token.type == "property_identifier" and token.parent else None
        if not (token and call and call.type == "call_expression"):
            return
        for argument in arguments_of(call)[: 1 if text_of(token) in ("on", "once") else 2]:
            name = self.evaluator.value(argument, Place(module))
            if isinstance(name, str) and _EVENT.fullmatch(name):
                yield name
