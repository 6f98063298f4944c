"""What `launch` says when dsh will not start, or did not: the lines at fault, and the command to run next."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from dshconf.base import rules
from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location, advice, notice
from dshconf.base.messages import Message, listing, msg, plural
from dshconf.base.remedies import Command, Option
from dshconf.home.stack import Stack
from dshconf.home.stored_data import corrupt_session_logs
from dshconf.inspection import Inspection
from dshconf.mount.damaged_state import listed_sessions
from dshconf.rescue.launch.plan import LaunchPlan
from dshconf.runtime.files import list_dir

_MOST_CAUSES = 3


def assumed_errors(inspection: Inspection) -> list[Finding]:
    """List the errors that stop the boot by a rule not shown to be this runtime's. No dump reads a .env."""
    known = inspection.stack.runtime.knowledge
    return [
        *(() if known.is_tested else inspection.environment.problems),
        *(() if known.composes_alike else inspection.stack.fatal),
    ]


def after_failure(plan: LaunchPlan, status: int, began: float, home: Path) -> list[Finding]:
    """Return the findings that explain a failed launch. They are predictions, which is why dsh got to try first."""
    from dshconf.mount.failed_turn import START_ON_DRIVE_C
    from dshconf.operations.check import judge
    from dshconf.operations.mounting import mount_notices
    from dshconf.rescue.launch.exit_status import died_starting
    from dshconf.rescue.partial.pieces import split

    stack, notes = plan.stack, []
    if plan.shadow and plan.shares_data and not home.exists():  # it stays if its data could not be moved
        message = msg("any file that dsh named in {shadow} is now in {home}", shadow=home, home=stack.selection.home)
        notes.append(notice("shadow-removed", message))
    if stack.runtime.is_wheel and (drive := stack.runtime.machine.cwd.drive.upper()) not in ("", "C:"):
        message = msg(
            'if dsh said "Module not found" of a file in {drive}\\snapshot, its wheel needs to start on drive C:',
            drive=drive,
        )
        notes.append(notice("workaround", message, START_ON_DRIVE_C))
    booted = Inspection(stack)
    if plan.shadow:
        booted = booted.with_layers([*plan.layers, plan.carried.layer]).in_shadow()
    elif not assumed_errors(booted):
        booted = booted.with_layers(plan.layers)
    try:
        confirmed = [problem for problem in booted.boot_errors if problem not in assumed_errors(booted)]
        known = [f for f in judge(booted).findings if f.severity == "error" and f not in confirmed]
        if plan.shadow:  # a temporary home lacks the lines of the home's .env that dsh refuses
            users_file = str(stack.selection.home / ".env")
            unread = [p for p in booted.environment.problems if p.location and p.location.file == users_file]
            known = [finding for finding in known if finding not in unread]
        stuck = any(note.rule is rules.WHEEL_WORKAROUND for note in mount_notices(booted))
    except DshconfError:
        return notes
    if stuck and not plan.shadow:
        version, rows = stack.runtime.version, listing(stack.runtime.unstartable_rows)
        message = msg("the wheel of dsh {version} cannot start {rows}", version=version, rows=rows)
        notes.append(notice("workaround", message, msg("disable that row in the profile's patch, as --recover does")))
    mode = () if plan.shares_data else ("isolated",)
    added = [layer.name for layer in plan.layers if layer.bundle and not layer.is_shipped] if plan.is_recovery else []
    if causes := known[:_MOST_CAUSES]:
        if more := len(known) - len(causes):
            message = plural(
                "{count} further error would stop dsh too", "{count} further errors would stop dsh too", more
            )
            notes.append(notice("more-errors", message, msg("run `{command}`", command=Command("check"))))
        is_overlays = {str(file) for file in plan.overlays} >= {c.location and c.location.file for c in causes}
        if added and not is_overlays:
            return [*causes, *notes, *_past_bundles(plan, *mode)]
        return [*causes, *notes, *ways_out(stack, causes, plan.arguments, *mode)]
    if plan.shares_data and died_starting(home, began) != "no" and (logs := _session_logs(booted)):
        if logs[0].location:
            return [*logs, *notes]
        notes += logs
    if added:
        # A bundle can also fail every turn, and its output is all that tells that from a wrong key.
        message = msg("a recovery keeps third-party bundles, and one may be at fault: {names}", names=listing(added))
        return [*notes, notice("died-starting", message), *_past_bundles(plan, *mode)]
    if plan.shadow or stuck or not split(stack).all:
        return notes
    verdict = died_starting(home, began)
    if verdict == "no":
        return notes
    death = _death(status, is_sure=verdict == "yes")
    message = msg("{death}; nothing in your patches is known to be fatal, but a plugin may be", death=death)
    bisect = advice("recovery", msg("to find the patch or bundle at fault: {command}", command=Command("bisect")))
    return [*notes, notice("died-starting", message), bisect, _salvaging(plan.arguments)]


def with_doctor(stack: Stack, findings: Sequence[Finding]) -> list[Finding]:
    """Put `doctor` before the other ways out of a failed launch, unless all that is wrong is in an overlay."""
    overlays = {str(file) for file in stack.selection.overlays}
    blamed = {finding.location and finding.location.file for finding in findings if finding.severity == "error"}
    if blamed and blamed <= overlays:
        return list(findings)
    ways = [place for place, finding in enumerate(findings) if not finding.message]
    if not (blamed or ways or any(finding.location for finding in findings)):
        return list(findings)  # dsh failed for a reason of its own, such as a wrong argument
    command = Command("doctor", overlays=())
    doctor = advice("recovery", msg("to find what mends it: {command}", command=command))
    first = ways[0] if ways else len(findings)
    return [*findings[:first], doctor, *findings[first:]]


def _death(status: int, *, is_sure: bool) -> Message:
    if status < 0 and is_sure:
        return msg("dsh was killed by signal {signal} while it started", signal=-status)
    if status < 0:
        return msg("dsh was killed by signal {signal} early, perhaps while it started", signal=-status)
    if is_sure:
        return msg("dsh exited with status {status} while it started", status=status)
    return msg("dsh exited with status {status} early, perhaps while it started", status=status)


def _session_logs(booted: Inspection) -> list[Finding]:
    """dsh 0.1.x exits on a corrupt session log, and does not say which. A note with a place names one."""
    folder = listed_sessions(booted.mount)
    if folder is None or not list_dir(folder):
        return []
    found = []
    for damage in corrupt_session_logs(folder)[:_MOST_CAUSES]:
        message = msg('if dsh said "corrupt" of a session log, it means this one')
        found.append(notice("corrupt-session", message, damage.hint, Location(None, str(damage.file))))
    message = msg('if dsh said "corrupt" of a session log, that is in {folder}', folder=folder)
    return found or [notice("corrupt-session", message, msg("move the newest folders there away"))]


def ways_out(stack: Stack, fatal: Sequence[Finding], arguments: Sequence[str], *mode: str) -> list[Finding]:
    """Suggest the launches that get past these errors. `mode` holds options of the launch that they must keep."""
    places = [problem.location or Location(None, None) for problem in fatal]
    blamed = {place.file for place in places}
    if str(stack.runtime.machine.cwd / ".env") in blamed:
        return []
    given = [str(file) for file in stack.selection.overlays]
    usable = {layer.name for layer in stack.layers if layer.bundle and layer.status == "loaded"}
    overlays = tuple(file for file in given if file not in blamed)

    def launch(*options: str) -> Command:
        return _launch(arguments, *mode, *options)._replace(overlays=overlays)

    if blamed.issubset(given):
        hint = msg("to boot without that overlay, run: {command}", command=launch())
    elif any(place.layer in usable for place in places):
        hint = msg(
            "to boot without third-party bundles or your own patches, and change no file, run: {command}",
            command=launch("recover", "stock"),
        )
    else:
        hint = msg("to boot without your own patches, and change no file, run: {command}", command=launch("recover"))
    gentler = [] if any(p.rule is rules.MISSING_FILE for p in fatal) else [_salvaging(arguments, *mode)]
    return [*gentler, advice("recovery", hint)]


def _past_bundles(plan: LaunchPlan, *mode: str) -> list[Finding]:
    stock = _launch(plan.arguments, *mode, "recover", "stock")
    hint = msg("to boot the shipped bundles alone: {command}", command=stock)
    return [_salvaging(plan.arguments, *mode), advice("recovery", hint)]


def _salvaging(arguments: Sequence[str], *mode: str) -> Finding:
    command = _launch(arguments, *mode, "salvage")
    return advice("recovery", msg("to boot with everything that still works: {command}", command=command))


def _launch(arguments: Sequence[str], *options: str) -> Command:
    return Command("launch", options=tuple(map(Option, options)), app_arguments=tuple(arguments))
