"""`rule`: what the id of a finding means."""

from __future__ import annotations

import re

from dshconf.check.registry import GROUPS, RULE_IDS
from dshconf.check.rule import Section
from dshconf.check.rule_docs import rule_docs
from dshconf.check.rules import RULES
from dshconf.errors import refusal
from dshconf.findings import did_you_mean
from dshconf.messages import msg


def describe(name: str) -> list[tuple[str, str]]:
    """Return the meanings of an id, each with the title of its group."""
    if name not in RULE_IDS:
        hint = did_you_mean(name, sorted(RULE_IDS)) or msg("leave the id out to list them all")
        raise refusal("bad-option", msg('no finding has the id "{name}"', name=name), hint)
    docs = rule_docs()
    found = [(msg("Rules of check"), docs[name])] if name in docs else []
    return [*found, *((group.title, group.meanings[name]) for group in GROUPS if name in group.meanings)]


def summaries() -> dict[str, dict[str, str]]:
    """Return the first sentence about every id, by group."""
    checks = {name: " ".join(text.partition("\n\n")[0].split()) for name, text in rule_docs().items()}
    groups: dict[str, dict[str, str]] = {section.value: {} for section in Section}
    for name, text in checks.items():
        groups[RULES[name].section.value][name] = re.split(r"(?<=\.) ", text)[0]
    return groups | {group.title: group.meanings for group in GROUPS}
