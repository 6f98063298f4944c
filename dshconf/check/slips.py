"""Tell the findings that only echo a slip in the YAML, so that one slip gives one finding."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.check.check_rule import Section
from dshconf.check.context import CheckContext, Entry, held_rows
from dshconf.check.rules import RULES, ignored_beside_insert, unknown_patch_key
from dshconf.composition.layers import Source
from dshconf.composition.patches import PATCH_KEYS
from dshconf.explain.skips import label_of
from dshconf.syntax.document import split_lines

_OF_THE_TEXT = (Section.UNREADABLE, Section.MISREAD, Section.HOME)  # no other entry has a say in these
_OF_SEVERAL_ROWS = (Section.DUPLICATES, Section.SERVICES, Section.PRESETS, Section.TURNS)


def without_echoes(context: CheckContext, findings: list[Finding]) -> list[Finding]:
    """Leave out what may be true only because an entry could not be read. It shows once the file is mended."""
    words: set[str] = set()
    for layer in context.stack.layers:
        if layer.is_users and layer.status == "broken":
            for source in layer.sources:
                for line in _unread_lines(source):
                    words.update(re.findall(r"[\w@./-]+", line.partition("#")[0]))
    if not words:
        return findings
    words.update([word.removeprefix("-") for word in words])
    return [finding for finding in findings if not _may_be_echo(finding, words)]


def _unread_lines(source: Source) -> Iterator[str]:
    document, starts = source.document, source.entry_lines
    read = {document.line_of(index) for index in range(len(document.value))}
    is_unread = False
    for number, line in enumerate(split_lines(document.text), 1):
        if number in starts:
            is_unread = number not in read
        if is_unread:
            yield line


def _may_be_echo(finding: Finding, words: set[str]) -> bool:
    section = RULES[finding.rule_id].section
    if section in _OF_THE_TEXT or finding.rule is rules.BUNDLE_NOT_INSTALLED or finding.rule.is_authors_fault:
        return False
    lacks_provider = section is Section.SERVICES or finding.rule is rules.UNUSABLE_TOOL
    if lacks_provider and "name" in words:  # a row that was not read may provide anything
        return True
    names = {finding.row, finding.subject, finding.package}
    if section in _OF_SEVERAL_ROWS:
        names.update(value for value in finding.message.values() if isinstance(value, str))
    return not words.isdisjoint(names.difference(PATCH_KEYS))


def slips_and_effects(context: CheckContext, findings: Sequence[Finding]) -> Iterator[tuple[Finding, list[Finding]]]:
    """Yield each slip that leaves valid YAML, a key too far left or a missing dash, with what follows from it."""
    by_row: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_row[finding.row].append(finding)
    for slip in findings:
        if slip.rule_id == unknown_patch_key.RULE.id:
            yield slip, [finding for finding in by_row[slip.row] if _misses_key(finding, slip)]
        elif slip.rule_id == ignored_beside_insert.RULE.id:
            patches = (each for each in context.entries if each.is_patch and each.at(*slip.key) == slip.location)
            if (entry := next(patches, None)) and "id" in entry.data:
                yield slip, [finding for finding in findings if _misses_rows(finding, entry)]


def _misses_key(finding: Finding, stray: Finding) -> bool:
    """Tell whether a finding is about a config that lacks the very key which stands beside it."""
    if finding.rule not in (rules.INVALID_CONFIG, rules.DROPPED_CONFIG_KEYS):
        return False
    key = stray.key[0]
    named = [*finding.key, *finding.message.values()]
    return key in named or f"config.{key}" in named


def _misses_rows(finding: Finding, merged: Entry) -> bool:
    """Tell whether a finding is about two patches that were read as one, or about a row that they would add."""
    if finding.rule not in (rules.UNKNOWN_TARGET, rules.NOT_A_GROUP):
        return False
    return finding.row in (merged.label, *map(label_of, held_rows(merged.data)))
