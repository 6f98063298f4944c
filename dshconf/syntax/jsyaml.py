"""The second opinion: the installation's own js-yaml, run in QuickJS with no access to the host."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dshconf.syntax.document import Document, LineTable, parser_error
from dshconf.syntax.values import ABSENT, Value, number

_MEMORY_BYTES = 400 * 1024 * 1024
_STACK_BYTES = 1024 * 1024


class QuickJsReader(ABC):
    """A reader that runs one of the installation's parsers. The script `driver` defines `readYaml` on top of it."""

    def __init__(self, driver: str) -> None:
        self._driver = driver
        self._contexts: dict[int, Any] = {}

    @abstractmethod
    def load(self, context: Any) -> bool:
        """Put the parser into a new context, and tell whether the installation has it."""

    def doubts(self, text: str) -> bool:
        """Tell whether a text has a form on which this parser differs from libyaml in a way that js-yaml does not."""
        return False

    def doubts_layout(self, text: str) -> bool:
        """Likewise for forms that it may refuse, which need no asking in a file that dsh ships."""
        return False

    def read(self, text: str) -> Document | None:
        """Return the document as dsh reads it, or None if the parser cannot be run here."""
        context = self._context()
        if context is None:
            return None
        import _quickjs as quickjs

        try:
            answer = json.loads(context.eval(f"readYaml({json.dumps(text)})"))
        except (quickjs.JSException, MemoryError):
            return None
        if "reason" in answer:
            line = answer.get("line")
            raise parser_error(answer["reason"], None if line is None else line + 1, answer.get("column", 0))
        return _document(answer, text)

    def _context(self) -> Any:
        import threading

        thread = threading.get_ident()  # a QuickJS context belongs to the thread that made it
        if thread not in self._contexts:
            self._contexts[thread] = self._start()
        return self._contexts[thread]

    def _start(self) -> Any:
        try:
            import _quickjs as quickjs
        except ImportError:
            return None
        context = quickjs.Context()
        context.set_memory_limit(_MEMORY_BYTES)
        context.set_max_stack_size(_STACK_BYTES)
        try:
            if not self.load(context):
                return None
            for script in ("flat_document.js", self._driver):
                context.eval(Path(__file__).with_name(script).read_text(encoding="utf-8"))
        except quickjs.JSException:
            return None
        return context


class JsYaml(QuickJsReader):
    """A reader that runs js-yaml. `source` gives the text of js-yaml.min.js, or None, and is called on first use."""

    def __init__(self, source: Callable[[], str | None]) -> None:
        super().__init__("jsyaml.js")
        self._source = source

    def load(self, context: Any) -> bool:
        if source := self._source():
            context.eval(source)
        return bool(source)


def _document(answer: dict[str, Any], text: str) -> Document:
    containers: list[Value] = [[] if is_list else {} for is_list, _ in answer["containers"]]

    def decode(value: Value) -> Value:
        if not isinstance(value, list):
            return value
        if not value:
            return ABSENT
        return containers[value[1]] if value[0] == "container" else number(float(value[1]))

    lines: LineTable = {}
    for container, (is_list, entries) in zip(containers, answer["containers"], strict=True):
        lines[id(container)] = {key: line for key, _, line in entries if line is not None}
        if is_list:
            container.extend(decode(value) for _, value, _ in entries)
        else:
            container.update((key, decode(value)) for key, value, _ in entries)
    return Document(decode(answer["root"]), lines, text, answer["aliased"] or _may_alias(text))


def _may_alias(text: str) -> bool:
    """js-yaml does not tell of an alias of a scalar. A `*` alone is no sign: globs and comments have them."""
    anchors, aliases = (set(re.findall(rf"{mark}(?=([^ \t\r\n,\[\]{{}}]{{1,8}}))", text)) for mark in ("&", r"\*"))
    return not anchors.isdisjoint(aliases)
