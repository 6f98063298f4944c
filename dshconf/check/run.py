"""Run every rule, and make one list in which one cause gives one finding."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from dshconf.analysis.mounting.model import Mount
from dshconf.check.context import CheckContext
from dshconf.check.rules import RULES, load_rule
from dshconf.errors import refusal
from dshconf.findings import Finding, Location, Related, did_you_mean
from dshconf.inspection import Inspection
from dshconf.syntax.document import split_lines

_RANK = {"error": 0, "warning": 1, "note": 2}
# What these say follows from another finding, if that one is about the same line and row.
_CONSEQUENCES = (
    "invalid-config",
    "expression-throws",
    "missing-service",
    "lost-provider",
    "missing-plugin",
    "unknown-target",
    "dropped-config-keys",
    "invalid-shape",
    "unknown-patch-key",
    "misspelt-config-key",
)
_IGNORE = re.compile(r"#\s*dshconf:\s*ignore\[([^\]]*)\]")


def check(inspection: Inspection, mount: Mount | None = None) -> list[Finding]:
    """Return the findings that no comment accepts, by default those of the worked-out mount."""
    return [finding for finding in review(inspection, mount) if not accepts(inspection, finding)]


def accepts(inspection: Inspection, finding: Finding) -> bool:
    """Whether a comment in the file accepts the finding."""
    text = inspection.stack.texts.seen.get((finding.location and finding.location.file) or "", "")
    return "dshconf:" in text and is_accepted(finding, split_lines(text))


def review(inspection: Inspection, mount: Mount | None = None) -> list[Finding]:
    """The worst first, then in the order of the layers."""
    context = CheckContext(inspection, mount or inspection.mount)
    findings = list(dict.fromkeys(finding for name in RULES for finding in load_rule(name).check(context)))
    files = [
        str(context.stack.profile.manifest_file),
        *(file for layer in context.stack.layers for file in layer.files),
    ]
    order: dict[str | None, int] = {file: number for number, file in reversed(list(enumerate(files)))}

    def rank(finding: Finding) -> tuple[int, int, int]:
        place = finding.location or Location(None, None)
        return _RANK[finding.severity], order.get(place.file, 0), place.line or 0

    return sorted(_fold(findings), key=rank)


def _fold(findings: list[Finding]) -> list[Finding]:
    kept: list[Finding] = []
    near: dict[tuple[Location | None, str], list[int]] = defaultdict(list)  # by line, and a name that is quoted
    sweeping: dict[str, int] = {}
    for finding in sorted(
        findings, key=lambda f: (f.rule in _CONSEQUENCES, f.rule in _SWEPT and f.rule != "shadowed-package")
    ):
        names = re.findall(r'"([^"]+)"', finding.message)[:3]
        causes = [n for name in names for n in near[finding.location, name][:20] if kept[n].rule != finding.rule]
        index = causes[0] if causes and finding.rule in _CONSEQUENCES else None
        if index is None:
            index = next((n for rule, n in sweeping.items() if _is_swept(finding, rule, kept[n])), None)
        if index is None:
            for name in names if finding.severity != "note" else ():
                near[finding.location, name].append(len(kept))
            if finding.rule in _SWEEPS:
                sweeping.setdefault(finding.rule, len(kept))
            kept.append(finding)
        else:
            kept[index] = _absorb(kept[index], finding)
    return kept


# A fault of the bundle list, or a stray copy of a core package, causes findings all over the tree.
_SWEEPS = {
    "missing-base-bundle": ("missing-service", "unknown-target", "lost-provider", "misplaced-row", "failed-at-boot"),
    "permission-fails": ("failed-at-boot",),
    "repeated-bundle": ("duplicate-id",),
    "shadowed-package": ("shadowed-package",),
}
_SWEPT = {rule for rules in _SWEEPS.values() for rule in rules}


def _is_swept(finding: Finding, rule: str, cause: Finding) -> bool:
    if finding.rule not in _SWEEPS[rule]:
        return False
    if rule == "permission-fails":
        return finding.message.split(" failed")[0] in cause.message
    if rule == "repeated-bundle":
        return finding.location is not None and f'"{finding.location.layer}"' in cause.message
    return rule != "shadowed-package" or any(place == finding.location for place, _ in cause.related)


def _absorb(cause: Finding, effect: Finding) -> Finding:
    related = (Related(effect.location or Location(None, None), effect.message), *effect.related[:3])
    severity = min(cause.severity, effect.severity, key=_RANK.__getitem__)
    return replace(
        cause, severity=severity, related=(*cause.related, *related) if len(cause.related) < 40 else cause.related
    )


def check_rule_names(names: Collection[str]) -> None:
    for name in names:
        if name not in RULES:
            raise refusal(
                "bad-option",
                f'there is no rule "{name}"',
                did_you_mean(name, RULES) or "the name of a rule is in the brackets of its finding",
            )


def is_accepted(finding: Finding, lines: Sequence[str]) -> bool:
    """Whether `# dshconf: ignore[rule]` stands on or above the finding's line, or those of the entries that hold it."""
    number = finding.location.line if finding.location else None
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
        if listening and (found := _IGNORE.search(line)) and finding.rule in re.split(r"[\s,]+", found[1]):
            return True
    return False
