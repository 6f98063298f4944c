"""`doctor`: examine the profiles of a home, find remedies that trials prove, and write them."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from dshconf.base import rules
from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import EMPTY, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command
from dshconf.boot.homes.opt_outs import unstartable
from dshconf.check.verdict import Works
from dshconf.editing.plan import Plan
from dshconf.editing.store.history import Record
from dshconf.fs.copying import MODULES
from dshconf.home.pending import NOTHING_PENDING
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.operations.check import judge, with_fixes
from dshconf.operations.companion import offer_companion
from dshconf.operations.logs import explain_log, newest_log
from dshconf.operations.mounting import mount_of
from dshconf.operations.profile_in_use import existing
from dshconf.operations.remedy_plans import planner_of
from dshconf.operations.session import Profile, Session, operation
from dshconf.rescue.bisect.trials import Watch
from dshconf.rescue.doctor.examination import Examination, Standing
from dshconf.rescue.doctor.home_search import Treated, plan_of, remembering, treat_home
from dshconf.rescue.doctor.search import Search
from dshconf.rescue.logs.reader import LogReading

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
        from dshconf.operations.last_good import store_of
        from dshconf.rescue.checkpoints.store import LAST_GOOD

        dead = (each.after for each in self.profiles if each.after.standing is not Standing.USABLE)
        return [each.name for each in dead if LAST_GOOD in store_of(each.inspection.stack.selection).names()]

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


@operation
def read_log(session: Session, source: str) -> LogReading:
    return explain_log(session, source)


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
        return self._with_log(_as_plain_dsh(seen))

    def _with_log(self, seen: Examination) -> Examination:
        """Let the log of a failed start stand in for a trial. Beside a trial that passed, it is only a note."""
        if seen.name not in self._logged:
            self._logged[seen.name] = _failed_start(self.session, seen.inspection)
        logged = [finding for finding in self._logged[seen.name] if _may_still_hold(finding, seen)]
        if not logged or seen.standing is Standing.DEAD:
            return seen
        if seen.mount.boot:
            if seen.inspection.stack.selection.pending != NOTHING_PENDING or not seen.works:
                return seen
            message = msg("dsh's own last start failed, going by its log: {cause}", cause=logged[0].message)
            return replace(
                seen, notices=(notice("last-log", message, logged[0].hint, logged[0].location), *seen.notices)
            )
        summary = msg("dsh did not start the last time, going by its log")
        verdict = seen.verdict._replace(starts="no", turn="no", summary=summary)
        unknown = [finding for finding in logged if not any(_is_alike(finding, fault) for fault in seen.faults)]
        return replace(seen, findings=[*unknown, *seen.findings], verdict=verdict)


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


def _failed_start(session: Session, inspection: Inspection) -> list[Finding]:
    """Return the causes in the profile's newest log, unless dsh was started or its files were changed since."""
    stack = inspection.stack
    if (newest := newest_log(session, stack.profile.name)) is None:
        return []
    log, written = newest
    folder = stack.profile.directory
    files = [stack.profile.manifest_file, folder / "cordis.yml", folder / MODULES]
    files += [Path(layer.name) for layer in stack.layers if layer.is_users]
    try:
        if any(file.stat().st_mtime > written for file in files if file.exists()):
            return []
        reading = explain_log(replace(session), str(log))
    except (OSError, DshconfError):
        return []
    causes = [each for each in reading.findings if each.severity == "error" and reading.did_start is False]
    return [replace(cause, hint=EMPTY) if _leads_back_here(cause) else cause for cause in causes]


def _leads_back_here(logged: Finding) -> bool:
    commands = [value.name for value in logged.hint.values() if isinstance(value, Command)]
    return commands == ["doctor"]


def _may_still_hold(logged: Finding, seen: Examination) -> bool:
    """Tell whether what a log blames is still there. A fault of a file is judged by the file itself."""
    if logged.row:
        mounted = seen.row_of(logged)
        return mounted is not None and mounted.state != "off"
    if logged.package:
        return any(layer.name == logged.package for layer in seen.inspection.stack.layers)
    return seen.inspection.stack.selection.pending == NOTHING_PENDING


def _is_alike(logged: Finding, found: Finding) -> bool:
    return bool(logged.row and logged.row == found.row) or bool(logged.package and logged.package == found.package)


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
    if is_plain(selection) and is_as_tried and tried.mount.observation:
        with contextlib.suppress(DshconfError):
            record_trial(session, selection, capture(written), tried.mount.observation, is_accepted=is_accepted)
