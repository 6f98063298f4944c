"""The findings and risks that a change brings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from dshconf.base.findings import RANK, Finding

if TYPE_CHECKING:
    from dshconf.review.audit.model import Risk


def new_findings(old: Iterable[Finding], new: Iterable[Finding]) -> list[Finding]:
    """Return the findings that `old` lacks, or has as less severe. They are told apart by data, as lines move."""

    def same_fault(finding: Finding) -> Hashable:
        return finding.rule, finding.row, finding.key, finding.subject, finding.package

    known = Counter((same_fault(finding), finding.severity) for finding in old)
    found = []
    for finding in new:
        as_severe = [(same_fault(finding), each) for each in RANK if RANK[each] <= RANK[finding.severity]]
        match = next((each for each in reversed(as_severe) if known[each]), None)
        if match:
            known[match] -= 1
        else:
            found.append(finding)
    return found


def new_risks(old: Iterable[Risk], new: Iterable[Risk]) -> list[Risk]:
    known = {risk.identity for risk in old}
    return [risk for risk in new if risk.identity not in known]
