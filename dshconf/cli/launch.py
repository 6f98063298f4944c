"""`dshconf launch`."""

import sys
from typing import Annotated

import typer

from dshconf.cli.options import FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.errors import DshconfError, refusal
from dshconf.findings import Finding, notice
from dshconf.inspection import Inspection
from dshconf.report.launch import plan_json, plan_text, widenings_text
from dshconf.running.foreground import exit_like, run_foreground
from dshconf.running.plan import LaunchPlan, check_arguments


@with_run(without=("platform",))
def command(
    run: Run,
    profile: ProfileArgument,
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- APP ARGS]", help="For dsh's app.")] = None,
    recover: Annotated[bool, typer.Option("--recover", help="Boot the bundles alone, without your patches.")] = False,
    stock: Annotated[bool, typer.Option("--stock", help="With --recover: only the shipped bundles.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Go on even if a protection of yours is left out.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and the command, and stop.")] = False,
    format: FormatOption = "text",
) -> None:
    """Start the real dsh. With --recover, start it past broken patches, and change none of your files."""
    recover = recover or run.no_user_layer  # dsh has no such flag, so it takes a shadow home
    if stock and not recover:
        raise refusal("bad-option", "--stock is a kind of recovery", "add --recover")
    inspection = run.inspect(profile, user_layers=True)
    run.show.secrets.learn(arguments or [])
    if recover:
        from dshconf.running.recovery import plan_recovery

        plan = plan_recovery(inspection, arguments or (), stock=stock)
    else:
        plan = _plain_plan(run, inspection, arguments or [])
    run.tell(*plan.notices, *(file.misread for file in inspection.environment.files if file.misread))
    if plan.widenings:
        run.print(widenings_text(plan, run.show), sys.stderr)
    if dry_run:
        return run.print_json(plan_json(plan, run.show)) if format == "json" else run.print(plan_text(plan, run.show))
    if plan.widenings and not yes:
        _ask()
    with plan.prepared(run.tell) as home:
        status = run_foreground(plan.command(home), plan.environment(home))
    exit_like(status)


def _plain_plan(run: Run, inspection: Inspection, arguments: list[str]) -> LaunchPlan:
    stack = inspection.stack
    problems = [*inspection.environment.problems, *stack.fatal]
    # dsh may well accept a file that is past our own size limit, so it gets to try.
    unchecked = [problem for problem in problems if problem.rule == "beyond-dshconf"]
    if fatal := [problem for problem in problems if problem not in unchecked]:
        raise DshconfError(*fatal, *_way_out(run, inspection, fatal, arguments))
    notices = [notice(p.rule, f"not checked: {p.message}", location=p.location) for p in unchecked]
    return LaunchPlan(stack, stack.selection.overlays, check_arguments(arguments), notices=tuple(notices))


def _way_out(run: Run, inspection: Inspection, fatal: list[Finding], arguments: list[str]) -> list[Finding]:
    stack = inspection.stack
    blamed = {problem.location.file for problem in fatal if problem.location}
    if str(stack.runtime.machine.cwd / ".env") in blamed:
        return []
    overlays = [str(file) for file in stack.selection.overlays if str(file) not in blamed]
    if all(problem.location and problem.location.file in map(str, stack.selection.overlays) for problem in fatal):
        words = run.suggest("launch", stack.profile.name, overlays=overlays, app=arguments)
        return [notice("recovery", f"to boot without that overlay, run: {words}")]
    words = run.suggest("launch", stack.profile.name, "--recover", overlays=overlays, app=arguments)
    return [notice("recovery", f"to boot without your own patches, and change no file, run: {words}")]


def _ask() -> None:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        hint = "add --yes to boot anyway, or restate those lines in a file and give it with --patch"
        raise refusal("needs-consent", "there is no terminal on which to ask", hint)
    print("Boot without them? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise refusal("needs-consent", "dsh was not started", "restate those lines in a file and give it with --patch")
