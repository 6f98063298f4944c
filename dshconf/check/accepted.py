"""Tell which findings the user accepts, with a comment or with `--ignore`."""

from __future__ import annotations

import re
from collections.abc import Collection

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, did_you_mean
from dshconf.base.messages import msg
from dshconf.base.patterns import lazy_pattern
from dshconf.base.rules import AUDIT_RULES
from dshconf.check.rules import RULES
from dshconf.inspection import Inspection
from dshconf.syntax.document import split_lines

_IGNORE = lazy_pattern(r"#\s*dshconf:\s*ignore\[([^\]]*)\]")


def is_ignored(finding: Finding, ignore: Collection[str]) -> bool:
    """Tell whether `ignore` names the finding's rule, its package, or both as RULE:PACKAGE."""
    return finding.rule_id in ignore or finding.package in ignore or f"{finding.rule_id}:{finding.package}" in ignore


def check_ignored(inspection: Inspection, ignore: Collection[str]) -> None:
    """Refuse a name that is neither a rule of `check` nor one of the profile's packages."""
    for name in ignore:
        rule, colon, _ = name.partition(":")
        if rule in RULES:
            continue
        if rule in AUDIT_RULES:
            message = msg('"{rule}" is a rule of audit, not of check', rule=rule)
            raise refusal("bad-option", message, msg("accept it in a policy"))
        packages = set() if colon else _packages(inspection)
        if name not in packages:
            message = msg('there is no rule "{rule}", and no such package', rule=rule)
            if colon:
                message = msg('there is no rule "{rule}"', rule=rule)
            guess = did_you_mean(rule, [*RULES, *packages])
            raise refusal("bad-option", message, guess or msg("the name of a rule is in the brackets of its finding"))


def _packages(inspection: Inspection) -> set[str]:
    bundles = (layer.name for layer in inspection.stack.layers if layer.bundle and not layer.is_shipped)
    owners = filter(None, map(inspection.mount.owner, inspection.mount.rows))
    return {*bundles, *owners, *(package.name for package in inspection.installed)}


def accepts(inspection: Inspection, finding: Finding) -> bool:
    """Tell whether `# dshconf: ignore[rule]` is on or above the finding's line, or that of an entry that holds it."""
    _, file, number = finding.location or (None, None, None)
    source = inspection.stack.texts.seen.get(file or "", "")
    lines = split_lines(source) if "dshconf:" in source else []
    if not number or number > len(lines):
        return False
    depth, listening = len(lines[number - 1]) + 1, True
    for line in (lines[index] for index in range(number - 1, -1, -1)):
        text = line.lstrip()
        if text and not text.startswith("#"):
            if depth == 0:
                break
            indent = len(line) - len(text) + (0 if text.startswith("-") else 1)
            listening, depth = indent < depth, min(depth, indent)
        if listening and (found := _IGNORE.search(line)) and finding.rule_id in re.split(r"[\s,]+", found[1]):
            return True
    return False
