"""Read a part of a YAML file, whose aliases name anchors in the other parts."""

from __future__ import annotations

import re

from dshconf.editing.text.splices import Splicer
from dshconf.syntax.values import ABSENT, Value, value_at
from dshconf.syntax.writer import to_flow

_ANCHOR = re.compile(r"(?:!\S*(?:\s|#.*)+)?&")


def alias_values(whole: Splicer, value: Value) -> dict[str, Value]:
    """Map each alias, as it is written, to what it stands for in a text that holds `value`."""
    nodes = ((path, member.value) for path, member in whole.root.walk() if member.value.kind == "alias")
    return {whole.body[node.start : node.end]: value_at(value, *path) for path, node in nodes}


def written_out(part: Splicer, values: dict[str, Value]) -> str:
    """Return the text with the value of each of these aliases in its place."""
    body = part.body
    nodes = [member.value for _, member in part.root.walk() if member.value.kind == "alias"] if values else []
    for node in reversed(nodes):
        value = values.get(body[node.start : node.end], ABSENT)
        if value is not ABSENT:
            body = body[: node.start] + to_flow(value) + body[node.end :]
    return part.bom + body


def anchored(part: Splicer) -> list[str]:
    """List the text of each key and value that has an anchor."""
    spans = []
    for _, member in part.root.walk():
        spans += [(member.start, member.mark_end), (member.value.start, member.value.end)]
    return [part.body[start:end] for start, end in spans if _ANCHOR.match(part.body, start, end)]
