"""Plan `set`, `unset`, `enable` and `disable`: one value changes, and recomposing proves that nothing else does."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import FORCE, Command, Option, Remedy
from dshconf.composition.blame import RowHistory
from dshconf.composition.diff import TreeChange, origin_of_loss
from dshconf.composition.rows import Row
from dshconf.editing.copies import new_bases
from dshconf.editing.plan import Plan, foresee, to_text
from dshconf.editing.rows.objections import Outcome, hidden, objections, overrule, remarks, too_early
from dshconf.editing.rows.restate import Ways, inherited_data, with_rows
from dshconf.editing.rows.session_faults import outranking_setting, session_faults
from dshconf.editing.rows.targets import EditedFile, check_presets_are_rows, choose_row, open_layer
from dshconf.editing.rows.typed_values import as_typed
from dshconf.editing.rows.validation import config_faults, value_faults
from dshconf.editing.secret_copies import kept_private, secret_objections
from dshconf.editing.text.keys import Spellings, parse_key, parse_value, with_value
from dshconf.editing.writes import Write
from dshconf.explain.rows import RowKey, find_by_key, row_key
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.mount.switches import own_switch
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, dotted, is_js, same, truthy, value_at


@frozen
class Edit:
    """A change to one key of a row. `unset` takes the key out, and `inherit` gives it the lower layers' value."""

    action: Literal["set", "unset", "inherit", "enable", "disable"]
    row: str | RowKey  # text is an id, an address or a package
    key: str | KeyPath = "disabled"
    value: Value = ABSENT
    preset: str | None = None
    spellings: Spellings = ()  # of a value that was typed


def edit_of(remedy: Remedy, selection: Selection) -> Edit | None:
    """Return the edit of one row that a remedy stands for, if it is one and leaves nothing to fill in."""
    if not isinstance(remedy, Command) or remedy.has_blanks or not remedy.arguments:
        return None
    preset = dict(remedy.options).get("preset")
    for action in ("enable", "disable"):
        if remedy.name == action and len(remedy.arguments) == 1:
            return Edit(action, remedy.arguments[0], preset=preset)
    if remedy.name == "unset":
        return Edit("unset", remedy.arguments[0], remedy.arguments[1], preset=preset)
    if remedy.name != "set":
        return None
    row, key, text = remedy.arguments
    value, spellings = parse_value(text, "yaml", selection.runtime.patch_parser)
    return Edit("set", row, key, value, preset, spellings)


def plan_edit(selection: Selection, edit: Edit, layer: str | Path = "profile", *, force: bool = False) -> Plan:
    """Plan an edit of a layer. `force` turns objections, such as a later layer that hides it, into warnings."""
    return plan_on(open_layer(selection, layer), edit, force=force)


class WantedRow(NamedTuple):
    """What an edit is to make of a row, with the layers up to the edited one."""

    edit: Edit
    row: Row
    path: KeyPath
    data: Mapping
    inherited: Mapping
    notes: list[Finding]

    @property
    def is_idle(self) -> bool:
        return same(self.data, self.row.data)


def change_of(target: EditedFile, edit: Edit) -> WantedRow:
    before, row = target.inspection, _row_within(target, edit)
    path = parse_key(edit.key, row.data)
    value, notes = as_typed(before, row, path, edit.value, edit.spellings)
    edit = replace(edit, value=value)
    inherited = inherited_data(row, target.below.namesakes(row))
    return WantedRow(edit, row, path, _edited(row, edit, path, inherited, before), inherited, notes)


def plan_on(target: EditedFile, edit: Edit, *, force: bool = False, strict: bool = False) -> Plan:
    """Plan an edit of an open file. `strict` objects to a doubtful config too, for a caller who sees no warning."""
    change = change_of(target, edit)
    rewritten = None if change.is_idle else rewrite(target, change.row, change.data)
    return judged_plan(target, [change], rewritten, force=force, strict=strict)


def judged_plan(
    target: EditedFile,
    changes: Sequence[WantedRow],
    rewritten: tuple[Write, Inspection] | None,
    *,
    force: bool = False,
    strict: bool = False,
) -> Plan:
    """Make the plan of a write that changes one key of some rows, or refuse it for what else it does."""
    before, (edit, row, path, *_) = target.inspection, changes[0]
    writes, after = ((rewritten[0],), rewritten[1]) if rewritten else ((), before)
    outcomes = [_outcome(target, change, after) for change in changes]
    objected: list[Finding] = []
    faults: list[Finding] = []
    for change, outcome in zip(changes, outcomes, strict=True):
        new = _counterpart(after, change)
        if not (new and _holds(new.data, change.data, path, edit.action)):
            objected.append(hidden(outcome, new))
        objected += objections(outcome)
        faults += _faults(change, outcome)
    if writes and target.may_be_shared:
        from dshconf.editing.rows.shared_files import spills

        faults += spills(target, to_text(writes[0].after or b""), [change.row for change in changes], path)
    copied = secret_objections(before, after, target.file, edit.value) if writes and not target.is_in_memory else []
    faults += copied
    grave = ("error", "warning") if strict else ("error",)
    warnings = overrule([*objected, *(fault for fault in faults if fault.severity in grave)], force=force)
    notices = [*before.caveats, *warnings, *(fault for fault in faults if fault.severity not in grave)]
    for change, outcome in zip(changes, outcomes, strict=True):
        notices += (*change.notes, *remarks(outcome, on_secrets=not copied))
    proved = _only_changes(before, after, changes)
    if proved is None and not force:
        message = msg("with the later layers applied, this edit would change more than it was asked to")
        hint = msg("see it with {force} {dry_run}", force=FORCE, dry_run=Option("dry-run"))
        raise refusal("side-effect", message, hint, target.place)
    created = target.scaffold if writes else ()
    bases = new_bases(before, after) if writes else ()
    plan = Plan(_summary(edit, row, path), before, after, writes, tuple(notices), created, proved=proved, bases=bases)
    return kept_private(plan)


def _outcome(target: EditedFile, change: WantedRow, after: Inspection) -> Outcome:
    edit, row, path, data, inherited, _ = change
    return Outcome(target, edit.action, row, path, value_at(data, *path), inherited, after, not change.is_idle)


def _faults(change: WantedRow, outcome: Outcome) -> Iterator[Finding]:
    before, row = outcome.target.inspection, change.row
    if outcome.action == "set":
        yield from value_faults(before, row, outcome.value)
    if outcome.changes_file and change.path[0] == "config":
        yield from config_faults(before, row, value_at(change.data, "config"))
        yield from outranking_setting(outcome)
        yield from session_faults(outcome)


def rewrite(target: EditedFile, row: Row, data: Mapping) -> tuple[Write, Inspection]:
    """Plan the write that gives a row of `target.through` this data, which differs from its own in one key."""
    key = next(key for key in {**row.data, **data} if not same(value_at(row.data, key), value_at(data, key)))
    splicer = target.splicer
    for way in Ways([row]).of(row, key, data.get(key, ABSENT)):
        with contextlib.suppress(UnreadableError, DshconfError):
            if rewritten := proved_write(target, way(splicer).text, {row: data}):
                return rewritten
    message = msg(
        'no edit of this file was found that changes `{key}` of row "{row}" and nothing else', key=key, row=row.label
    )
    hint = msg("edit it by hand; anchors, unusual YAML and values that JSON lacks can cause this")
    if row.id is None:
        hint = msg("patches find a row by its id, and this row has none")
    raise refusal("cannot-edit", message, hint, target.place)


def proved_write(target: EditedFile, text: str, changed: dict[Row, Mapping]) -> tuple[Write, Inspection] | None:
    """Return the write of a text and the profile after it, if it gives these rows this data and does nothing else."""
    write = target.write_of(text)
    after = foresee(target.inspection, [write])
    expected = with_rows(target.through(target.inspection).composed_rows, changed)
    if after.stack.fatal or not same(target.through(after).composition.entries, expected):
        return None
    return write, after


def _row_within(target: EditedFile, edit: Edit) -> Row:
    within = target.through(target.inspection)
    by_id = within.rows_by_id.get(edit.row, []) if isinstance(edit.row, str) else []
    in_scope = [row for row in by_id if edit.preset in (None, row.preset)]
    try:
        row = choose_row(in_scope or within.rows, edit.row, edit.preset)
    except DshconfError:
        raise DshconfError(too_early(choose_row(target.inspection.rows, edit.row, edit.preset))) from None
    check_presets_are_rows(target, row)
    return row


def _edited(row: Row, edit: Edit, path: KeyPath, inherited: Mapping, inspection: Inspection) -> Mapping:
    now, earlier = value_at(row.data, *path), value_at(inherited, *path)
    value = edit.value
    if edit.action == "disable":
        value = now if truthy(now) and not is_js(now) and not isinstance(now, str) else True
    elif edit.action == "enable":
        # An inherited condition that holds here is kept, so that the patch stays right on other systems.
        states = (own_switch(replace(row, data={"disabled": each}), inspection.decider) for each in (now, earlier))
        value = next((state.row.data["disabled"] for state in states if state.position == "on"), False)
    elif edit.action == "inherit" or (edit.action == "unset" and len(path) == 1 and not row.preset):
        value = earlier  # a patch can replace a key of the row, but never remove it
    data: Mapping = with_value(row.data, path, value)
    if value is ABSENT and now is not ABSENT:
        for end in range(len(path) - 1, 0, -1):  # the containers that only this key needed
            below = value_at(inherited, *path[:end])
            if value_at(data, *path[:end]) in ({}, []) and (below is ABSENT or below is None):
                data = with_value(data, path[:end], below)
    return data


def _counterpart(inspection: Inspection, change: WantedRow) -> Row | None:
    """The row that answers to the same name once every layer is applied."""
    row, asked, namesakes = change.row, change.edit.row, inspection.namesakes(change.row)
    if row.id is None or not isinstance(asked, str) or asked == row.address != row.id:
        return find_by_key(namesakes, row_key(row))
    return next((each for each in reversed(namesakes) if each.preset == row.preset), None)


def _holds(final: Mapping, data: Mapping, path: KeyPath, action: str) -> bool:
    found, wanted = value_at(final, *path), value_at(data, *path)
    if action in ("enable", "disable") and not is_js(found):
        return truthy(found) == (action == "disable")
    if action != "set" and isinstance(path[-1], int):  # the next item has taken the index
        return same(value_at(final, *path[:-1]), value_at(data, *path[:-1]))
    return same(found, wanted)


def _only_changes(before: Inspection, after: Inspection, changes: Sequence[WantedRow]) -> tuple[TreeChange, ...] | None:
    """What changes with every layer applied, or None if it is more than this key of these rows."""
    if same(before.composition.entries, after.composition.entries):
        return ()
    changed, found = {}, []
    for change in changes:
        old, new, key = _counterpart(before, change), _counterpart(after, change), change.path[0]
        if old and new and not same(value_at(old.data, key), value_at(new.data, key)):
            changed[old] = with_value(old.data, (key,), value_at(new.data, key))
            found.append(_tree_change(old, new, change.path))
    if not (changed and same(with_rows(before.composed_rows, changed), after.composition.entries)):
        return None
    return tuple(found)


def _tree_change(old: Row, new: Row, path: KeyPath) -> TreeChange:
    was, now = value_at(old.data, *path), value_at(new.data, *path)
    holders = value_at(old.data, *path[:-1]), value_at(new.data, *path[:-1])
    if all(isinstance(holder, list) for holder in holders) and len(holders[1]) < len(holders[0]):
        now = ABSENT
    if now is ABSENT and was is not ABSENT:
        return TreeChange("removed", new, path, was, now, origin_of_loss(old, new, path, RowHistory()))
    return TreeChange("added" if was is ABSENT else "changed", new, path, was, now, new.origin_of(*path))


def _summary(edit: Edit, row: Row, path: KeyPath) -> str:
    if edit.action in ("enable", "disable"):
        summary = f"{edit.action} {row.label}"
    elif edit.action == "inherit":
        summary = f"unset {row.label} {dotted(path)} --inherit"
    else:
        summary = f"{edit.action} {row.label} {dotted(path)}"
    return f"{summary} --preset {row.preset}" if row.preset else summary
