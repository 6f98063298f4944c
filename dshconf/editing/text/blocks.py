"""Splices in YAML's indented style. No comment is ever dropped: one whose value goes gets a line of its own."""

from __future__ import annotations

import re

from dshconf.editing.text.lines import comments_in, lead, line_end, line_start, newline_of, without_lines
from dshconf.syntax.nodes import Member, Node
from dshconf.syntax.values import Value
from dshconf.syntax.writer import WIDTH, to_flow, to_spread_flow, to_yaml

_DEEPER_COMMENT = r"(?:(?:\r\n|\r|\n) {%d,}#[^\r\n]*)*"
_COMMENT_ABOVE = r"(?<=[\r\n]) {%d}#[^\r\n]*(?:\r\n|\r|\n)\Z"
_DEEPER_LINE = r"(?:[\r\n] *)*?[\r\n] {%d}"


def append(text: str, node: Node, key: str | int, value: Value) -> str:
    column = len(lead(text, node.members[-1].start))
    end = line_end(text, node.end)
    if remarks := re.compile(_DEEPER_COMMENT % (column + 1)).match(text, end):
        end = remarks.end()  # they are about the last member, so they stay with it
    lines = _lines(key, value, column, text, end)
    return text[:end] + newline_of(text).join(["", " " * column + lines[0], *lines[1:]]) + text[end:]


def insert(text: str, before: Member, value: Value) -> str:
    """Add an item above another one, and above the comments that lead up to that."""
    column, start = len(lead(text, before.start)), line_start(text, before.start)
    while remark := re.search(_COMMENT_ABOVE % column, text[max(0, start - 400) : start]):
        start -= len(remark[0])
    first, *rest = _lines(0, value, column, text, start)
    return text[:start] + newline_of(text).join([" " * column + first, *rest, ""]) + text[start:]


def replace(text: str, member: Member, value: Value) -> str:
    column, end = len(lead(text, member.start)), line_end(text, member.value.end)
    is_item = isinstance(member.key, int)
    head, *rest = _lines(0 if is_item else "k", value, column, text, end)
    head = head[1 if is_item else 2 :]
    comments = comments_in(text, member)
    if comments and comments[0].start() < line_end(text, member.mark_end):
        before = text[: comments[0].start()]
        head += before[len(before.rstrip(" \t")) :] + comments.pop(0)[0]
    rest += [" " * column + comment[0] for comment in comments]
    return text[: member.mark_end] + newline_of(text).join([head, *rest]) + text[end:]


def remove(text: str, node: Node, member: Member) -> str:
    """Remove a member from a node that has others."""
    before, end = lead(text, member.start), line_end(text, member.value.end)
    separator = newline_of(text) + " " * len(before)
    comments = [comment[0] for comment in comments_in(text, member)]
    if before.strip():  # the first key of a list item: the next one moves up to the dash
        following = node.members[1].start
        comments += re.findall(r"#[^\r\n]*", text[end:following])
        return text[: member.start] + separator.join([*comments, ""]) + text[following:]
    if comments:
        return text[: member.start] + separator.join(comments) + text[end:]
    return without_lines(text, line_start(text, member.start), end)


def replace_root(text: str, root: Node, value: Value) -> str:
    """Turn `[]` into a list of entries, or back."""
    whole = Member(0, root.start, root.start, root)
    before, end = lead(text, root.start), line_end(text, root.end)
    if before.strip():  # after `---`, where no block can start
        return text[: root.start] + to_spread_flow(value, "  ").replace("\n", newline_of(text)) + text[root.end :]
    lines = [comment[0] for comment in comments_in(text, whole)] + to_yaml(value).removesuffix("\n").split("\n")
    newline = newline_of(text)
    body = newline.join(before + line if line else "" for line in lines)
    return text[: root.start] + body[len(before) :] + text[end:]


def _lines(key: str | int, value: Value, column: int, text: str, end: int) -> list[str]:
    """A member that will stand before `text[end:]`. Its first line is not indented."""
    lines = to_yaml([value] if isinstance(key, int) else {key: value}, column).removesuffix("\n").split("\n")
    # A block of text would swallow a deeper comment that follows it.
    if any(line.endswith(("|", "|-")) for line in lines) and re.compile(_DEEPER_LINE % (column + 1)).match(text, end):
        if len(flow := to_flow(value)) <= WIDTH:
            return [f"- {flow}" if isinstance(key, int) else f"{to_flow(key)}: {flow}"]
        lines.append(" " * column + "#")  # which ends the block
    return [lines[0][column:], *lines[1:]]
