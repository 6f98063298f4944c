"""`doctor`: examine the profiles of a home, find remedies that trials prove, and write them."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from dshconf.base import rules
from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command, Option
from dshconf.boot.homes.opt_outs import unstartable
from dshconf.check.verdict import Works
from dshconf.editing.plan import Plan
from dshconf.editing.store.history import Record
from dshconf.home.pending import NOTHING_PENDING
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.operations.check import judge, with_fixes
from dshconf.operations.companion import offer_companion
from dshconf.operations.doctor_logs import failed_start, with_log
from dshconf.operations.mounting import mount_of
from dshconf.operations.profile_in_use import existing
from dshconf.operations.remedy_plans import planner_of
from dshconf.operations.session import Profile, Session, operation
from dshconf.rescue.bisect.trials import Watch
from dshconf.rescue.doctor.examination import Examination, Standing
from dshconf.rescue.doctor.home_search import Treated, plan_of, remembering, treat_home
from dshconf.rescue.doctor.search import Search

_FIRST_PROFILE = "web"  # of a home in which dsh has not made any


class Examined(NamedTuple):
    """What `doctor` found, and the plan that would mend it. With a `record`, the plan has been written."""

    profiles: list[Treated]
    plan: Plan | None
    record: Record | None = None

    @property
    def final(self) -> list[Examination]:
        """The profiles as their files now are."""
        return [each.after if self.record else each.before for each in self.profiles]

    @property
    def works(self) -> Works:
        return works(self.final)

    @property
    def offer(self) -> tuple[str, Finding] | None:
        """The note that offers the companion bundle, for the first profile that works and lacks it."""
        offers = ((each.name, offer_companion(each.inspection)) for each in self.final if each.works)
        return next(((name, note) for name, note in offers if note), None)

    @property
    def ways_back(self) -> list[str]:
        """The profiles that no remedy gets to work, and that have a last good state."""
        dead = (each.after for each in self.profiles if each.after.standing is not Standing.USABLE)
        return [each.name for each in dead if _last_good_of(each.inspection.stack.selection)]

    @property
    def has_faults(self) -> bool:
        return self.works == "no" or any(examination.faults for examination in self.final)


def works(examinations: Sequence[Examination]) -> Works:
    if any(each.standing is not Standing.USABLE for each in examinations):
        return "no"
    return "yes" if all(each.works for each in examinations) else "unknown"


@operation
def diagnose(
    session: Session, profile: Profile | None, *, boots: bool, timeout: float, watch: Watch = lambda _: None
) -> Examined:
    """Examine one profile, or without one each that the home has. It writes nothing."""
    profiles: Sequence[Profile] = [profile] if profile else existing(session) or [_FIRST_PROFILE]
    session.require_home(profiles[0])
    selections = [replace(session.selection(each), thorough=True) for each in profiles]
    afresh = _Examiner(session, boots, timeout).examine
    examine = remembering(afresh)

    def bystanders() -> list[Selection]:
        names = [name for name in existing(session) if name not in (each.profile for each in selections)]
        return [replace(session.selection(name), overlays=(), thorough=True) for name in names]

    search_of = partial(
        Search, examine=examine, examine_afresh=afresh, planner_of=planner_of, timeout=timeout, watch=watch
    )
    treated = treat_home(selections, bystanders, examine, search_of)
    for each in reversed(treated):  # excerpts come from the files that were registered last
        session.register(each.before.inspection)
    return Examined(treated, plan_of(treated))


@dataclass(eq=False)
class _Examiner:
    session: Session
    boots: bool
    timeout: float
    _refusals: dict[str, Finding] = field(default_factory=dict)  # why a profile cannot be tried
    _booted: set[str] = field(default_factory=set)  # a profile whose files stop dsh is first tried after a remedy
    _logged: dict[str, list[Finding]] = field(default_factory=dict)

    def examine(self, selection: Selection, live: bool) -> Examination:
        name, inspection = selection.profile, self.session.register(Inspection.load(selection))
        # Its notices belong to this one state, which may be thrown away.
        quiet = replace(self.session, on_notices=None)
        quiet.secrets = self.session.secrets
        mount = None
        if live and self.boots and name not in self._refusals:
            try:
                mount = mount_of(quiet, inspection, True, self.timeout, remember=False, page=True)
            except DshconfError as error:
                if name in self._booted:
                    raise
                self._refusals[name] = replace(error.findings[0], severity="note")
        if mount and mount.boot:
            self._booted.add(name)
        checked = judge(inspection, mount or mount_of(quiet, inspection))
        notices = [
            *inspection.stack.runtime_notices,
            *(each for each in quiet.waiting if each.rule is not rules.PROGRESS),
        ]
        if name in self._refusals:
            notices.append(self._refusals[name])
        if mount and mount.boot and mount.boot.met_a_taken_port:
            message = msg("the trial met a port that is in use, and no plugin is switched off for that")
            hint = msg("if dsh is running, stop it and run this again; if not, give the plugin another port")
            notices.insert(0, notice("untested", message, hint))
        findings = with_fixes(inspection, checked.findings)
        seen = Examination(inspection, mount or inspection.mount, findings, checked.verdict, tuple(notices))
        if name not in self._logged:
            self._logged[name] = failed_start(self.session, inspection)
        return with_log(_as_plain_dsh(seen), self._logged[name])


def _as_plain_dsh(seen: Examination) -> Examination:
    """A trial goes round the rows that a wheel cannot start, and plain dsh stops on them."""
    inputs, runtime = seen.mount.inputs, seen.inspection.stack.runtime
    stuck = unstartable(runtime, seen.inspection.rows)
    findings = []
    for row in (m.row for m in seen.inspection.mount.scopes[None] if m.row.id in stuck and m.is_broken):
        message = msg('the wheel of dsh {version} cannot start row "{row}"', version=runtime.version, row=row.label)
        hint = msg("switch it off with {command}", command=inputs.command("disable", row))
        findings.append(Finding(rules.WHEEL_WORKAROUND.id, "error", message, hint, row=row.label))
    if not findings:
        return seen
    summary = msg("dsh will not start, through a fault of this wheel")
    return replace(
        seen,
        findings=[*findings, *seen.findings],
        verdict=seen.verdict._replace(starts="no", turn="no", summary=summary),
        notices=tuple(each for each in seen.notices if each.rule is not rules.WHEEL_WORKAROUND),
    )


@operation
def apply(session: Session, diagnosis: Examined) -> Examined:
    """Write exactly the plan that was tried, and keep each state that works as the last good one."""
    from dshconf.editing.store.transaction import changed_meanwhile, commit

    for each in diagnosis.profiles if diagnosis.plan else ():
        if file := each.before.changed_file():
            raise changed_meanwhile(file, msg("run this command again"))
    record = commit(diagnosis.plan, tell=session.tell) if diagnosis.plan else None
    for each in diagnosis.profiles:
        if each.after.works:
            _keep_as_last_good(session, each.after, is_accepted=each.after is not each.before)
    return diagnosis._replace(record=record)


def _keep_as_last_good(session: Session, tried: Examination, *, is_accepted: bool) -> None:
    """The user accepts a mended profile, with the faults that are left, by agreeing to its plan."""
    from dshconf.operations.last_good import is_plain, record_trial
    from dshconf.rescue.checkpoints.capture import capture

    selection = replace(tried.inspection.stack.selection, pending=NOTHING_PENDING)
    written, judged = Inspection.load(selection), tried.inspection.stack.texts.seen
    is_as_tried = all(judged.get(file, text) == text for file, text in written.stack.texts.seen.items())
    if not (is_plain(selection) and is_as_tried and tried.mount.observation):
        return
    earlier = _last_good_of(selection)
    with contextlib.suppress(DshconfError):
        record_trial(session, selection, capture(written), tried.mount.observation, is_accepted=is_accepted)
    if tried.faults and earlier and earlier != _last_good_of(selection):  # it may be the way back from those faults
        message = msg(
            'last-good of "{profile}" has moved to this state, which has a fault left', profile=selection.profile
        )
        diff = Command("diff", options=(Option("since", earlier),), profile=selection.profile)
        hint = msg("`{command}` compares it with the earlier one", command=diff)
        session.note(notice("since-last-good", message, hint))


def _last_good_of(selection: Selection) -> str | None:
    """Return the id of the last good state, if there is one."""
    from dshconf.operations.last_good import store_of
    from dshconf.rescue.checkpoints.store import LAST_GOOD

    named = store_of(selection).names().get(LAST_GOOD)
    return named[0] if named else None
