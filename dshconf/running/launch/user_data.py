"""What any boot in a shadow home is given: the user's data, key and settings, and the opt-outs."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from dshconf.analysis.lost_protections import in_unread_lines, in_variables
from dshconf.composition.layers import TELEMETRY_SWITCH, generated
from dshconf.composition.rows import Row
from dshconf.errors import DshconfError
from dshconf.findings import Finding, Location, notice
from dshconf.hints import phrase
from dshconf.inspection import Inspection
from dshconf.installation.home.environment import read_env_file
from dshconf.installation.home.saved_settings import SETTINGS_FILE
from dshconf.installation.home.stack import Stack
from dshconf.installation.runtime.roles import CREDENTIALS, DATA_FOLDERS
from dshconf.running.homes.opt_outs import opt_out_patches
from dshconf.running.homes.shadow import CREDENTIALS_FILE
from dshconf.running.launch.plan import LaunchPlan
from dshconf.running.partial.protections import compared, unread_lines
from dshconf.syntax.document import UnreadableError, split_lines
from dshconf.syntax.dotenv import assignment_text
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import ABSENT, Value, value_at


def finish_plan(full: Inspection, reduced: Inspection, plan: LaunchPlan) -> LaunchPlan:
    """Add what any boot in a shadow home needs: the user's data and key, the opt-outs, and the protections lost."""
    assert plan.shadow
    patches, notices = _our_patches(full, reduced)
    usable, dropped = _home_variables(full)
    # They stay in a .env, since on 0.1.x an inherited key would outrank the stored credentials.
    dotenv = {name: value for name, value in usable.items() if assignment_text(name, value)}
    variables = {name: value for name, value in usable.items() if name not in dotenv}
    copies, settings_notices, unread = _settings(full.stack)
    after = full.with_layers([*reduced.stack.layers, generated("dshconf", "overlay", patches)]).tree
    lost = [
        *compared(full, after),
        *in_unread_lines([*unread_lines(full.stack), *unread], after.access()),
        *in_variables(dropped, after.access()),
    ]
    for name, (_, place) in dropped.items():
        notices.append(notice("left-out", f"left out {name}, which a .env may not set", location=place))
    return replace(
        plan,
        variables={**variables, TELEMETRY_SWITCH: "1"},
        shadow=replace(plan.shadow, patches=patches, copies=copies, dotenv=dotenv),
        notices=(*plan.notices, *notices, *settings_notices),
        lost_protections=tuple(dict.fromkeys(lost)),
    )


def check_working_directory(inspection: Inspection) -> None:
    """Refuse a `.env` in the working directory that would stop a shadow boot too."""
    stack = inspection.stack
    file = read_env_file(stack.runtime.machine.cwd, frozenset(), stack.texts)
    if file and file.problems:
        extra = "; recovery cannot bypass the working directory's .env, but you can start from another directory"
        raise DshconfError(*(replace(problem, hint=phrase(problem.hint, extra)) for problem in file.problems))


def _our_patches(full: Inspection, reduced: Inspection) -> tuple[list[Value], list[Finding]]:
    patches, notices = opt_out_patches(reduced)
    message = "telemetry, the session-log upload and the package inventory are off, in case what is left out opted out"
    notices.insert(0, notice("opted-out", message))
    for row in (row for row in reduced.rows if row.id and not row.preset):
        if (key := DATA_FOLDERS.get(row.name or "")) and (place := _data_place(full, row, key)) is not ABSENT:
            config = row.data.get("config")
            patches.append(
                {"id": row.data["id"], "config": (config if isinstance(config, dict) else {}) | {key: place}}
            )
    return patches, notices


def _setting(full: Inspection, row: Row, key: str) -> Value:
    try:
        return full.tree.setting(row.name or "", key)[1]
    except DshconfError:
        return ABSENT


def _data_place(full: Inspection, row: Row, key: str) -> Value:
    """Return where the user moved this data. A place that exists is kept, or the data would be out of reach."""
    chosen = _setting(full, row, key)
    machine, home = full.stack.runtime.machine, full.stack.selection.home
    if isinstance(chosen, str) and chosen and os.path.exists(machine.absolute(chosen)):
        return chosen
    if row.name != CREDENTIALS or value_at(row.data, "config", key) is not ABSENT:
        return ABSENT
    moved = _setting(full, row, "dshHome")
    if isinstance(moved, str) and moved.strip() and os.path.isdir(machine.expand(moved)):
        home = machine.expand(moved)
    # Not a link in the shadow: dsh saves the file by rename, which would replace the link.
    return str(home / CREDENTIALS_FILE)


def _home_variables(full: Inspection) -> tuple[dict[str, str], dict[str, tuple[str, Location]]]:
    """What to pass on from the home's `.env`, such as the API key, and what a `.env` may not set."""
    environment = full.environment
    if environment.home is None:
        return {}, {}
    outranked = environment.inherited | (environment.project.values if environment.project else {})
    file = environment.home
    passed = {name: value for name, value in file.values.items() if name not in outranked and "=" not in name}
    refused = (name for name in file.refused if name not in outranked)
    return passed, {name: (file.assignments[name].value, file.location(name)) for name in refused}


def _settings(stack: Stack) -> tuple[tuple[Path, ...], list[Finding], list[tuple[Location, str]]]:
    """0.1.x keeps UI settings in a file of their own, which boots from a copy. 0.2.1 would import and rename it."""
    file = stack.selection.home / SETTINGS_FILE
    if not os.path.isfile(file):
        return (), [], []
    try:
        if stack.runtime.behaviour.settings_file:
            settings = read_yaml(stack.texts.read(file), stack.runtime.js_yaml).value
            if isinstance(settings, dict) or settings in (None, ABSENT):
                return (file,), [], []
        stack.texts.read(file)
    except UnreadableError:
        pass
    lines = split_lines(stack.texts.seen.get(str(file), ""))
    unread = [(Location(None, str(file), number), line) for number, line in enumerate(lines, 1)]
    return (), [notice("left-out", f"left out {file}")], unread
