"""`dshconf launch`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from dshconf.cli.options import FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.errors import DshconfError, refusal
from dshconf.findings import Finding, Location, listing, notice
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
    if status == 1:
        run.tell(*_after_failure(run, inspection, plan, home))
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


def _after_failure(run: Run, inspection: Inspection, plan: LaunchPlan, home: Path) -> list[Finding]:
    """Name a line that keeps a required row from starting. That is a prediction, so dsh got to try first."""
    from dshconf.analysis.mounting.blockers import boot_blockers
    from dshconf.analysis.mounting.roots import Tracer

    notes = []
    if plan.shadow:
        overlays = (layer for layer in plan.stack.layers if layer.kind == "overlay")
        inspection = inspection.with_layers([*plan.shadow.bundles, *overlays])
        message = f"any file that dsh named in {home} is now in {plan.stack.selection.home}"
        notes.append(notice("shadow-removed", message))
    try:
        mount = inspection.mount
    except DshconfError:
        return notes
    if not plan.shadow and any(note.rule == "wheel-workaround" for note in inspection.mount_notices()):
        rows = listing(plan.stack.runtime.rules.wheel_workarounds)
        message = f"the wheel of dsh {plan.stack.runtime.version} cannot start {rows}"
        notes.append(notice("workaround", message, "disable that row in the profile's patch, as --recover does"))
    tracer = Tracer(mount)
    roots = {tracer.chain(row, stop).root: row for row, stop in boot_blockers(mount) if row}
    causes = [
        root.finding("error", f'; dsh does not start without "{row.label}"' if row.origin != root.location else "")
        for root, row in roots.items()
        if not mount.world.is_shipped(root.location)
    ]
    return [*causes, *_way_out(run, inspection, causes, plan.arguments), *notes] if causes else notes


def _way_out(run: Run, inspection: Inspection, fatal: list[Finding], arguments: Sequence[str]) -> list[Finding]:
    stack = inspection.stack
    places = [problem.location or Location(None, None) for problem in fatal]
    blamed = {place.file for place in places}
    if str(stack.runtime.machine.cwd / ".env") in blamed:
        return []
    given = [str(file) for file in stack.selection.overlays]
    usable = {layer.name for layer in stack.layers if layer.bundle and layer.status == "loaded"}
    if blamed.issubset(given):
        options, without = [], "that overlay"
    elif any(place.layer in usable for place in places):
        options, without = ["--recover", "--stock"], "third-party bundles or your own patches, and change no file"
    else:
        options, without = ["--recover"], "your own patches, and change no file"
    overlays = [file for file in given if file not in blamed]
    words = run.suggest("launch", stack.profile.name, *options, overlays=overlays, app=arguments)
    return [notice("recovery", f"to boot without {without}, run: {words}")]


def _ask() -> None:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        hint = "add --yes to boot anyway, or restate those lines in a file and give it with --patch"
        raise refusal("needs-consent", "there is no terminal on which to ask", hint)
    print("Boot without them? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise refusal("needs-consent", "dsh was not started", "restate those lines in a file and give it with --patch")
