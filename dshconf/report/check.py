"""The findings of `check`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from dshconf.findings import Finding, counted
from dshconf.report.findings import STYLES, findings_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span


def tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(counted(counts[severity], severity) for severity in STYLES if counts[severity]) or "no findings"


def check_text(profile: str, findings: Sequence[Finding], ignored: int, show: Presenter) -> list[Line]:
    summary: Line = [Span(f"{profile}: {tally(findings)}", "bold"), f" ({ignored} ignored)" if ignored else ""]
    return [summary, [], *findings_text(findings, show)] if findings else [summary]
