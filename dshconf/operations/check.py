"""`check` and `check --fix`."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from dshconf.analysis.mounting.model import Mount
from dshconf.analysis.mounting.unverified import Unverified, unverified
from dshconf.check.accepted import accepts, check_ignored, is_ignored
from dshconf.check.run import review
from dshconf.findings import Finding, with_further_step
from dshconf.hints import CHECK_FIX, Command, Option, phrase
from dshconf.inspection import Inspection
from dshconf.operations.mounting import mount_of
from dshconf.operations.session import Profile, Session, operation

if TYPE_CHECKING:
    from dshconf.operations.edit import Written


class Checked(NamedTuple):
    """What is wrong with a profile. `ignored` counts the findings that the user accepts."""

    profile: str
    findings: list[Finding]
    ignored: int
    is_partial: bool
    unverified: list[Unverified]
    live: bool


def judge(inspection: Inspection, mount: Mount | None = None, ignore: Collection[str] = ()) -> Checked:
    """Run the rules, and leave out what a comment or `ignore` accepts. Every verdict on a profile comes from here."""
    mount = mount or inspection.mount
    every, stack = review(inspection, mount), inspection.stack
    findings = [finding for finding in every if not (is_ignored(finding, ignore) or accepts(inspection, finding))]
    ignored = len(every) - len(findings)
    return Checked(stack.profile.name, findings, ignored, stack.is_partial, unverified(mount), mount.boot is not None)


@operation
def check(session: Session, profile: Profile, live: bool, timeout: float, ignore: Collection[str] = ()) -> Checked:
    """Find what is wrong with a profile. A finding that can be fixed names the command that does it."""
    inspection = session.inspect(profile, thorough=True)
    check_ignored(inspection, ignore)
    session.note(*inspection.stack.runtime_notices)  # its other warnings are findings here
    checked = judge(inspection, mount_of(session, inspection, live, timeout, recall=True), ignore)
    if live:
        from dshconf.operations.verify import disagreement

        checked = checked._replace(findings=[*disagreement(session, inspection, timeout), *checked.findings])
    return checked._replace(findings=_with_fix_hints(inspection, checked.findings)) if checked.findings else checked


@operation
def fix(
    session: Session, profile: Profile, *, unsafe: bool = False, ignore: Collection[str] = (), dry_run: bool = False
) -> Written:
    """Apply the fixes that keep the user's evident meaning, and with `unsafe` also those that may change it."""
    from dshconf.check.fix_planner import plan_fixes
    from dshconf.operations.edit import write

    if ignore:
        check_ignored(session.inspect(profile), ignore)
    return write(session, profile, lambda selection: plan_fixes(selection, unsafe=unsafe, ignore=ignore), dry_run)


def _with_fix_hints(inspection: Inspection, findings: list[Finding]) -> list[Finding]:
    from dshconf.check.fix_planner import proposals

    offered = {}
    for finding, repair in proposals(inspection, findings):
        command = CHECK_FIX if repair.safe else Command("check", options=(Option("fix"), Option("unsafe-fixes")))
        offered[finding] = with_further_step(finding, phrase(command, f" {repair.what}"))
    return [offered.get(finding, finding) for finding in findings]
