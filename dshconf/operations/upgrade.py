"""`upgrade`: what another dsh version would break or change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dshconf.analysis import upgrade as analysis
from dshconf.analysis.audit.run import audit
from dshconf.findings import Finding
from dshconf.inspection import Inspection
from dshconf.installation.runtime.discovery import find_runtime
from dshconf.operations.check import judge
from dshconf.operations.diff import Comparison, compare_profiles
from dshconf.operations.mounting import mount_notices
from dshconf.operations.session import Session, operation


class Upgrade(NamedTuple):
    """What a move between two versions does to a profile."""

    profile: str
    old_version: str
    new_version: str
    findings: Sequence[Finding]
    comparison: Comparison
    starts_on_neither: bool


@operation
def upgrade(session: Session, profile: str) -> Upgrade:
    """Compare a profile on its runtime with the same one on `Options.upgrade_to`."""
    before = session.inspect(profile)
    target = find_runtime(session.options.upgrade_to or " ", session.machine, source="--to")
    after = session.inspect(profile, runtime=target)
    old, new = _side(before), _side(after)
    findings = analysis.upgrade(old, new)
    session.note(*before.boot_errors)
    for side in (before, after):
        session.note(*side.stack.runtime_notices, *mount_notices(side))
    stuck = bool(before.boot_errors and after.boot_errors)
    return Upgrade(profile, old.version, new.version, findings, compare_profiles(before, after), stuck)


def _side(inspection: Inspection) -> analysis.Side:
    risks = audit(inspection.mount).risks
    return analysis.Side(inspection.composition, inspection.mount, judge(inspection).findings, risks)
