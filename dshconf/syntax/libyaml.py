"""The fast reader: libyaml's events, built into values under the runtime's rules.

libyaml and js-yaml agree on ordinary files. Any form on which they are known to differ is
recorded as a doubt, so that the caller can ask js-yaml itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from dshconf.base.messages import EMPTY, Message, msg
from dshconf.syntax import limits
from dshconf.syntax.document import Document, LineTable, UnreadableError, parser_error, too_many_values
from dshconf.syntax.scalars import resolve_plain
from dshconf.syntax.values import ABSENT, Value, as_text, is_index, js, put_indexes_first

try:
    from _ruamel_yaml import CParser
    from ruamel.yaml import events as events
    from ruamel.yaml.error import YAMLError
except ImportError:  # Windows on ARM, for which only PyYAML has a build of libyaml
    from yaml import YAMLError  # type: ignore[no-redef]
    from yaml import events as events  # type: ignore[no-redef]
    from yaml.cyaml import CParser

_TAG = "tag:yaml.org,2002:"
_ODD_CHARACTER = re.compile("[\0-\t\v\f\x0e-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|\r(?!\n)")
_ODD_LINE = re.compile(r"\n(?:%|---|\.\.\.| *[?:](?:\s|$))|\\U")
_ODD_IN_FLOW = re.compile(r"^[-?:]|[?:]$|\?|:[,\[\]{}]")
_BLOCK_HEADER = re.compile(r"(?:!!js +)?[|>][-+]?(?: +#[^\n]*| *\r?)\n +[^ \r\n]")


def parse_events(text: str) -> Iterator[Any]:
    """Yield libyaml's events. Their marks count characters, so `text` should not start with a BOM."""
    parser = CParser(text)
    try:
        yield from iter(parser.get_event, None)
    except (YAMLError, UnicodeError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else text.count("\n", 0, getattr(error, "position", 0)) + 1
        if reason := getattr(error, "problem", None):
            fault = parser_error(reason, line, mark.column if mark else 0)
        else:
            cause = msg("the file holds a character that YAML does not allow")
            fault = UnreadableError("yaml-syntax", cause, EMPTY, line)
        fault.is_cut_off = mark is not None and mark.index >= len(text)
        raise fault from None


def read(text: str) -> Document:
    """Parse one document. An empty stream gives the value ABSENT."""
    body = text.removeprefix("\ufeff")
    if not body.endswith(("\n", "\r")):
        body += "\n"  # js-yaml does this too, which shows in a final block scalar
    builder = _Builder(body)
    if _ODD_CHARACTER.search(body):
        builder.doubt = msg("a tab or a control character")
    elif _ODD_LINE.search("\n" + body):
        builder.doubt = msg("a directive, a document marker, an explicit key or a long escape")
    value = builder.stream()
    return Document(value, builder.lines, text, builder.aliased, builder.doubt)


class _Builder:
    def __init__(self, text: str) -> None:
        self.text = text
        self.next = parse_events(text).__next__
        self.lines: LineTable = {}
        self.anchors: dict[str, Value] = {}
        self.aliased = False
        self.room = limits.FILE_VALUES
        self.key_room = limits.EXPANDED_CHARACTERS
        self.doubt: Message | None = None
        self.after_question_mark = {found.end() for found in re.finditer(r"[-,{\[]\s*\?\s*", text)}

    def stream(self) -> Value:
        self.next()
        if type(self.next()) is events.StreamEndEvent:
            return ABSENT
        value = self.node(self.next(), 1, False)
        self.next()
        if type(after := self.next()) is not events.StreamEndEvent:
            raise _error("expected a single document in the stream, but found more", after)
        return value

    def node(self, event: Any, depth: int, in_flow: bool) -> Value:
        kind = type(event)
        if kind is events.ScalarEvent:
            value = self.scalar(event, in_flow)
            if event.anchor is not None:
                self.anchor(event, value)
            return value
        if kind is events.AliasEvent:
            self.aliased = True
            if event.anchor not in self.anchors:
                raise _error(f'unidentified alias "{event.anchor}"', event)
            return self.anchors[event.anchor]
        if depth > limits.NESTING - 10:
            self.doubt = msg("very deep nesting")
            if depth > limits.NESTING:
                raise _error(f"nesting exceeded maxDepth ({limits.NESTING})", event)
        if event.tag is not None:
            self.doubt = msg("a tag on a list or a mapping")
            if event.tag not in ("!", _TAG + "seq", _TAG + "map"):
                raise _error(f"unknown tag !<{event.tag}>", event)
        if kind is events.SequenceStartEvent:
            return self.sequence(event, depth)
        return self.mapping(event, depth, in_flow)

    def anchor(self, event: Any, value: Value) -> None:
        self.doubt = msg("an anchor")
        self.anchors[event.anchor] = value

    def scalar(self, event: Any, in_flow: bool) -> Value:
        text, style, tag = event.value, event.style, event.tag
        if not style:
            if in_flow and (not text or _ODD_IN_FLOW.search(text) or event.start_mark.line != event.end_mark.line):
                self.doubt = msg("an unusual unquoted value inside brackets")
            if tag is None:
                return resolve_plain(text)
        elif style in "|>" and not self.is_usual_block(event.start_mark):
            self.doubt = msg("an unusual block of text")
        if tag is None:
            return text
        if tag == _TAG + "js" and text and self.text.startswith("!!js ", event.start_mark.index):
            return js(text)
        self.doubt = msg("an unusual tag")
        name = tag.removeprefix(_TAG)
        if name in ("int", "float", "bool", "null"):
            return resolve_plain(text)
        if name not in ("js", "str", "!"):
            raise _error(f"unknown tag !<{tag}>", event)
        return js(text) if name == "js" else text

    def is_usual_block(self, mark: Any) -> bool:
        """It starts on the line of its key or dash, and its text starts on the next one."""
        return bool(
            self.text[mark.index - mark.column : mark.index].strip() and _BLOCK_HEADER.match(self.text, mark.index)
        )

    def sequence(self, start: Any, depth: int) -> Value:
        items: list[Value] = []
        lines = self.lines[id(items)] = {}
        if start.anchor is not None:
            self.anchor(start, items)
        while type(event := self.next()) is not events.SequenceEndEvent:
            lines[len(items)] = event.start_mark.line + 1
            if event.start_mark.index == event.end_mark.index and type(event) is events.ScalarEvent:
                self.doubt = msg("a lone dash")  # js-yaml lets the list go on with the next dash, however far out
            items.append(self.node(event, depth + 1, start.flow_style))
            self.room -= 1
            if self.room < 0:
                raise too_many_values(event.start_mark.line + 1)
        return items

    def mapping(self, start: Any, depth: int, in_flow: bool) -> Value:
        result: dict[str, Value] = {}
        lines = self.lines[id(result)] = {}
        flow, indexed = start.flow_style, False
        if start.anchor is not None:
            self.anchor(start, result)
        if in_flow and self.text[start.start_mark.index] != "{":
            self.doubt = msg("a key and value inside square brackets")
        while type(event := self.next()) is not events.MappingEndEvent:
            key = self.node(event, depth + 1, flow)
            if type(key) is not str or not key:
                self.doubt = msg("a key that is not text")
                key = self.joined(key, event) if type(key) is list else as_text(key)
            elif self.doubt is None and (event.tag or event.start_mark.index in self.after_question_mark):
                self.doubt = msg("an explicit or tagged key")
            if key in result:
                raise _error("duplicated mapping key", event)
            lines[key] = event.start_mark.line + 1
            result[key] = self.node(self.next(), depth + 1, flow)
            indexed = indexed or is_index(key)
            self.room -= 1
            if self.room < 0:
                raise too_many_values(event.start_mark.line + 1)
        if indexed:
            put_indexes_first(result)
        return result

    def joined(self, key: list[Value], event: Any) -> str:
        """A list as a key is written out at once, so its aliases expand before the document can be measured."""
        parts = [as_text(item) if type(item) is not list else "" for item in key]
        self.key_room -= sum(len(part) + 32 for part in parts)  # an empty item costs time too
        if self.key_room < 0:
            cause = msg("aliases expand keys to more than {limit} MB of text", limit=limits.EXPANDED_CHARACTERS >> 20)
            raise UnreadableError("alias-expansion", cause, msg("use text as the key"), event.start_mark.line + 1)
        return ",".join(parts)


def _error(reason: str, event: Any) -> UnreadableError:
    """Complain in the words of js-yaml, which `causes` knows."""
    return parser_error(reason, event.start_mark.line + 1, event.start_mark.column)
