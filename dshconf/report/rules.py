"""What a rule id means."""

from __future__ import annotations

import re

from dshconf.check.registry import Group
from dshconf.check.rule_docs import FENCE
from dshconf.messages import Message
from dshconf.report.terminal import Line, Span, table


def rule_text(name: str, meanings: list[tuple[Message, Message]]) -> list[Line]:
    lines: list[Line] = []
    for title, meaning in meanings:
        group, text = title.render(), meaning.render()
        lines += [[Span(name, "bold"), Span(f"  {group.lower()}", "dim")], []]
        lines += [[line] for line in FENCE.sub(_example, text).strip().split("\n")]
        if FENCE.search(text):
            lines += [[], [Span("Paths start at the profile's folder. The good example shows what changes.", "dim")]]
        lines.append([])
    return lines[:-1]


def _example(fence: re.Match[str]) -> str:
    language, file, remark, text = fence.groups()
    body = "".join(f"    {line}\n" for line in text.splitlines())
    if language == "sh" and not file:
        return body
    state = " is removed" if remark == "removed" else f", saved as {remark}" if remark else ""
    return f"  {file or 'cordis.patch.yml'}{state}\n{body}"


def rules_text(groups: list[Group]) -> list[Line]:
    lines: list[Line] = []
    for group in groups:
        rows = [[f"  {name}", text.render()] for name, text in group.meanings.items()]
        lines += [[Span(group.title.render(), "bold")], *table(rows), []]
    return lines[:-1]
