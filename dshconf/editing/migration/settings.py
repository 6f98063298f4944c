"""Carry the settings of 0.1.x into the patches, where dsh's own import drops them or has yet to run."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location, notice
from dshconf.base.messages import Message, listing, msg
from dshconf.base.remedies import VALUE, Blank, Command
from dshconf.composition.rows import Row, preset_ids
from dshconf.editing.copies import as_config, bundled_config, new_bases
from dshconf.editing.migration.draft import MigrationDraft, step
from dshconf.editing.migration.removed_settings import Removals
from dshconf.editing.plan import to_text
from dshconf.editing.rows.edits import rewrite
from dshconf.editing.rows.targets import choose_row
from dshconf.editing.secret_copies import Holder, copied_secrets
from dshconf.editing.text.keys import with_value
from dshconf.explain.rows import find_by_key, row_key
from dshconf.home.saved_settings import SettingsFile
from dshconf.mount.blockers import preset_registry
from dshconf.mount.config_schemas import unknown_keys, violations
from dshconf.mount.renamed_presets import renamed_preset
from dshconf.mount.saved_settings import merged
from dshconf.review.comparison.compare import Impact
from dshconf.review.comparison.widening import Widening
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, KeyPath, Value, dotted, is_js, is_leaf, same, value_at


def migrate_settings(draft: MigrationDraft) -> None:
    home = draft.inspection.home
    if draft.inspection.stack.runtime.behaviour.settings_file:
        return
    pending = home.settings(None)
    if not (file := pending or home.imported_settings()):
        return
    if file.damage and not pending:  # `check` reports the one that dsh has yet to read
        draft.left.append(notice(file.damage.rule_id, file.damage.cause, file.damage.hint, file.damage.location))
    if file.document:
        draft.holders.append(Holder(str(file.path), file.document))
    removals = Removals(draft, file, is_pending=bool(pending))
    for name, values in file.sections.items():
        if isinstance(values, dict) and (row := _row_of(draft, name)):
            _carry(draft, file, name, row, removals)


def _row_of(draft: MigrationDraft, section: str) -> Row | None:
    mount = draft.inspection.mount
    if section == roles.SAVED_PRESET:
        return preset_registry(mount)
    rows = (m.row for m in reversed(mount.scopes[None]) if m.state != "off")
    return next((row for row in rows if row.id in roles.IMPORTED_INTO.get(section, (section,))), None)


def _carry(draft: MigrationDraft, file: SettingsFile, name: str, row: Row, removals: Removals) -> None:
    """Write the values of a section that do not hold yet. After the import, a value that the user has set stays."""
    schema = draft.inspection.packages.find(row.name or "").plugin.schema
    config, values, place = as_config(row.data.get("config")), file.sections[name], file.location(name)
    for path, _ in list(unknown_keys(schema, values)):
        values = with_value(values, path, ABSENT)
        key = f"{name}.{dotted(path)}"
        message = msg(
            "the setting {key} is left out, since dsh {version} does not read it", key=key, version=draft.version
        )
        draft.notices.append(notice("dropped", message, location=file.location(name, *path)))
    preset = value_at(values, "default")
    if name == roles.SAVED_PRESET and isinstance(preset, str) and preset not in preset_ids(draft.inspection.rows):
        values = values | {"default": renamed_preset(draft.inspection.stack, preset) or preset}
    carried = [path for path in _keys(values) if not same(value_at(config, *path), value_at(values, *path))]
    for path in list(carried):
        key, line = f"{name}.{dotted(path)}", file.location(name, *path)
        if not removals.is_pending and _is_chosen(draft, row, path):
            message = msg("the saved {key} is not carried over, since your patches set another value", key=key)
            draft.notices.append(notice("ignored-setting", message, location=line))
        elif removals.is_removed(name, row.id, path):
            message = msg(
                "the saved {key} is not brought back: it seems to have been moved into a patch, and removed since",
                key=key,
            )
            command = Command("set", (row.label, dotted(("config", *path)), VALUE))
            hint = msg("if you want it, use `{command}`", command=command)
            draft.notices.append(notice("removed-since", message, hint, line))
        else:
            continue
        carried.remove(path)
        values = _without(values, path)
    if not carried:
        return
    keys, config = listing(dict.fromkeys(f"{name}.{dotted(path[:2])}" for path in carried)), merged(config, values)
    if is_js(row.data.get("config")):
        reason, hint = msg('the config of row "{row}" is an expression', row=row.label), msg("put the values there")
    elif faults := violations(schema, config):
        reason, hint = faults[0].message, msg("correct it, and run this again")
    elif name == roles.SAVED_PRESET and config["default"] not in preset_ids(draft.inspection.rows):
        reason = msg('there is no preset "{preset}"', preset=str(config["default"]))
        command = Command("preset default", (Blank("PRESET"),))
        hint = msg("choose another with `{command}`, or delete the section", command=command)
    else:
        _write(draft, row, config, keys, place)
        return
    message = msg("this does not carry over {keys}: {reason}", keys=keys, reason=reason)
    draft.left.append(Finding("ignored-setting", "warning", message, hint, place))


def _keys(values: Value, path: KeyPath = ()) -> list[KeyPath]:
    """A list is saved whole."""
    if is_leaf(values) or isinstance(values, list):
        return [path] if path and values != {} else []
    return [found for key, item in values.items() for found in _keys(item, (*path, key))]


def _without(values: Value, path: KeyPath) -> Value:
    """Take out a key, and each mapping that held nothing else."""
    values = with_value(values, path, ABSENT)
    if len(path) > 1 and value_at(values, *path[:-1]) == {}:
        return _without(values, path[:-1])
    return values


def _is_chosen(draft: MigrationDraft, row: Row, path: KeyPath) -> bool:
    """Tell whether the user's layers gave a key a value of their own, which no step of this migration has touched."""
    first = draft.profile_patch.inspection
    found = find_by_key(first.rows, row_key(row))
    if found is None:
        return False
    if path == ("default",) and value_at(found.data, "config", "selectedDefault") is not ABSENT:
        return True
    own = value_at(found.data, "config", *path)
    is_kept = own is not ABSENT and same(own, value_at(row.data, "config", *path))
    return is_kept and not same(own, value_at(bundled_config(first, found), *path))


def _write(draft: MigrationDraft, row: Row, config: Value, keys: Message, place: Location) -> None:
    """Write where the row's config is set, since a lower layer would be hidden. Settings outranked them all."""
    before = draft.inspection
    layer = next(layer for layer in before.stack.layers if layer.name == row.origin_of("config").layer)
    target = draft.open(Path(layer.name) if layer.is_users else draft.profile_patch.file)
    try:
        own = choose_row(target.through(before).rows, row_key(row), None)
        write, after = rewrite(target, own, {**own.data, "config": config})
    except DshconfError as error:
        draft.left += (replace(finding, severity="warning") for finding in error.findings)
        return
    widened = draft.widened(target, target.text, to_text(write.after or b""), _needs_a_yes)
    if not draft.allows(msg("carrying over {keys} widens what your patches allow", keys=keys), place, widened):
        return
    if layer.kind == "overlay":  # it may be committed, or serve other homes
        copied = copied_secrets(before, after, target.file, others=draft.holders)
        if not draft.allows(msg("carrying over {keys} copies a secret into an overlay", keys=keys), place, copied):
            return
    draft.write(after, write)
    draft.bases += new_bases(before, after)
    if layer.kind == "home":
        what = msg('carries {keys} over to row "{row}" in the home patch', keys=keys, row=row.label)
    elif layer.kind == "overlay":
        what = msg('carries {keys} over to row "{row}" in {file}', keys=keys, row=row.label, file=layer.name)
    else:
        what = msg('carries {keys} over to row "{row}"', keys=keys, row=row.label)
    draft.steps.append(step("setting-carried", what, place))


def _needs_a_yes(_: Impact, widening: Widening) -> bool:
    """The provider, preset and tools of the settings are the user's own choice. Access and uploads are asked again."""
    return widening.kind in ("permission", "upload")
