"""What a rule id means."""

from __future__ import annotations

import re

from dshconf.base.messages import Message, say
from dshconf.check.read_rule_docs import FENCE
from dshconf.check.rule_ids import Group
from dshconf.report.terminal import Line, Span, table


def rule_text(name: str, meanings: list[tuple[Message, Message]]) -> list[Line]:
    lines: list[Line] = []
    for group, meaning in meanings:
        text = meaning.render()
        lines += [[Span(name, "bold"), Span(f"  {group.render().lower()}", "dim")], []]
        lines += [[line] for line in FENCE.sub(_example, text).strip().split("\n")]
        if FENCE.search(text):
            remark = say("Paths start at the profile's folder. The good example shows what changes.")
            lines += [[], [Span(remark, "dim")]]
        lines.append([])
    return lines[:-1]


def _example(fence: re.Match[str]) -> str:
    language, file, remark, text = fence.groups()
    body = "".join(f"    {line}\n" for line in text.splitlines())
    if language == "sh" and not file:
        return body
    title = file or "cordis.patch.yml"
    if remark == "removed":
        title = say("{file} is removed", file=title)
    elif remark:
        title = say("{file}, saved as {encoding}", file=title, encoding=remark)
    return f"  {title}\n{body}"


def rules_text(groups: list[Group]) -> list[Line]:
    lines: list[Line] = []
    for group in groups:
        rows = [[f"  {name}", text.render()] for name, text in group.meanings.items()]
        lines += [[Span(group.title.render(), "bold")], *table(rows), []]
    return lines[:-1]
