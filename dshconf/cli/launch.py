"""`dshconf launch`."""

import sys
import time
from typing import Annotated

import typer

from dshconf.cli.diagnosis import after_failure, ways_out
from dshconf.cli.options import FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.errors import DshconfError, refusal
from dshconf.findings import notice
from dshconf.inspection import Inspection
from dshconf.report.launch import lost_protections_text, plan_json, plan_text
from dshconf.running.launch.plan import LaunchPlan, check_arguments, check_launchable
from dshconf.running.process.foreground import exit_like, run_foreground


@with_run(without=("platform",))
def command(
    run: Run,
    profile: ProfileArgument,
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- APP ARGS]", help="For dsh's app.")] = None,
    salvage: Annotated[bool, typer.Option("--salvage", help="Leave out only what is broken.")] = False,
    recover: Annotated[bool, typer.Option("--recover", help="Boot the bundles alone, without your patches.")] = False,
    stock: Annotated[bool, typer.Option("--stock", help="With --recover: only the shipped bundles.")] = False,
    isolated: Annotated[
        bool, typer.Option("--isolated", help="In a temporary home, without your patches, data or environment.")
    ] = False,
    timeout: Annotated[
        float | None,
        typer.Option("--timeout", metavar="SECONDS", min=1, help="With --salvage: when to give up on a trial boot."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Go on even if a protection of yours is left out.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and the command, and stop.")] = False,
    format: FormatOption = "text",
) -> None:
    """Start the real dsh. With --salvage or --recover, start it past broken patches, and change none of your files."""
    if salvage and recover:
        raise refusal("bad-option", "--salvage keeps the patches that work, and --recover none", "choose one of them")
    if timeout and not salvage:
        raise refusal("bad-option", "--timeout is for the trial boots of --salvage", "put dsh's own options after `--`")
    # dsh has no flag like --no-user-layer, so that takes a shadow home.
    recover = recover or (run.no_user_layer and not (salvage or isolated))
    if stock and not recover:
        raise refusal("bad-option", "--stock is a kind of recovery", "add --recover")
    # Layers that are left out are still searched for protections, unless an isolated boot is told not to open them.
    inspection = run.inspect(profile, user_layers=not (isolated and run.no_user_layer), thorough=salvage)
    check_launchable(inspection.stack)
    run.show.secrets.learn(arguments or [])
    words = check_arguments(arguments or ())
    if salvage:
        from dshconf.cli.salvaging import salvage_plan

        plan = salvage_plan(run, inspection, words, isolated=isolated, timeout=timeout, dry_run=dry_run)
    elif isolated:
        plan = _isolated_plan(run, inspection, words, recover=recover, stock=stock)
    elif recover:
        from dshconf.running.launch.recovery import plan_recovery

        plan = plan_recovery(inspection, words, stock=stock)
    else:
        plan = _plain_plan(run, inspection, words)
    run.tell(*plan.notices, *(file.misread for file in inspection.environment.files if file.misread))
    if plan.lost_protections:
        run.print(lost_protections_text(plan, run.show), sys.stderr)
    if dry_run:
        return run.print_json(plan_json(plan, run.show)) if format == "json" else run.print(plan_text(plan, run.show))
    if plan.lost_protections and not yes:
        _ask()
    with plan.prepared(run.tell) as home:
        began = time.time()
        status = run_foreground(plan.command(home), plan.environment(home))
    if status:
        run.tell(*after_failure(plan, status, began, home))
    exit_like(status)


def _plain_plan(run: Run, inspection: Inspection, arguments: tuple[str, ...]) -> LaunchPlan:
    stack = inspection.stack
    problems = [*inspection.environment.problems, *stack.fatal]
    # dsh may well accept a file that is past our own size limit, so it gets to try.
    unchecked = [problem for problem in problems if problem.rule == "beyond-dshconf"]
    if fatal := [problem for problem in problems if problem not in unchecked]:
        raise DshconfError(*fatal, *ways_out(stack, fatal, arguments))
    notices = [notice(p.rule, f"not checked: {p.message}", location=p.location) for p in unchecked]
    return LaunchPlan(stack, stack.selection.overlays, arguments, notices=tuple(notices))


def _isolated_plan(run: Run, full: Inspection, arguments: tuple[str, ...], *, recover: bool, stock: bool) -> LaunchPlan:
    from dshconf.running.launch.isolated import plan_isolated

    try:
        return plan_isolated(full, arguments, recover=recover, stock=stock)
    except DshconfError as error:
        ways = [] if recover else ways_out(full.stack, error.findings, arguments, "isolated")
        raise DshconfError(*error.findings, *ways) from None


def _ask() -> None:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        hint = "add --yes to boot anyway, or restate those lines in a file and give it with --patch"
        raise refusal("needs-consent", "there is no terminal on which to ask", hint)
    print("Boot without them? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise refusal("needs-consent", "dsh was not started", "restate those lines in a file and give it with --patch")
