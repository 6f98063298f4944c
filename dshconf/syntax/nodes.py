"""The place of each value in the text of a YAML or JSON file, for edits that leave the rest alone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.patterns import lazy_pattern
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.json_text import spans
from dshconf.syntax.libyaml import events, parse_events
from dshconf.syntax.scalars import resolve_plain
from dshconf.syntax.values import KeyPath, as_text

# What js-yaml takes as ordinary text, but libyaml refuses or takes for a line break.
_FOREIGN = lazy_pattern("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_TO_DASH = lazy_pattern(r"(?:\s|[#][^\r\n]*+|[&!]\S*+)*+-")
_COLON_IN_WORD = lazy_pattern(r"(?<=\w):(?=[\w/\\])")
_TO_COLON = lazy_pattern(r"(?:\s|#[^\r\n]*+)*+:")


class Member(NamedTuple):
    """A key or item with its value. It starts at its key or dash, and `mark_end` is just past its colon or dash."""

    key: str | int
    start: int
    mark_end: int
    value: Node


@frozen
class Node:
    """A value's place in text, from its anchor or tag to its last character.

    `style` is a scalar's quote, `|` or `>`.
    """

    kind: Literal["scalar", "alias", "list", "mapping"]
    start: int
    end: int
    members: tuple[Member, ...] = ()
    flow: bool = False
    style: str = ""

    @property
    def is_block(self) -> bool:
        return self.style in ("|", ">") or (bool(self.members) and not self.flow)

    def member(self, key: str | int) -> Member | None:
        if self.kind == "list" and isinstance(key, int):
            return self.members[key] if 0 <= key < len(self.members) else None
        return next((member for member in self.members if member.key == key), None)

    def at(self, *path: str | int) -> Node | None:
        if not path:
            return self
        member = self.member(path[0])
        return member.value.at(*path[1:]) if member else None

    def walk(self, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Member]]:
        """Yield every member below this node, in the order of the text."""
        for member in self.members:
            yield (*path, member.key), member
            yield from member.value.walk((*path, member.key))


def yaml_nodes(text: str) -> Node:
    """Parse YAML text without a BOM into nodes, or raise UnreadableError."""
    text = _FOREIGN.sub("x", text)
    try:
        return _root(text)
    except UnreadableError:
        # Unlike js-yaml, libyaml refuses an unquoted URL inside brackets. Only the places of values matter here.
        return _root(_COLON_IN_WORD.sub("x", text))


def _root(text: str) -> Node:
    stream = parse_events(text)
    next(stream)
    if type(next(stream)) is events.StreamEndEvent:
        raise UnreadableError("empty-patch-file", msg("this file is empty"), msg("add a line with `[]`"), 1)
    return _node(text, next(stream), stream)


def _node(text: str, event: Any, stream: Iterator[Any]) -> Node:
    start, end = event.start_mark.index, event.end_mark.index
    if type(event) is events.AliasEvent:
        return Node("alias", start, end)
    if type(event) is events.ScalarEvent:
        style = event.style or ""
        return Node("scalar", start, _block_end(text, start, end) if style in ("|", ">") else end, style=style)
    is_list, flow = type(event) is events.SequenceStartEvent, bool(event.flow_style)
    members: list[Member] = []
    while not isinstance(event := next(stream), events.CollectionEndEvent):
        first = _node(text, event, stream)
        if not is_list:
            key = getattr(event, "value", "")
            colon = _TO_COLON.match(text, first.end)
            value = _node(text, next(stream), stream)
            name = key if first.style else as_text(resolve_plain(key))
            members.append(Member(name, first.start, colon.end() if colon else first.end, value))
        elif not flow and (dash := _TO_DASH.match(text, members[-1].value.end if members else start)):
            members.append(Member(len(members), dash.end() - 1, dash.end(), first))
        else:
            members.append(Member(len(members), first.start, first.start, first))
    # The end event of a block lies past any comments that follow it.
    end = event.end_mark.index if flow and text[event.start_mark.index] in "]}" else members[-1].value.end
    return Node("list" if is_list else "mapping", start, end, tuple(members), flow)


def _block_end(text: str, start: int, end: int) -> int:
    """libyaml counts the blank lines after a block of text in. They belong to it only under `|+`."""
    body = text[start:end]
    if re.match(r"[^|>]*[|>]\d?\+", body):
        return start + len(re.sub(r"(?:\r\n|\r|\n) *\Z", "", body))
    last = len(body.rstrip(" \r\n"))
    return start + last + len(body[last:]) - len(body[last:].lstrip(" "))


def json_nodes(text: str) -> Node:
    """Parse valid JSON text into nodes."""
    places = spans(text)
    below: dict[KeyPath, list[KeyPath]] = defaultdict(list)
    for path in sorted(places, key=lambda path: places[path].start):
        if path:
            below[path[:-1]].append(path)

    def node(path: KeyPath) -> Node:
        _, start, end = places[path]
        if text[start] not in "[{":
            return Node("scalar", start, end)
        members = (Member(each[-1], places[each].start, places[each].value_start, node(each)) for each in below[path])
        return Node("list" if text[start] == "[" else "mapping", start, end, tuple(members), True)

    return node(())
