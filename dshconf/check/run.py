"""Run every rule, and make one list in which one cause gives one finding."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

from dshconf.analysis.mounting.model import Mount
from dshconf.check.context import CheckContext
from dshconf.check.rules import MODULES, RULES
from dshconf.findings import RANK, Finding, Location, Related
from dshconf.inspection import Inspection
from dshconf.syntax.document import split_lines

_IGNORE = re.compile(r"#\s*dshconf:\s*ignore\[([^\]]*)\]")


def check(inspection: Inspection, mount: Mount | None = None) -> list[Finding]:
    """Return the findings that no comment accepts, by default those of the worked-out mount."""
    return [finding for finding in review(inspection, mount) if not accepts(inspection, finding)]


def accepts(inspection: Inspection, finding: Finding) -> bool:
    """Tell whether a comment in the file accepts the finding."""
    text = inspection.stack.texts.seen.get((finding.location and finding.location.file) or "", "")
    return "dshconf:" in text and is_accepted(finding, split_lines(text))


def review(inspection: Inspection, mount: Mount | None = None) -> list[Finding]:
    """Return every finding, accepted or not: the worst first, then in the order of the layers."""
    context = CheckContext(inspection, mount or inspection.mount)
    found = chain(context.load_problems, *(module.check(context) for module in MODULES if hasattr(module, "check")))
    findings = [finding for finding in dict.fromkeys(found) if finding.rule in RULES]
    files = [
        str(context.stack.profile.manifest_file),
        *(file for layer in context.stack.layers for file in layer.files),
    ]
    order: dict[str | None, int] = {file: number for number, file in reversed(list(enumerate(files)))}

    def rank(finding: Finding) -> tuple[int, int, int]:
        place = finding.location or Location(None, None)
        return RANK[finding.severity], order.get(place.file, 0), place.line or 0

    return sorted(_fold(findings), key=rank)


def _fold(findings: list[Finding]) -> list[Finding]:
    """Put each finding that follows from another one among the related places of that one."""
    kept: list[Finding] = []
    near: dict[tuple[Location | None, str | None], list[int]] = defaultdict(list)  # by line and row
    sweeping: dict[Callable[[Finding, Finding], bool], int] = {}  # the first finding of each rule that explains others
    turn = {name: (rule.consequence, not rule.explains, n) for n, (name, rule) in enumerate(RULES.items())}
    for finding in sorted(findings, key=lambda finding: turn[finding.rule]):
        rule, neighbours = RULES[finding.rule], near[finding.location, finding.row]
        causes = [n for n in neighbours[:20] if rule.consequence and kept[n].rule != rule.id]
        causes += [n for explains, n in sweeping.items() if explains(kept[n], finding)]
        if causes:
            kept[causes[0]] = _absorb(kept[causes[0]], finding)
            continue
        if finding.row and finding.severity != "note":
            neighbours.append(len(kept))
        if rule.explains:
            sweeping.setdefault(rule.explains, len(kept))
        kept.append(finding)
    return kept


def _absorb(cause: Finding, effect: Finding) -> Finding:
    related = (Related(effect.location or Location(None, None), effect.message), *effect.related[:3])
    severity = min(cause.severity, effect.severity, key=RANK.__getitem__)
    return replace(
        cause, severity=severity, related=(*cause.related, *related) if len(cause.related) < 40 else cause.related
    )


def is_accepted(finding: Finding, lines: Sequence[str]) -> bool:
    """Tell whether `# dshconf: ignore[rule]` is on or above the finding's line, or that of an entry that holds it."""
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
