"""What `launch` says when dsh will not start, or did not: the lines at fault, and the command to run next."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from dshconf import rules
from dshconf.errors import DshconfError
from dshconf.findings import Finding, Location, advice, counted, notice
from dshconf.hints import Command, Option, phrase
from dshconf.inspection import Inspection
from dshconf.installation.files import list_dir
from dshconf.installation.home.stack import Stack
from dshconf.installation.home.stored_data import corrupt_session_logs
from dshconf.installation.runtime import roles
from dshconf.messages import listing
from dshconf.running.launch.plan import LaunchPlan
from dshconf.syntax.values import value_at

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
    from dshconf.operations.check import judge
    from dshconf.operations.mounting import mount_notices
    from dshconf.running.launch.exit_status import died_starting
    from dshconf.running.partial.pieces import split

    stack, notes = plan.stack, []
    if plan.shadow and plan.shares_data and not home.exists():  # it stays if its data could not be moved
        notes.append(notice("shadow-removed", f"any file that dsh named in {home} is now in {stack.selection.home}"))
    if stack.runtime.is_wheel and (drive := stack.runtime.machine.cwd.drive.upper()) not in ("", "C:"):
        # It looks for its native modules in \snapshot on the current drive, and has them only in C:\snapshot.
        message = f'if dsh said "Module not found" of a file in {drive}\\snapshot, its wheel needs to start on drive C:'
        notes.append(notice("workaround", message, "start it in a folder on C:, or install dsh from npm"))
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
        message = f"the wheel of dsh {stack.runtime.version} cannot start {listing(stack.runtime.unstartable_rows)}"
        notes.append(notice("workaround", message, "disable that row in the profile's patch, as --recover does"))
    mode = () if plan.shares_data else ("isolated",)
    added = [layer.name for layer in plan.layers if layer.bundle and not layer.is_shipped] if plan.is_recovery else []
    if causes := known[:_MOST_CAUSES]:
        if more := len(known) - len(causes):
            hint = phrase("run ", Command("check"))
            notes.append(notice("more-errors", f"{counted(more, 'further error')} would stop dsh too", hint))
        is_overlays = {str(file) for file in plan.overlays} >= {c.location and c.location.file for c in causes}
        past = (
            _past_bundles(plan, *mode) if added and not is_overlays else ways_out(stack, causes, plan.arguments, *mode)
        )
        return [*causes, *notes, *past]
    if plan.shares_data and died_starting(home, began) != "no" and (logs := _session_logs(booted)):
        if logs[0].location:
            return [*logs, *notes]
        notes += logs
    if added:
        # A bundle can also fail every turn, and its output is all that tells that from a wrong key.
        message = f"a recovery keeps third-party bundles, and one may be at fault: {listing(added)}"
        return [*notes, notice("died-starting", message), *_past_bundles(plan, *mode)]
    if plan.shadow or stuck or not split(stack).all or (verdict := died_starting(home, began)) == "no":
        return notes
    how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    when = "while it started" if verdict == "yes" else "early, perhaps while it started"
    return [
        *notes,
        notice("died-starting", f"dsh {how} {when}; nothing in your patches is known to be fatal, but a plugin may be"),
        advice("recovery", ("to find the patch or bundle at fault: ", Command("bisect"))),
        _salvaging(plan.arguments),
    ]


def _session_logs(booted: Inspection) -> list[Finding]:
    """dsh 0.1.x exits on a corrupt session log, and does not say which. A note with a place names one."""
    rows = {mounted.row.name: mounted for mounted in booted.mount.scopes[None] if mounted.may_run}
    lister, keeper = rows.get(roles.SESSION_LISTER), rows.get(roles.SESSION_LOGS)
    root = value_at(keeper.config, "root") if keeper and lister and booted.mount.is_required(lister.row) else None
    if not isinstance(root, str) or not list_dir(folder := booted.stack.runtime.machine.absolute(root)):
        return []
    said = 'if dsh said "corrupt" of a session log'
    found = [
        notice("corrupt-session", f"{said}, it means this one", f"move {log.parent} away", Location(None, str(log)))
        for log in corrupt_session_logs(folder)[:_MOST_CAUSES]
    ]
    return found or [notice("corrupt-session", f"{said}, that is in {folder}", "move the newest folders there away")]


def ways_out(stack: Stack, fatal: Sequence[Finding], arguments: Sequence[str], *mode: str) -> list[Finding]:
    """Suggest the launches that get past these errors. `mode` holds options of the launch that they must keep."""
    places = [problem.location or Location(None, None) for problem in fatal]
    blamed = {place.file for place in places}
    if str(stack.runtime.machine.cwd / ".env") in blamed:
        return []
    given = [str(file) for file in stack.selection.overlays]
    usable = {layer.name for layer in stack.layers if layer.bundle and layer.status == "loaded"}
    if blamed.issubset(given):
        options, without = [], "that overlay"
    elif any(place.layer in usable for place in places):
        options, without = ["recover", "stock"], "third-party bundles or your own patches, and change no file"
    else:
        options, without = ["recover"], "your own patches, and change no file"
    overlays = tuple(file for file in given if file not in blamed)
    command = Command("launch", (), tuple(map(Option, (*mode, *options))), None, overlays, tuple(arguments))
    gentler = [] if any(p.rule is rules.MISSING_FILE for p in fatal) else [_salvaging(arguments, *mode)]
    return [*gentler, advice("recovery", (f"to boot without {without}, run: ", command))]


def _past_bundles(plan: LaunchPlan, *mode: str) -> list[Finding]:
    stock = Command("launch", options=tuple(map(Option, (*mode, "recover", "stock"))), app_arguments=plan.arguments)
    return [_salvaging(plan.arguments, *mode), advice("recovery", ("to boot the shipped bundles alone: ", stock))]


def _salvaging(arguments: Sequence[str], *mode: str) -> Finding:
    command = Command("launch", options=tuple(map(Option, (*mode, "salvage"))), app_arguments=tuple(arguments))
    return advice("recovery", ("to boot with everything that still works: ", command))
