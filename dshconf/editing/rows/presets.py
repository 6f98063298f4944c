"""Plan `preset copy`, `preset default` and `preset remove`."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, advice
from dshconf.base.messages import msg
from dshconf.base.remedies import Blank, Command, no_remedy
from dshconf.composition.rows import PRESET_PLUGIN, Row, check_preset, preset_ids
from dshconf.editing.copies import bundled_preset, recorded_copies
from dshconf.editing.plan import Base, Plan, chain
from dshconf.editing.rebase import outline
from dshconf.editing.rows.edits import Edit, plan_on
from dshconf.editing.rows.insert import plan_insert, plan_removal
from dshconf.editing.rows.objections import overrule, too_early
from dshconf.editing.rows.targets import EditedFile, check_presets_are_rows
from dshconf.editing.secret_copies import kept_private, secret_objections
from dshconf.editing.store.bases import recorded_bases
from dshconf.editing.store.history import History
from dshconf.explain.rows import row_key
from dshconf.mount.blockers import default_preset, preset_blockers, preset_registry, will_not_mount
from dshconf.mount.state import Mount
from dshconf.syntax.values import ABSENT, Mapping, value_at

_SEE_CHECK = msg("see `{command}`", command=Command("check"))


def preset_row(config: Mapping) -> Mapping:
    """Make the row that defines a preset."""
    return {"id": f"preset-{config['id']}", "name": PRESET_PLUGIN, "config": config}


def plan_preset_copy(target: EditedFile, source: str, name: str, *, force: bool = False) -> Plan:
    """Insert a new preset with the rows of another one, and record which shipped preset it comes from."""
    lower = target.through(target.inspection)
    original = _definition(target, source)
    if not (row := next((row for row in reversed(lower.rows) if row.defines_preset == source), None)):
        raise DshconfError(too_early(original))
    if not re.fullmatch(r"\w[\w.-]*", name):
        message = msg('"{name}" cannot be the name of a preset', name=name)
        raise refusal("bad-option", message, msg("use letters, digits and dashes"))
    if name in preset_ids(target.inspection.rows):
        place = _definition(target, name).origin
        message = msg('there is a preset "{name}" already', name=name)
        raise refusal("duplicate-id", message, msg("choose another name"), place)
    if not isinstance(plugins := value_at(row.data, "config", "plugins"), list):
        message = msg('preset "{preset}" has no list of rows to copy', preset=source)
        raise refusal("cannot-edit", message, _SEE_CHECK, row.origin_of("config"))
    orders = (value_at(each.data, "config", "order") for each in lower.rows if each.defines_preset)
    order = max((each for each in orders if isinstance(each, int | float)), default=0) + 1
    data = preset_row({"id": name, "order": order, "plugins": plugins})
    plan = plan_insert(target, data, force=force)
    key = os.path.realpath(target.file), data["id"]
    recorded = recorded_copies(lower, recorded_bases(History.of(lower.stack.selection)))
    known = next((base for copy, base in recorded if copy.row is row), None)
    if known:
        rows = known.outline if known.preset else value_at(known.outline, "plugins")
    else:
        rows = outline(bundled_preset(lower, source))
    bases = () if rows is ABSENT else (Base(*key, rows, (known and known.preset) or source),)
    choose = no_remedy(msg("to start new sessions with it, run: {command}", command=Command("preset default", (name,))))
    objections = _blockers(plan.after.mount, name)
    if not target.is_in_memory:
        objections += secret_objections(plan.before, plan.after, target.file)
    notices = (*plan.notices, *overrule(objections, force=force), advice("new-preset", choose))
    return kept_private(replace(plan, summary=f"preset copy {source} {name}", notices=notices, bases=bases))


def plan_preset_default(target: EditedFile, name: str, *, force: bool = False) -> Plan:
    """Make a preset the default, over the one that was chosen in dsh's UI too."""
    mount = target.inspection.mount
    check_preset(target.inspection.rows, name)
    if not (registry := preset_registry(mount)):
        raise refusal("unknown-row", msg("no row of this profile offers presets"), _SEE_CHECK)
    objected = overrule(_blockers(mount, name), force=force)
    plans, current = [], target
    for key in ("default", "selectedDefault"):
        if key == "default" or value_at(registry.data, "config", key) not in (ABSENT, None):
            plans.append(plan_on(current, Edit("set", row_key(registry), ("config", key), name), force=force))
            current = current.after(plans[-1])
    plan = chain(f"preset default {name}", target.inspection, plans)
    return replace(plan, notices=(*objected, *plan.notices))


def plan_preset_remove(target: EditedFile, name: str, *, force: bool = False) -> Plan:
    """Delete a preset of the user's own, or switch off a shipped one."""
    row, default = _definition(target, name), default_preset(target.inspection.mount)
    objections = []
    if default and default[0] == name:
        other = next((each for each in preset_ids(target.inspection.rows) if each != name), Blank("PRESET"))
        message = msg('preset "{name}" is the default, so no new session could start without it', name=name)
        hint = msg("first run `{command}`", command=Command("preset default", (other,)))
        objections.append(Finding("default-preset", "error", message, hint, default[1]))
    objected, plan = overrule(objections, force=force), plan_removal(target, row, force=force)
    return replace(plan, summary=f"preset remove {name}", notices=(*objected, *plan.notices))


def _definition(target: EditedFile, name: str) -> Row:
    rows = target.inspection.rows
    check_preset(rows, name)
    row = next(row for row in reversed(rows) if name in (row.defines_preset, row.preset))
    check_presets_are_rows(target, row)
    return next(row for row in reversed(rows) if row.defines_preset == name)


def _blockers(mount: Mount, name: str) -> list[Finding]:
    effect = will_not_mount([name])
    return [stop.finding("error", [effect]) for _, stop in preset_blockers(mount, name)][:1]
