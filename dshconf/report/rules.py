"""What a rule id means."""

from __future__ import annotations

import re

from dshconf.base.language import is_english, translated_paragraph
from dshconf.base.messages import Message, say
from dshconf.check.read_rule_docs import EXAMPLE_HEADING, FENCE
from dshconf.check.rule_ids import Group
from dshconf.report.terminal import Line, Span, table, wrapped

_PAGE_WIDTH = 100
_HEADING = r"(?:Bad|Good)(?: \(.*\))?:$"
_PART = re.compile(rf"(?m)```(?s:.*?)```|^{_HEADING}|^.+(?:\n(?!```|{_HEADING}).+)*")


def rule_text(name: str, meanings: list[tuple[Message, Message]]) -> list[Line]:
    lines: list[Line] = []
    for group, meaning in meanings:
        text = meaning.render() if is_english() else _translated_page(meaning.render())
        title = group.render().lower() if is_english() else group.render()
        lines += [[Span(name, "bold"), Span(f"  {title}", "dim")], []]
        lines += [[line] for line in FENCE.sub(_example, text).strip().split("\n")]
        if FENCE.search(text):
            remark = say("Paths start at the profile's folder. The good example shows what changes.")
            lines += [[], [Span(remark, "dim")]]
        lines.append([])
    return lines[:-1]


def _translated_page(page: str) -> str:
    """Translate the paragraphs and the headings, and leave the examples."""

    def part(found: re.Match[str]) -> str:
        if FENCE.match(found[0]):
            return found[0]
        if not (heading := EXAMPLE_HEADING.match(found[0])):
            return "\n".join(wrapped(translated_paragraph(found[0]), _PAGE_WIDTH))
        if heading[1] == "Good":
            return say("Good ({arguments}):", arguments=heading[2]) if heading[2] else say("Good:")
        return say("Bad ({arguments}):", arguments=heading[2]) if heading[2] else say("Bad:")

    return _PART.sub(part, page)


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
