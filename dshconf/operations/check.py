"""`check` and `check --fix`."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, passes
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import INLINE, result
from dshconf.check.accepted import accepts, check_ignored, is_ignored
from dshconf.check.run import review
from dshconf.check.verdict import ProfileVerdict, verdict_of
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount
from dshconf.mount.unverified import Unverified, unverified
from dshconf.operations.mounting import last_boot_hints, mount_of
from dshconf.operations.session import Profile, Session, operation

if TYPE_CHECKING:
    from dshconf.editing.consent import Agrees
    from dshconf.editing.plan import Plan
    from dshconf.home.stack import Selection
    from dshconf.operations.edit import Written


class Checked(NamedTuple):
    """What is wrong with a profile. `ignored` counts the findings that the user accepts."""

    profile: str
    findings: list[Finding]
    ignored: int
    is_partial: bool
    unverified: list[Unverified]
    live: bool
    verdict: ProfileVerdict


@result(checked=INLINE)
class Fixed(NamedTuple):
    """What `check --fix` wrote, and what is wrong after that."""

    checked: Checked
    fix: Written


def judge(inspection: Inspection, mount: Mount | None = None, ignore: Collection[str] = ()) -> Checked:
    """Run the rules, and leave out what a comment or `ignore` accepts. Every verdict on a profile comes from here."""
    mount = mount or inspection.mount
    every, stack = review(inspection, mount, partial(_pack, inspection)), inspection.stack
    findings = [finding for finding in every if not (is_ignored(finding, ignore) or accepts(inspection, finding))]
    ignored = len(every) - len(findings)
    is_live, verdict = bool(mount.boot or mount.not_judged), verdict_of(mount, every)
    return Checked(stack.profile.name, findings, ignored, stack.is_partial, unverified(mount), is_live, verdict)


def _pack(inspection: Inspection, folder: Path, files: list[str]) -> set[str]:
    from dshconf.boot.pnpm import packed_files

    return packed_files(inspection.stack, folder, files)


@operation
def check(session: Session, profile: Profile, live: bool, timeout: float, ignore: Collection[str] = ()) -> Checked:
    """Find what is wrong with a profile. A finding that can be fixed names the command that does it."""
    session.require_home(profile)
    inspection = session.inspect(profile, thorough=True)
    check_ignored(inspection, ignore)
    session.note(*inspection.stack.runtime_notices)  # its other warnings are findings here
    if live:
        checked = _check_live(session, inspection, timeout, ignore)
    else:
        checked = judge(inspection, mount_of(session, inspection), ignore)
        session.note(*last_boot_hints(inspection.mount, with_running=False))
    return checked._replace(findings=with_fixes(inspection, checked.findings))


def _check_live(session: Session, inspection: Inspection, timeout: float, ignore: Collection[str]) -> Checked:
    """Judge a boot. If all passes, with a turn, its state becomes the last good one."""
    from dshconf.mount.tools import choose_preset
    from dshconf.operations.last_good import is_plain, record_trial
    from dshconf.operations.verify import disagreement
    from dshconf.rescue.checkpoints.capture import capture

    selection, state = inspection.stack.selection, None
    with contextlib.suppress(DshconfError):
        state = capture(inspection) if is_plain(selection) else None
    mount = mount_of(session, inspection, True, timeout, page=True)
    checked = judge(inspection, mount, ignore)
    checked = checked._replace(findings=[*disagreement(session, inspection, timeout), *checked.findings])
    turn = mount.turn(choose_preset(mount, None))
    if state and turn and turn.outcome == "passed" and passes(checked.findings):
        assert mount.boot and mount.boot.observation
        record_trial(session, selection, state, mount.boot.observation)
    return checked


@operation
def fix(
    session: Session,
    profile: Profile,
    *,
    unsafe: bool = False,
    ignore: Collection[str] = (),
    agrees: Agrees | None = None,
    dry_run: bool = False,
) -> Written:
    """Apply the fixes that keep the user's evident meaning, and with `unsafe` also those that may change it.

    A fix that widens what the user's text allows is applied only if `agrees` says so.
    """
    from dshconf.check.fix_planner import plan_fixes
    from dshconf.operations.edit import write

    def plan(selection: Selection) -> Plan:
        register = cache(lambda: session.inspect(profile))

        def asks(question: Finding) -> bool:
            register()  # so that the question can quote its lines, masked
            return agrees is not None and agrees(question)

        return plan_fixes(selection, unsafe=unsafe, ignore=ignore, agrees=asks)

    if ignore:
        check_ignored(session.inspect(profile), ignore)
    return write(session, profile, plan, dry_run)


def with_fixes(inspection: Inspection, findings: list[Finding]) -> list[Finding]:
    """Give findings the fixes of their rules as remedies. `judge` does not, since each fix has to be tried."""
    if not findings:
        return findings
    from dshconf.check import fix_planner

    return fix_planner.with_fixes(inspection, findings)
