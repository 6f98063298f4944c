"""`upgrade`: what another dsh version would break or change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dshconf.base import rules
from dshconf.base.findings import Finding, advice
from dshconf.base.messages import msg
from dshconf.base.remedies import Command, Option
from dshconf.base.results import INLINE, NOT_IN_JSON, Key, result
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount
from dshconf.operations.check import judge
from dshconf.operations.diff import Compared, compare_profiles
from dshconf.operations.mounting import mount_of
from dshconf.operations.session import Session, operation
from dshconf.review.audit.run import audit
from dshconf.review.comparison.upgrade import Side, needs_migration, upgrade_findings
from dshconf.runtime.semver import order
from dshconf.syntax.limits import BOOT_SECONDS


@result(
    profile=NOT_IN_JSON,
    old_version=Key("from", is_masked=False),
    new_version=Key("to", is_masked=False),
    comparison=INLINE,
    starts_on_neither=NOT_IN_JSON,
)
class Upgrade(NamedTuple):
    """What a move between two versions does to a profile."""

    profile: str
    old_version: str
    new_version: str
    findings: Sequence[Finding]
    comparison: Compared
    starts_on_neither: bool


@operation
def upgrade(session: Session, profile: str, live: bool = False, timeout: float = BOOT_SECONDS) -> Upgrade:
    """Compare a profile on its runtime with the same one on `Options.upgrade_to`."""
    session.require_home(profile)
    before = session.inspect(profile)
    target = session.named_runtime(session.options.upgrade_to or "", "--to")
    after = session.inspect(profile, runtime=target)
    old, new = (_side(side, mount_of(session, side, live, timeout, remember=False)) for side in (before, after))
    findings = [finding for finding in upgrade_findings(old, new) if finding.rule is not rules.NOT_JUDGED]
    # Such a row is open on the new dsh, whatever the old one showed.
    findings += [stop.finding("note") for stop in new.mount.not_judged]
    session.note(*before.boot_errors)
    session.note(*before.stack.runtime_notices, *after.stack.runtime_notices)
    if needs_migration(findings) and (order(old.version) or ()) < (order(new.version) or ()):
        exact = (Option("from", session.options.runtime),) if session.options.runtime else ()
        command = Command("migrate", options=(*exact, Option("dry-run")))
        hint = msg("to see how the home can be brought up to the new dsh, run: {command}", command=command)
        session.note(advice("migration", hint))
    stuck = bool(before.boot_errors and after.boot_errors)
    return Upgrade(
        profile, old.version, new.version, findings, compare_profiles(before, after, (old.mount, new.mount)), stuck
    )


def _side(inspection: Inspection, mount: Mount) -> Side:
    return Side(inspection.composition, mount, judge(inspection, mount).findings, audit(mount).risks)
