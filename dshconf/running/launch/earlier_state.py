"""Plan the boot of a checkpoint, in a shadow home."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dshconf.checkpoints.changes import package_changes, way_back
from dshconf.checkpoints.restore import not_restored
from dshconf.checkpoints.state import State, capture, inspect_at
from dshconf.errors import DshconfError
from dshconf.findings import Finding, Location, listing
from dshconf.hints import Command, Option, phrase
from dshconf.inspection import Inspection
from dshconf.installation.home.profiles import SETTINGS_FILE
from dshconf.running.launch.plan import OVERLAID, LaunchPlan, Shadow, check_arguments
from dshconf.running.launch.user_data import check_working_directory, finish_plan
from dshconf.running.partial.fallback_bundles import choose_bundles


def plan_earlier_state(
    today: Inspection, state: State, word: str, arguments: Sequence[str], *, unrestricted: bool
) -> LaunchPlan:
    """Plan a boot of a state's files, with today's packages, data, keys and restrictions."""
    check_working_directory(today)
    selection = today.stack.selection
    then, now = inspect_at(selection, state), capture(today, like=state)
    if broken := [p for p in then.stack.fatal if not (p.location and _is_bundle(then, p.location.layer))]:
        raise DshconfError(*(replace(p, message=f'in checkpoint "{word}": {p.message}') for p in broken))
    bundles, notices = choose_bundles(then.stack, stock=False)
    changes, writes = package_changes(state, now), [w for w in way_back(selection, state, now) if w.is_data]
    notices = [*then.stack.runtime_notices, *notices, *not_restored(state, now, changes)]
    restore = phrase(Command("restore", (word,), (Option("dry-run"),)), " gives the way back")
    # A package that was added since does nothing unless the old files name it.
    if differing := [change.name for change in changes if change.subject == "package" and change.kind != "added"]:
        message = f"this boot has today's packages, and these are not as they were: {listing(differing)}"
        notices.append(Finding("not-reproduced", "warning", message, restore))
    for write in (write for write in writes if not write.file.is_relative_to(selection.home)):
        message = "this file lies outside the home, so the boot has it as it is today"
        notices.append(Finding("not-reproduced", "warning", message, restore, Location(None, str(write.file))))
    files = {w.file.relative_to(selection.home): w.after for w in writes if w.file.is_relative_to(selection.home)}
    if SETTINGS_FILE in state.files:  # a shadow home has none unless it is given one
        files[Path(SETTINGS_FILE)] = state.files[SETTINGS_FILE].data
    own = tuple(layer for layer in then.stack.layers if layer.kind in ("profile", "home") and layer.status == "loaded")
    reduced = then.with_layers([*bundles, *own, *(layer for layer in then.stack.layers if layer.kind in OVERLAID)])
    shadow = Shadow(tuple(bundles), with_packages=True, patches=[], kept=own, files=files)
    plan = LaunchPlan(then.stack, selection.overlays, check_arguments(arguments), {}, shadow, tuple(notices))
    return finish_plan(today, reduced, plan, unrestricted=unrestricted, has_settings=True)


def _is_bundle(inspection: Inspection, name: str | None) -> bool:
    return any(layer.name == name and layer.bundle for layer in inspection.stack.layers)
