"""Markdown for a pull request. Users' text goes only into code, where no link, mention, image or tag can form."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from dshconf.base.chinese import IDEOGRAPHS, PUNCTUATION
from dshconf.base.findings import Finding
from dshconf.base.language import is_english
from dshconf.base.messages import say
from dshconf.base.patterns import lazy_pattern
from dshconf.report.findings import SEVERITIES
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, inert, no_commands, render, shorten

# GitHub refuses a comment of more than 65,536 characters.
_MOST_CHARACTERS = 60_000
_LONGEST_LINE = 1000
_TOKEN = lazy_pattern(r"""(?:`[^`]+`|"[^"`]+")[,;:.]?(?!\S)|\S+""")
_PLAIN_WORD = lazy_pattern(r"\(?[A-Za-z]+(?:['-][a-z]+)*\)?[,;:.?]?|\d{1,6}[,;]?")
# In Chinese, punctuation ends a word as a space does, and no link, mention or tag is made of ideographs.
_CHINESE_TOKEN = rf"""(?:`[^`]+`|"[^"`]+")[,;:.]?(?![^\s{PUNCTUATION}])|[^\s{PUNCTUATION}]+"""
_CHINESE_WORD = rf"\(?[{IDEOGRAPHS}]+\)?[,;:.?]?"
_QUOTED = lazy_pattern(r"""(?:"([^"]+)"|`([^`]+)`|(.+?))([,;:]|(?<=["`])\.)?""")


def code(text: str) -> str:
    text = inert(text) or " "
    ticks = "`" * (_longest_ticks(text) + 1)
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def prose(text: str) -> str:
    """Return a sentence of ours with users' words in it: whatever is not a plain word becomes code."""

    def word(token: str) -> str:
        found = None if _PLAIN_WORD.fullmatch(token) else _QUOTED.fullmatch(token)
        return code(found[1] or found[2] or found[3]) + (found[4] or "") if found else token

    def chinese_word(token: re.Match[str]) -> str:
        return token[0] if re.fullmatch(_CHINESE_WORD, token[0]) else word(token[0])

    line = inert(shorten(" ".join(text.split()), _LONGEST_LINE))
    return " ".join(map(word, _TOKEN.findall(line))) if is_english() else re.sub(_CHINESE_TOKEN, chinese_word, line)


def fenced(lines: Iterable[Line], language: str, summary: str) -> list[str]:
    """Return a block that a reader unfolds."""
    body = [shorten(line, _LONGEST_LINE) for line in render(lines, colour=False).split("\n")[:-1]]
    body = _fitting(body, _MOST_CHARACTERS // 2)
    fence = "`" * max(3, _longest_ticks("\n".join(body)) + 1)
    opening = "<details open>" if len(body) <= 40 else "<details>"
    return [f"{opening}<summary>{summary}</summary>", "", fence + language, *body, fence, "", "</details>"]


def findings_markdown(findings: Sequence[Finding], show: Presenter) -> list[str]:
    items = []
    for finding in map(show.finding, findings):
        place = show.place(finding.location)
        item = f"- **{SEVERITIES[finding.severity].render()}** {code(finding.rule)}: {prose(finding.message)}"
        item += f" ({code(place)})" if place else ""
        items.append(item + ("\n  - " + say("Next: {step}", step=prose(finding.hint)) if finding.hint else ""))
    return items


def document(title: str, *sections: Sequence[str], block: Sequence[str] = ()) -> str:
    """Assemble a comment. Lists are cut short to leave room for the block, which must stay whole to stay closed."""
    lines = [line for section in sections if section for line in ("", *section)]
    lines = _fitting(lines, _MOST_CHARACTERS - sum(len(line) + 1 for line in block))
    return no_commands("\n".join([f"### {title}", *lines, *(("", *block) if block else ())]) + "\n")


def _fitting(lines: list[str], room: int) -> list[str]:
    for number, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            rest = say("… and {count} more lines; run dshconf to see them all", count=len(lines) - number)
            return [*lines[:number], "", rest]
    return lines


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
