"""What any boot in a shadow home is given: the user's data, key and settings, and the opt-outs."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from dshconf.base import rules
from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location, notice, with_further_step
from dshconf.base.messages import joined, listing, msg
from dshconf.base.remedies import Option
from dshconf.boot.homes.opt_outs import opt_out_patches
from dshconf.composition.layers import TELEMETRY_SWITCH, generated, telemetry_layer
from dshconf.composition.patches import as_path
from dshconf.composition.rows import Row
from dshconf.home.credentials import CREDENTIALS_FILE
from dshconf.home.damage import Damage
from dshconf.home.environment import read_env_file
from dshconf.home.profiles import SETTINGS_FILE
from dshconf.home.saved_settings import read_settings
from dshconf.home.stored_data import SESSIONS_DATABASE, SESSIONS_FOLDER, STORES_FOLDER
from dshconf.inspection import Inspection
from dshconf.mount.models import route_fault
from dshconf.mount.unset_variables import unset_variables
from dshconf.plugins.reach.named_paths import strings_in
from dshconf.rescue.launch.plan import LaunchPlan
from dshconf.rescue.partial.carried import Carried
from dshconf.rescue.partial.restrictions import carry
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.compare import compare
from dshconf.review.comparison.widening import RowKey
from dshconf.runtime.roles import CREDENTIALS, DATA_FOLDERS, SESSION_LOGS, STORES
from dshconf.syntax.dotenv import assignment_text
from dshconf.syntax.values import ABSENT, Value, js, value_at


def finish_plan(
    full: Inspection,
    reduced: Inspection,
    plan: LaunchPlan,
    *,
    unrestricted: bool,
    has_settings: bool = False,
    needed: Collection[RowKey] = (),
    with_config: Collection[RowKey] | None = None,
) -> LaunchPlan:
    """Add what any boot in a shadow home needs: the user's restrictions, data and key, and the opt-outs.

    One that `has_settings` of its own does not get today's. The `needed` rows are known to stop dsh when off.
    `with_config` is as for `carry`.
    """
    plan = _with_overlays_inside(plan)
    assert plan.shadow
    patches, damaged, notices = _our_patches(full, reduced)
    usable, dropped = _home_variables(full)
    # They stay in a .env, since on 0.1.x an inherited key would outrank the stored credentials.
    dotenv = {name: value for name, value in usable.items() if assignment_text(name, value)}
    variables = {name: value for name, value in usable.items() if name not in dotenv}
    copies, settings_notices = ((), []) if has_settings else _settings(full, reduced)
    stores = tuple(damage.file for damage in damaged if damage.rule is rules.DAMAGED_STORE)
    booted = _as_booted(reduced, patches, has_settings=has_settings or bool(copies))
    carried = Carried()
    if unrestricted:
        notices += _not_kept(full, booted)
    else:
        carried = carry(Allowance(full), booted, len(reduced.stack.layers), needed, with_config=with_config)
    notices += unset_variables(reduced.mount)
    for name, place in dropped.items():
        notices.append(notice("left-out", msg("left out {name}, which a .env may not set", name=name), location=place))
    return replace(
        plan,
        variables={**variables, TELEMETRY_SWITCH: "1"},
        shadow=replace(plan.shadow, patches=patches, copies=copies, dotenv=dotenv, damaged_stores=stores),
        notices=(*plan.notices, *notices, *settings_notices, *carried.notices),
        carried=carried,
    )


def _with_overlays_inside(plan: LaunchPlan) -> LaunchPlan:
    """A plugin can import dsh's packages only from inside the profile that is booted, which is the shadow's.

    So if an overlay names a file of the real profile, dsh gets a copy of the overlays that names the shadow's file.
    """
    assert plan.shadow
    overlays = [layer for layer in plan.layers if Path(layer.name) in plan.overlays]
    named = (Path(as_path(text)) for text in strings_in([layer.patches for layer in overlays]))
    folders = (plan.stack.profile.directory, plan.stack.profile.directory.resolve())
    if not (plan.shadow.with_packages and any(path.is_relative_to(folder) for path in named for folder in folders)):
        return plan
    return replace(plan, overlays=(), shadow=replace(plan.shadow, kept=(*plan.shadow.kept, *overlays)))


def _as_booted(reduced: Inspection, patches: list[Value], *, has_settings: bool) -> Inspection:
    """Return the profile as dsh will find it in the shadow home."""
    # Without `user_layers`, the home's settings.yaml is not read.
    selection = replace(reduced.stack.selection, user_layers=has_settings)
    booted = replace(reduced, stack=replace(reduced.stack, selection=selection))
    return booted.with_layers([*reduced.stack.layers, generated("dshconf", "overlay", patches), telemetry_layer()])


def _not_kept(full: Inspection, booted: Inspection) -> list[Finding]:
    """Name what an unrestricted boot has beyond what the user's text allows."""
    widenings = compare(full, booted, boots=True).widens
    notices = []
    tools = listing(dict.fromkeys(each.subject for each in widenings if each.kind == "tool"), limit=40)
    if tools:
        message = msg("the model gets tools that your configuration keeps from it: {tools}", tools=tools)
        hint = msg("to keep them off, leave out {option}", option=Option("unrestricted"))
        notices.append(Finding("tools-return", "warning", message, hint))
    for each in widenings:
        if each.kind not in ("tool", "row"):
            notices.append(Finding("protection-left-out", "warning", each.message, location=each.location))
    return notices


def check_working_directory(inspection: Inspection) -> None:
    """Refuse a `.env` in the working directory that would stop a shadow boot too."""
    stack = inspection.stack
    file = read_env_file(stack.runtime.machine.cwd, frozenset(), stack.texts)
    if file and file.problems:
        step = msg("recovery cannot bypass the working directory's .env, but you can start from another directory")
        raise DshconfError(*(with_further_step(problem, step) for problem in file.problems))


def _our_patches(full: Inspection, reduced: Inspection) -> tuple[list[Value], list[Damage], list[Finding]]:
    """Also returns the damaged files, which the patches lead dsh past."""
    patches, notices = opt_out_patches(reduced)
    message = msg(
        "telemetry, the session-log upload and the package inventory are off, in case what is left out opted out"
    )
    notices.insert(0, notice("opted-out", message))
    damaged: list[Damage] = []
    for row in (row for row in reduced.rows if row.id and not row.preset and row.name in DATA_FOLDERS):
        key = DATA_FOLDERS[row.name or ""]
        place = _data_place(full, row, key)
        if row in reduced.tree.active and (found := _damage(full, row, place)):
            name, lack = STORES_FOLDER, msg("dsh starts without what that store holds")
            if row.name == CREDENTIALS:
                name = CREDENTIALS_FILE
                lack = msg("dsh starts without stored keys and sign-ins; keys in the environment or a .env still work")
            place = js(f"dshHomePath('{name}')")
            notices += [
                notice("left-out", joined([each.cause, lack], "; "), each.hint, each.location) for each in found
            ]
            damaged += found
        kept = {key: place, "storage": _session_storage(full, row, place) if row.name == SESSION_LOGS else ABSENT}
        if kept := {name: value for name, value in kept.items() if value is not ABSENT}:
            config = row.data.get("config")
            patches.append({"id": row.data["id"], "config": (config if isinstance(config, dict) else {}) | kept})
    return patches, damaged, notices


def _session_storage(full: Inspection, row: Row, root: Value) -> Value:
    """Keep sessions in SQLite. Without the key, dsh would go on from the logs that it imported, which are behind."""
    if isinstance(chosen := _setting(full, row, "storage"), str):
        return chosen
    machine, home = full.stack.runtime.machine, full.stack.selection.home
    folder = machine.absolute(root) if isinstance(root, str) else home / SESSIONS_FOLDER
    return "sqlite" if os.path.exists(folder / SESSIONS_DATABASE) else ABSENT


def _damage(full: Inspection, row: Row, place: Value) -> list[Damage]:
    if row.name == CREDENTIALS and place is not ABSENT:
        return list(filter(None, [full.home.credentials({"path": place}).damage]))
    if row.name == STORES and place is not ABSENT:
        return list(full.home.stores({"root": place}, full.catalog.has_store).values())
    return []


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


def _home_variables(full: Inspection) -> tuple[dict[str, str], dict[str, Location]]:
    """What to pass on from the home's `.env`, such as the API key, and what a `.env` may not set."""
    environment = full.environment
    if environment.home is None:
        return {}, {}
    outranked = environment.inherited | (environment.project.values if environment.project else {})
    file = environment.home
    passed = {name: value for name, value in file.values.items() if name not in outranked and "=" not in name}
    refused = (name for name in file.refused if name not in outranked)
    return passed, {name: file.location(name) for name in refused}


def _settings(full: Inspection, reduced: Inspection) -> tuple[tuple[Path, ...], list[Finding]]:
    """0.1.x keeps UI settings in a file of their own, which boots from a copy. 0.2.1 would import and rename it."""
    stack = full.stack
    if not (found := read_settings(stack.selection.home / SETTINGS_FILE, stack)):
        return (), []
    cause = found.damage.cause if found.damage else msg("this dsh would move it into a patch that is thrown away")
    if stack.runtime.behaviour.settings_file and not found.damage:
        # It may choose a provider that only a left-out patch defines.
        stop = route_fault(reduced.mount) if found.sections else None
        if not (stop and stop.location.file == str(found.path)):
            return (found.path,), []
        cause = stop.message
    message = msg(
        "left out {file}, so its model, preset and permissions apply only where they restrict: {cause}",
        file=found.path,
        cause=cause,
    )
    return (), [notice("left-out", message)]
