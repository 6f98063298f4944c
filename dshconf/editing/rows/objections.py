"""What to tell the user about an edit: objections, which stop it unless forced, and remarks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, advice, did_you_mean, notice, with_further_step
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, msg, quoted
from dshconf.base.remedies import FORCE, MIGRATE, Option, add_preset, no_remedy
from dshconf.composition.layers import Layer
from dshconf.composition.rows import Row
from dshconf.editing.rows.targets import EditedFile, choose_row
from dshconf.editing.text.keys import with_value
from dshconf.explain.rows import find_by_key, row_key
from dshconf.inspection import Inspection
from dshconf.mount.config_schemas import known_keys
from dshconf.mount.switches import switch
from dshconf.secrets.masking import has_secret
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, dotted, is_js, leaves, truthy, value_at


@frozen(eq=False)
class Outcome:
    target: EditedFile
    action: str
    row: Row  # before the edit, with the layers up to the edited one
    path: KeyPath
    value: Value
    inherited: Mapping  # the row's data below the edited layer
    after: Inspection
    changes_file: bool

    @cached_property
    def edited_row(self) -> Row:
        return choose_row(self.target.through(self.after).namesakes(self.row), row_key(self.row), None)

    @cached_property
    def final_row(self) -> Row | None:
        """The row at the same address, once every layer is applied."""
        return find_by_key(self.after.namesakes(self.row), row_key(self.row))


def overrule(objections: Sequence[Finding], *, force: bool) -> tuple[Finding, ...]:
    """Refuse, or with `force` give the objections back as warnings."""
    if objections and not force:
        step = msg("{option} writes it anyway", option=FORCE)
        errors = (replace(objection, severity="error") for objection in objections)
        raise DshconfError(*(with_further_step(error, step, alternative=True) for error in errors))
    return tuple(replace(objection, severity="warning", hint=EMPTY) for objection in objections)


def hidden(outcome: Outcome, final: Row | None) -> Finding:
    """Object to an edit that a later layer hides. `final` is the row once every layer is applied."""
    row, key = outcome.row, outcome.path[0]
    if final is None:
        above = {row_key(each) for each in row.ancestors()}
        place = [each for each in outcome.after.rows if row_key(each) in above][-1].origin_of("config")
    elif row_key(final) != row_key(row):
        place = final.origin
    else:
        place = final.origin_of(key)
    layer = next((each for each in outcome.after.stack.layers if each.name == place.layer), None)
    if layer is None or layer.kind == "telemetry":
        message = msg(
            '{variable} sets `{key}` of row "{row}", and would hide this edit',
            variable=place.layer,
            key=key,
            row=row.label,
        )
        return Finding("hidden-edit", "error", message, msg("unset that variable"))
    name = msg("the home patch") if layer.kind == "home" else msg("the overlay {file}", file=layer.name)
    if final is None:
        message = msg(
            '{layer} is applied later and leaves row "{row}" out, so it would hide this edit', layer=name, row=row.label
        )
    elif row_key(final) != row_key(row):
        message = msg(
            '{layer} is applied later and inserts another row "{row}", so it would hide this edit',
            layer=name,
            row=row.label,
        )
    else:
        message = msg(
            '{layer} is applied later and sets `{key}` of row "{row}", so it would hide this edit',
            layer=name,
            key=key,
            row=row.label,
        )
    return Finding("hidden-edit", "error", message, edit_there(layer), place)


def too_early(row: Row) -> Finding:
    message = msg('row "{row}" is inserted by a later layer, so this one cannot change it', row=row.label)
    layer = next(each for each in row.composition.layers if each.name == row.origin.layer)
    return Finding("hidden-edit", "error", message, edit_there(layer), row.origin)


def edit_there(layer: Layer) -> Message:
    return msg("edit that layer with {option}", option=Option("layer", "home" if layer.kind == "home" else layer.name))


def objections(outcome: Outcome) -> Iterator[Finding]:
    row, value, edited = outcome.row, outcome.value, outcome.edited_row
    asks_for_it = outcome.action in ("set", "disable") and outcome.path in (("disabled",), ("group",))
    if asks_for_it and edited.ignores_disabled and truthy(edited.data.get("disabled")):
        message = msg(
            'row "{row}" is marked as a group and is none, so dsh ignores its `disabled` and starts it', row=row.label
        )
        hint = msg("its `group` must be false first")
        yield Finding("disabled-ignored", "error", message, hint, row.origin_of("group"))
    if outcome.action == "set" and outcome.path == ("disabled",) and isinstance(value, str) and value:
        message = msg('dsh reads "{text}" as text, and any text disables a row', text=value)
        yield Finding("bad-value", "error", message, msg("use enable or disable"))
    presets = _presets_with_twin(outcome)
    turns_off = outcome.path == ("disabled",) and truthy(value) and not is_js(value)
    needs_it_on = outcome.action in ("set", "disable") and (turns_off or outcome.path[0] == "config")
    if presets and needs_it_on and switch(row, outcome.after.decider).position == "off":
        message = msg(
            'the host\'s row "{row}" is off; the one that agents use is in preset {presets}',
            row=row.label,
            presets=quoted(presets),
        )
        yield Finding("row-in-preset", "error", message, add_preset(presets))


def _presets_with_twin(outcome: Outcome) -> list[str]:
    row = outcome.row
    twins = (each for each in outcome.after.namesakes(row) if row.id and not row.preset)
    return list(dict.fromkeys(twin.preset for twin in twins if twin.preset))


def remarks(outcome: Outcome, *, on_secrets: bool) -> Iterator[Finding]:
    row, edited = outcome.row, outcome.edited_row
    state = switch(edited, outcome.after.decider)
    asked_for = outcome.path == ("disabled",) and state.row is edited
    if outcome.action in ("set", "enable") and state.position == "off" and not asked_for:
        message = msg('row "{row}" is off', row=row.label)
        if state.row is not edited:
            message = msg('row "{row}" is off, since its group "{group}" is', row=row.label, group=state.row.label)
        yield notice("row-is-off", message, msg("enable {row}", row=state.row.label))
    if winner := _replacement(outcome):
        message = msg('a later row reuses the id "{row}", so dsh does not mount the edited one', row=row.label)
        yield notice("row-is-replaced", message, location=winner.origin)
    if outcome.action == "enable" and is_js(outcome.value):
        message = msg("the row is on by a !!js condition, which may turn it off elsewhere")
        yield notice("conditional-row", message, msg("to drop the condition, set its `disabled` to false"))
    if outcome.action == "unset":
        yield from _about_unset(outcome)
    if outcome.changes_file:
        yield from _about_the_write(outcome)
        if on_secrets and outcome.target.may_be_shared:
            yield from _copied_secret(outcome)


def _replacement(outcome: Outcome) -> Row | None:
    row = outcome.final_row
    if row is None:
        return None
    last = next(each for each in reversed(outcome.after.namesakes(row)) if each.slot == row.slot)
    return None if last is row else last


def _about_unset(outcome: Outcome) -> Iterator[Finding]:
    row, path = outcome.row, outcome.path
    earlier = value_at(outcome.inherited, *path)
    if outcome.value is not ABSENT and len(path) == 1:
        message = msg(
            "`{key}` keeps its inherited value, since a patch cannot remove a key of the row itself", key=path[0]
        )
        yield notice("inherited-value", message, msg("set it to null to blank it"))
    elif earlier is not ABSENT and outcome.changes_file:
        message = msg(
            "{key} is now absent, though a lower layer sets it, so the plugin's default applies", key=dotted(path)
        )
        hint = msg("unset {option} gives it the lower layer's value", option=Option("inherit"))
        yield notice("inherited-value", message, hint)
    elif earlier is ABSENT and not outcome.changes_file:
        known = (dotted(leaf[:end]) for leaf, _ in leaves(row.data) for end in range(1, len(leaf) + 1))
        message = msg('row "{row}" has no {key}', row=row.label, key=dotted(path))
        yield notice("unknown-key", message, did_you_mean(dotted(path), known))


def _about_the_write(outcome: Outcome) -> Iterator[Finding]:
    row, layer = outcome.row, outcome.target.layer
    if row.preset and row.origin.layer != layer.name:
        message = msg(
            'preset "{preset}" is now restated whole, and this copy hides what a later dsh changes in it',
            preset=row.preset,
        )
        hint = msg("after an upgrade, `{command}` merges the two", command=MIGRATE)
        yield notice("preset-restated", message, no_remedy(hint))
    if (presets := _presets_with_twin(outcome)) and outcome.path == ("disabled",):
        label, names = row.label, quoted(presets)
        if truthy(outcome.value):
            message = msg('this is the host\'s row; a row "{row}" stays in preset {presets}', row=label, presets=names)
        else:
            message = msg(
                'this is the host\'s row; a row "{row}" is separate from the one in preset {presets}',
                row=label,
                presets=names,
            )
        yield notice("row-in-preset", message)
    if layer.kind == "home":
        message = msg("the home patch applies to every profile, and outranks each profile's own patch")
        yield notice("home-layer", message)
        yield from _locked_in_ui(outcome)
    if layer.kind == "overlay" and outcome.target.found is None:
        hint = msg("dsh applies this file only when given {option}", option=Option("patch", layer.name))
        yield advice("new-overlay", hint)


def _locked_in_ui(outcome: Outcome) -> Iterator[Finding]:
    """0.2.1 saves settings to the profile's patch, and refuses those that a later layer would hide."""
    edited, layer = outcome.edited_row, outcome.target.layer
    is_locked = not edited.preset and edited.origin_of("config").layer == layer.name and "config" in edited.data
    plugin = outcome.after.catalog.plugin(edited.name or "") if is_locked else None
    if plugin and any(inner.get("volatile") for inner in (known_keys(plugin.schema) or {}).values()):
        message = msg(
            'while the home patch sets the config of row "{row}", dsh\'s UI cannot save its settings', row=edited.label
        )
        hint = msg("set it in the profile's patch instead, if you change it in the UI too")
        yield notice("home-layer", message, hint)


def _copied_secret(outcome: Outcome) -> Iterator[Finding]:
    """A row that no patch reaches is restated with all that the `config` above it holds."""
    row, edited, layer = outcome.row, outcome.edited_row, outcome.target.layer
    kept = with_value(row.data, outcome.path, ABSENT)
    holders = [(row, edited, outcome.path[0], kept)]
    holders += [(old, new, "config", old.data) for old, new in zip(row.ancestors(), edited.ancestors(), strict=True)]
    for old, new, key, data in holders:
        copied = value_at(data, key)
        restated = old.origin_of(key).layer != layer.name == new.origin_of(key).layer
        if restated and has_secret(copied, (key,)):
            message = msg("restating `{key}` copies a secret from a lower layer into this file", key=key)
            hint = msg("keep it out of version control")
            if layer.kind == "home":
                hint = msg("every profile reads it there")
            yield Finding("secret-copied", "warning", message, hint, new.origin_of(key))
            return
