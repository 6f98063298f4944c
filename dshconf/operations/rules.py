"""`rule`: what the id of a finding means."""

from __future__ import annotations

import re

from dshconf.base.errors import refusal
from dshconf.base.findings import did_you_mean
from dshconf.base.language import translated_paragraph
from dshconf.base.messages import Message, msg, verbatim
from dshconf.check.check_rule import Section
from dshconf.check.read_rule_docs import page_prose, rule_docs
from dshconf.check.rule_ids import GROUPS, RULE_IDS, Group
from dshconf.check.rules import RULES


def describe(name: str) -> list[tuple[Message, Message]]:
    """Return the meanings of an id, each with the title of its group."""
    if name not in RULE_IDS:
        hint = did_you_mean(name, sorted(RULE_IDS)) or msg("leave the id out to list them all")
        raise refusal("bad-option", msg('no finding has the id "{name}"', name=name), hint)
    docs = rule_docs()
    found = [(msg("Rules of check"), verbatim(docs[name]))] if name in docs else []
    return [*found, *((group.title, group.meanings[name]) for group in GROUPS if name in group.meanings)]


def summaries() -> list[Group]:
    """Return the first sentence about every id, by group."""
    groups = {section: Group(section.name, section.value, {}) for section in Section}
    for name, text in rule_docs().items():
        paragraph = translated_paragraph(page_prose(text)[0])
        groups[RULES[name].section].meanings[name] = verbatim(re.split(r"(?<=\.) |(?<=。)", paragraph)[0])
    return [*groups.values(), *GROUPS]
