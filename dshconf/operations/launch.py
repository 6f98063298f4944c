"""`launch`, in two steps: a plan that can be shown, and then the boot."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from dshconf.base import rules
from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import cause_of, notice
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.boot.homes.shadow import clear_stale_shadows
from dshconf.boot.process.foreground import run_foreground
from dshconf.inspection import Inspection
from dshconf.operations.failed_launch import after_failure, assumed_errors, ways_out, with_doctor
from dshconf.operations.last_good import StartRecorder, is_plain, not_recorded, since_last_good
from dshconf.operations.session import Session, operation
from dshconf.rescue.launch.exit_status import boots, failed_by_itself, was_stopped
from dshconf.rescue.launch.plan import LaunchPlan, check_arguments, check_launchable
from dshconf.syntax.limits import BOOT_SECONDS

if TYPE_CHECKING:
    from dshconf.operations.bisect import WatchTrials
    from dshconf.rescue.bisect.trials import TrialProgress


class Mode(NamedTuple):
    """How to launch. Each field is the option of its name."""

    salvage: bool
    recover: bool
    stock: bool
    isolated: bool
    timeout: float | None
    dry_run: bool
    at: str | None = None
    unrestricted: bool = False


@operation
def plan_launch(
    session: Session, profile: str, arguments: Sequence[str], mode: Mode, watching: WatchTrials
) -> LaunchPlan:
    """Decide what dsh is given. A salvage or a recovery may make trial boots for that, but not in a dry run."""
    if mode.salvage and mode.recover:
        message = msg("--salvage keeps the patches that work, and --recover none")
        raise refusal("bad-option", message, msg("choose one of them"))
    if mode.timeout and not mode.salvage:
        message = msg("--timeout is for the trial boots of --salvage")
        raise refusal("bad-option", message, msg("put dsh's own options after `--`"))
    if mode.at is not None:
        return _earlier_plan(session, profile, mode.at, arguments, mode)
    if not mode.dry_run:  # before anything can refuse, so that the data of a killed recovery comes home in any case
        clear_stale_shadows(session.machine, session.tell)
    user_layers = session.options.user_layers
    # dsh has no flag like --no-user-layer, so that takes a shadow home.
    recover = mode.recover or not (user_layers or mode.salvage or mode.isolated)
    if mode.stock and not recover:
        raise refusal("bad-option", msg("--stock is a kind of recovery"), msg("add --recover"))
    if mode.unrestricted and not (recover or mode.salvage or mode.isolated):
        message = msg("--unrestricted is for a boot that leaves something out")
        raise refusal("bad-option", message, msg("add --recover, --salvage or --at"))
    # Layers that are left out are still read for their restrictions, unless an isolated boot is told not to open them.
    inspection = session.inspect(profile, user_layers=user_layers or not mode.isolated, thorough=mode.salvage)
    check_launchable(inspection.stack)
    session.secrets.learn(list(arguments))
    words = check_arguments(arguments)
    if mode.salvage:
        plan = _salvage_plan(session, inspection, words, mode, watching)
    elif mode.isolated:
        plan = _isolated_plan(inspection, words, mode, recover=recover)
    elif recover:
        plan = _recovery_plan(session, inspection, words, mode, watching)
    else:
        plan = _plain_plan(inspection, words)
    session.note(*plan.notices, *(file.misread for file in inspection.environment.files if file.misread))
    return replace(plan, is_recovery=recover)


@operation
def launch(session: Session, plan: LaunchPlan, consent: Callable[[], bool]) -> int:
    """Run dsh and return its status. `consent` is asked first if the plan widens what the user allowed."""
    if plan.carried.widenings and not consent():
        hint = msg("restate those lines in a file and give it with --patch")
        raise refusal("needs-consent", msg("dsh was not started"), hint)
    is_plain_boot = type(plan) is LaunchPlan and not plan.shadow and boots(plan.arguments)
    recorder = _recorder(session, plan) if is_plain_boot else None
    given, status = recorder.signal.added_to(plan) if recorder else plan, None
    try:
        with plan.prepared(session.tell) as home:
            began, on_start = time.time(), recorder.start if recorder else lambda: None
            status = run_foreground(given.command(home), given.environment(home), on_start)
    finally:
        if recorder:
            recorder.finish(status, was_stopped=status is not None and was_stopped(status))
    if failed_by_itself(status, plan.arguments):
        findings = after_failure(plan, status, began, home)
        if is_plain_boot:
            findings += since_last_good(Inspection(plan.stack), plan.arguments)
        session.note(*with_doctor(plan.stack, findings))
    return status


def _recorder(session: Session, plan: LaunchPlan) -> StartRecorder | None:
    try:
        return StartRecorder(session, Inspection(plan.stack)) if is_plain(plan.stack.selection) else None
    except OSError as error:
        session.note(not_recorded(error))
        return None


def _earlier_plan(session: Session, profile: str, word: str, arguments: Sequence[str], mode: Mode) -> LaunchPlan:
    from dshconf.operations.checkpoints import open_checkpoint
    from dshconf.rescue.launch.checkpoint_plan import plan_earlier_state

    if mode.salvage or mode.recover or mode.stock or mode.isolated:
        raise refusal("bad-option", msg("--at boots a checkpoint as it was"), msg("leave out the other way to launch"))
    checkpoint, today = open_checkpoint(session, profile, word)
    check_launchable(today.stack)
    session.secrets.learn(list(arguments))
    plan = plan_earlier_state(today, checkpoint.state, word, arguments, unrestricted=mode.unrestricted)
    session.note(*plan.notices)
    return plan


def _plain_plan(inspection: Inspection, arguments: tuple[str, ...]) -> LaunchPlan:
    stack = inspection.stack
    problems = [*inspection.environment.problems, *stack.fatal]
    # dsh may well accept a file that is past our own size limit, or that only an assumed rule refuses. It gets to try.
    unchecked = [
        problem for problem in problems if problem.rule is rules.BEYOND_DSHCONF or problem in assumed_errors(inspection)
    ]
    if fatal := [problem for problem in problems if problem not in unchecked]:
        findings = [*fatal, *since_last_good(inspection, arguments), *ways_out(stack, fatal, arguments)]
        raise DshconfError(*with_doctor(stack, findings))
    notices = []
    for problem in unchecked:
        if problem.rule is rules.BEYOND_DSHCONF:
            message = msg("not checked: {problem}", problem=problem.message)
        else:
            message = msg("not confirmed, so dsh gets to try: {cause}", cause=cause_of(problem))
        notices.append(notice(problem.rule_id, message, location=problem.location))
    return LaunchPlan(stack, stack.selection.overlays, arguments, notices=tuple(notices))


def _isolated_plan(full: Inspection, arguments: tuple[str, ...], mode: Mode, *, recover: bool) -> LaunchPlan:
    from dshconf.rescue.launch.isolated_plan import plan_isolated

    try:
        return plan_isolated(full, arguments, recover=recover, stock=mode.stock, unrestricted=mode.unrestricted)
    except DshconfError as error:
        ways = [] if recover else ways_out(full.stack, error.findings, arguments, "isolated")
        raise DshconfError(*error.findings, *ways) from None


def _recovery_plan(
    session: Session, full: Inspection, arguments: tuple[str, ...], mode: Mode, watching: WatchTrials
) -> LaunchPlan:
    from dshconf.rescue.launch.recovery import plan_recovery

    def trial(part: Inspection) -> frozenset[Hashable]:
        from dshconf.operations.bisect import read_parts
        from dshconf.rescue.bisect.trials import Goal, Trials

        with watching() as watch:
            trials = Trials(read_parts(session, full, mend_bundles=False), Goal(), watch, steps)
            return trials.of_state(msg("the recovery, with your configs of plugins"), part).symptoms

    steps: list[TrialProgress] = []
    tries = None if mode.dry_run else trial
    return plan_recovery(full, arguments, stock=mode.stock, unrestricted=mode.unrestricted, trial=tries)


def _salvage_plan(
    session: Session, full: Inspection, arguments: tuple[str, ...], mode: Mode, watching: WatchTrials
) -> LaunchPlan:
    from dshconf.operations.bisect import read_parts
    from dshconf.rescue.bisect.trials import Goal, Trials
    from dshconf.rescue.launch.isolated_plan import plan_isolated_salvage
    from dshconf.rescue.launch.salvage import plan_salvage, salvage
    from dshconf.review.comparison.allowance import Allowance

    with_users = session.options.user_layers and not mode.isolated
    wanted = full if with_users else session.inspect(full.stack.profile.name, user_layers=False, thorough=True)
    parts, goal = read_parts(session, wanted, mend_bundles=True), Goal(timeout=mode.timeout or BOOT_SECONDS)
    if not mode.unrestricted:
        parts = replace(parts, keeps_off=Allowance(full))
    with watching() as watch:
        saved = salvage(parts, None if mode.dry_run else Trials(parts, goal, watch))
    return (plan_isolated_salvage if mode.isolated else plan_salvage)(
        full, saved, arguments, unrestricted=mode.unrestricted
    )
