"""Plan the boot of a checkpoint, in a shadow home."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location
from dshconf.base.messages import listing, msg
from dshconf.base.remedies import Command, Option
from dshconf.fs.entries import DiskEntry
from dshconf.home.profiles import SETTINGS_FILE
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.rescue.checkpoints.changes import Changes
from dshconf.rescue.checkpoints.restore import not_restored
from dshconf.rescue.checkpoints.state import PathNames, State, fixed_files, inspect_at, is_in_home
from dshconf.rescue.checkpoints.way_back import held_entry
from dshconf.rescue.launch.plan import OVERLAID, LaunchPlan, Shadow, check_arguments
from dshconf.rescue.launch.shadow_plan import check_working_directory, finish_plan
from dshconf.rescue.partial.fallback_bundles import choose_bundles


def plan_earlier_state(
    today: Inspection, state: State, word: str, arguments: Sequence[str], *, unrestricted: bool
) -> LaunchPlan:
    """Plan a boot of a state's files, with today's packages, data, keys and restrictions."""
    check_working_directory(today)
    selection = today.stack.selection
    then, changes = inspect_at(selection, state), Changes(today, state)
    if broken := [p for p in then.stack.fatal if not (p.location and _is_bundle(then, p.location.layer))]:
        raise DshconfError(*(_in_checkpoint(problem, word) for problem in broken))
    bundles, notices = choose_bundles(then.stack, stock=False)
    notices = [*then.stack.runtime_notices, *notices, *not_restored(changes)]
    restore = msg("`{command}` gives the way back", command=Command("restore", (word,), (Option("dry-run"),)))
    # A package that was added since does nothing unless the old files name it.
    differing = listing(each.name for each in changes.packages if each.subject == "package" and each.kind != "added")
    if differing:
        message = msg("this boot has today's packages, and these are not as they were: {names}", names=differing)
        notices.append(Finding("not-reproduced", "warning", message, restore))
    files, outside = _earlier_files(changes)
    for name in outside:
        message = msg("this file lies outside the home, so the boot has it as it is today")
        notices.append(Finding("not-reproduced", "warning", message, restore, Location(None, name)))
    own = tuple(layer for layer in then.stack.layers if layer.kind in ("profile", "home") and layer.status == "loaded")
    reduced = then.with_layers([*bundles, *own, *(layer for layer in then.stack.layers if layer.kind in OVERLAID)])
    shadow = Shadow(tuple(bundles), kept=own, files=files)
    plan = LaunchPlan(then.stack, selection.overlays, check_arguments(arguments), {}, shadow, tuple(notices))
    return finish_plan(today, reduced, plan, unrestricted=unrestricted, has_settings=True)


def _in_checkpoint(problem: Finding, word: str) -> Finding:
    return replace(problem, message=msg('in checkpoint "{name}": {problem}', name=word, problem=problem.message))


def _earlier_files(changes: Changes) -> tuple[dict[Path, DiskEntry | None], list[str]]:
    """Return what the shadow home has unlike the real one, and the files outside that it cannot have as they were."""
    state, home = changes.then, changes.today.stack.selection.home
    names, way_back = PathNames(home), changes.way_back
    differing = [names.of(write.file) for write in way_back.writes if write.is_data]
    differing += [name for name in way_back.left if name in state.files]
    code = _code_in_home(state, changes.today.stack.selection)
    if not set(differing).isdisjoint(code):  # a plugin that is loaded from the real home imports today's files
        differing += code
    files: dict[Path, DiskEntry | None] = {}
    outside = []
    for name in differing:
        if name in state.links and is_in_home(name):
            leads_to = state.links[name].leads_to
            target = os.path.relpath(leads_to, os.path.dirname(name) or ".") if is_in_home(leads_to) else leads_to
            files[Path(name)] = DiskEntry.link(target)
        elif is_in_home(name):
            files[Path(name)] = held_entry(state, name)
        elif name in state.files:
            outside.append(name)
    # A shadow home has no settings unless it is given them.
    if state.read(SETTINGS_FILE) is not None:
        files[Path(SETTINGS_FILE)] = held_entry(state, state.real_name(SETTINGS_FILE))
    return files, outside


def _code_in_home(state: State, selection: Selection) -> list[str]:
    """List the files of a state's plugins and presets that lie in the home, and the links between those."""
    fixed = [Path(PathNames(selection.home).of(file)) for file in fixed_files(selection)]
    fixed += [Path(state.real_name(file.as_posix())) for file in fixed]
    links = [name for name, link in state.links.items() if is_in_home(link.leads_to)]
    names = filter(is_in_home, (*state.files, *links))
    return [name for name in names if not any(file.is_relative_to(name) for file in fixed)]


def _is_bundle(inspection: Inspection, name: str | None) -> bool:
    return any(layer.name == name and layer.bundle for layer in inspection.stack.layers)
