"""The findings of `check`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dshconf.findings import Finding, counted
from dshconf.report.findings import STYLES, finding_json
from dshconf.report.folding import folded_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span
from dshconf.report.unverified import unverified_json, unverified_text
from dshconf.syntax.values import Mapping

if TYPE_CHECKING:
    from dshconf.operations.check import Checked


def tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(counted(counts[severity], severity) for severity in STYLES if counts[severity]) or "no findings"


def check_text(checked: Checked, show: Presenter) -> list[Line]:
    profile, findings, ignored = checked.profile, checked.findings, checked.ignored
    summary: Line = [Span(f"{profile}: {tally(findings)}", "bold"), f" ({ignored} ignored)" if ignored else ""]
    closing = unverified_text(checked.unverified, show, live=checked.live)
    if not findings:
        return [summary, *closing]
    return [summary, [], *folded_text(findings, show), *([[], *closing] if closing else [])]


def check_json(checked: Checked, show: Presenter) -> Mapping:
    findings = [finding_json(finding, show) for finding in checked.findings]
    return {
        "findings": findings,
        "ignored": checked.ignored,
        "partial": checked.is_partial,
        "unverified": unverified_json(checked.unverified, show),
    }
