"""Splices between brackets: JSON, and YAML's flow style. New text is laid out like its neighbours."""

from __future__ import annotations

import json
import operator
import re
from itertools import takewhile

from dshconf.base.patterns import lazy_pattern
from dshconf.editing.text.lines import comments_in, lead, line_end, line_start, newline_of, without_lines
from dshconf.syntax.nodes import Member, Node
from dshconf.syntax.values import Value
from dshconf.syntax.writer import WIDTH, to_flow, to_spread_flow

FIRST_INDENT = lazy_pattern(r"[\r\n]([ \t]+)\S")
_TO_COMMA = lazy_pattern(r"(?:\s|#[^\r\n]*+)*+,")
_LINE_REST = lazy_pattern(r"[ \t]*(,?)[ \t]*(?:#[^\r\n]*)?(?=[\r\n])")


def replace(text: str, node: Node, value: Value, *, as_json: bool) -> str:
    on_one_line = bool(node.members) and line_end(text, node.start) >= node.end
    written = _written(text, node.start, value, as_json=as_json, spread=not on_one_line)
    gap = " " if node.start == node.end and text[node.start - 1] == ":" else ""
    return text[: node.start] + gap + written + text[node.end :]


def append(text: str, node: Node, key: str | int, value: Value, *, as_json: bool) -> str:
    """Add a member to a node that has some."""
    last = node.members[-1]
    indent, end = lead(text, last.start), last.value.end
    own_line = not indent.strip()
    written = _written(text, last.start, value, as_json=as_json, spread=own_line)
    if isinstance(key, str):
        written = f"{json.dumps(key, ensure_ascii=False) if as_json else to_flow(key, nested=True)}: {written}"
    if not own_line:
        return f"{text[:end]}, {written}{text[end:]}"
    rest = _LINE_REST.match(text, end)
    comma, stop = (rest[1], rest.end()) if rest else ("", end)
    return f"{text[:end]}{'' if comma else ','}{text[end:stop]}{newline_of(text)}{indent}{written}{comma}{text[stop:]}"


def insert(text: str, before: Member, value: Value, *, as_json: bool) -> str:
    """Add an item in front of another one."""
    indent = lead(text, before.start)
    written = _written(text, before.start, value, as_json=as_json, spread=not indent.strip())
    gap = " " if indent.strip() else newline_of(text) + indent
    return f"{text[: before.start]}{written},{gap}{text[before.start :]}"


def remove(text: str, node: Node, member: Member) -> str:
    """Remove a member from a node that has others, with the comma after it, or else the one before it."""
    index = node.members.index(member)
    start, end = member.start, member.value.end
    if after := _TO_COMMA.match(text, end):
        text = text[: after.end() - 1] + text[after.end() :].lstrip(" " * bool(lead(text, start).strip()))
    elif before := _TO_COMMA.match(text, node.members[index - 1].value.end):
        if not text[before.end() : start].strip():
            return text[: before.end() - 1] + text[end:]
        text, start, end = text[: before.end() - 1] + text[before.end() :], start - 1, end - 1
    if lead(text, start).strip() or text[end : line_end(text, end)].strip():
        return text[:start] + text[end:]
    return without_lines(text, line_start(text, start), line_end(text, end))


def with_comments(changed: str, text: str, member: Member, start: int) -> str:
    """Put back the comments that stood between `start` and the end of a member of `text`, above their first line."""
    end = member.value.end
    if "#" not in text[start:end]:
        return changed
    position, before = line_start(text, start), lead(text, start)
    indent = " " * (len(before) - len(before.lstrip(" ")))
    comments = [comment[0] for comment in comments_in(text, member) if start <= comment.start() < end]
    if not changed.startswith(text[:position]):  # a comma or a line break went too
        shared = sum(1 for _ in takewhile(bool, map(operator.eq, text, changed)))
        position = line_start(text, shared)
    return changed[:position] + "".join(indent + each + newline_of(text) for each in comments) + changed[position:]


def _written(text: str, position: int, value: Value, *, as_json: bool, spread: bool) -> str:
    """A value for the line that holds `position`. JSON takes several lines with `spread`, and a long value always."""
    before = lead(text, position)
    if not as_json:
        pad = " " * (len(before) - len(before.lstrip(" \t-")) + 2)
        return to_spread_flow(value, pad).replace("\n", newline_of(text))
    step = FIRST_INDENT.search(text)
    indent = None
    if spread and step:
        indent = step[1]
    elif (spread and text.strip() in ("[]", "{}")) or len(to_flow(value)) > WIDTH:
        indent = "  "
    written = json.dumps(value, ensure_ascii=False, indent=indent)
    written = re.sub("[\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", written)
    return written.replace("\n", newline_of(text) + before[: len(before) - len(before.lstrip())])
