"""Plan `set`, `unset`, `enable` and `disable`: one value changes, and recomposing proves that nothing else does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.base.remedies import FORCE, Command, Option, Remedy
from dshconf.composition.diff import TreeChange
from dshconf.composition.rows import Row
from dshconf.editing.copies import new_bases
from dshconf.editing.plan import Plan, chain, foresee, to_text
from dshconf.editing.rows.objections import Outcome, hidden, objections, overrule, remarks, too_early
from dshconf.editing.rows.restate import full_path, inherited_data, ways
from dshconf.editing.rows.session_faults import outranking_setting, session_faults
from dshconf.editing.rows.targets import EditedFile, check_presets_are_rows, choose_row, open_layer
from dshconf.editing.rows.typed_values import as_typed
from dshconf.editing.rows.validation import config_faults, value_faults
from dshconf.editing.secret_copies import kept_private, secret_objections
from dshconf.editing.text.keys import Spellings, parse_key, parse_value, with_value
from dshconf.editing.writes import Write
from dshconf.explain.rows import RowKey, find_by_key, row_key
from dshconf.home.profiles import profile_names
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


def plan_switches(
    selection: Selection,
    action: Literal["enable", "disable"],
    rows: Sequence[str | RowKey],
    preset: str | None = None,
    layer: str | Path = "profile",
    *,
    force: bool = False,
) -> Plan:
    """Plan to switch rows on or off in one write. If one of them is refused, all are."""
    first = target = open_layer(selection, layer)
    plans, labels = [], []
    for row in dict.fromkeys(rows):
        edit = Edit(action, row, preset=preset)
        labels.append(_row_within(target, edit).label)
        plans.append(plan_on(target, edit, force=force))
        target = target.after(plans[-1])
        if plans[1:]:  # each plan holds two compositions, so they are not all kept
            plans = [chain("", first.inspection, plans)]
    if len(labels) == 1:
        return plans[0]
    words = [action, *labels, *(["--preset", preset] if preset else [])]
    plan = chain(" ".join(words), first.inspection, plans)
    return replace(plan, notices=(*plan.notices, *_also_profiles(selection, labels)))


def _also_profiles(selection: Selection, rows: Sequence[str]) -> Iterator[Finding]:
    """`disable headless web tool-web` may mean two profiles, and `web` is a row too."""
    for name in profile_names(selection.home, selection.runtime):
        if name in rows and name != selection.profile:
            message = msg('"{name}" is taken for the row of that id, and not for the profile', name=name)
            yield notice("row-or-profile", message, msg("to change several profiles, run the command once for each"))


def plan_on(target: EditedFile, edit: Edit, *, force: bool = False, strict: bool = False) -> Plan:
    """Plan an edit of an open file. `strict` objects to a doubtful config too, for a caller who sees no warning."""
    before = target.inspection
    row = _row_within(target, edit)
    path = parse_key(edit.key, row.data)
    value, type_notes = as_typed(before, row, path, edit.value, edit.spellings)
    edit = replace(edit, value=value)
    inherited = inherited_data(row, target.below.rows)
    data = _edited(row, edit, path, inherited, before)
    wanted = value_at(data, *path)
    writes: tuple[Write, ...] = ()
    after = before
    if not same(data, row.data):
        write, after = rewrite(target, row, data)
        writes = (write,)
    outcome = Outcome(target, edit.action, row, path, wanted, inherited, after)
    old, new = (_counterpart(side, row, edit) for side in (before, after))
    is_hidden = not (new and _holds(new.data, data, path, edit.action))
    objected = [*([hidden(outcome, new)] if is_hidden else []), *objections(outcome)]
    faults = list(value_faults(before, row, wanted)) if edit.action == "set" else []
    if writes and path[0] == "config":
        faults += config_faults(before, row, value_at(data, "config"))
        faults += [*outranking_setting(outcome), *session_faults(outcome)]
    if writes and target.may_be_shared:
        from dshconf.editing.rows.shared_files import spills

        faults += spills(target, to_text(writes[0].after or b""), row, path)
    copied = secret_objections(before, after, target.file, edit.value) if writes and not target.is_in_memory else []
    faults += copied
    grave = ("error", "warning") if strict else ("error",)
    warnings = overrule([*objected, *(fault for fault in faults if fault.severity in grave)], force=force)
    doubts = (fault for fault in faults if fault.severity not in grave)
    notices = (*before.caveats, *warnings, *doubts, *type_notes, *remarks(outcome, on_secrets=not copied))
    proved = _only_change(before, after, old, new, path)
    if proved is None and not force:
        message = msg("with the later layers applied, this edit would change more than it was asked to")
        hint = msg("see it with {force} {dry_run}", force=FORCE, dry_run=Option("dry-run"))
        raise refusal("side-effect", message, hint, target.place)
    created = target.scaffold if writes else ()
    bases = new_bases(before, after) if writes else ()
    plan = Plan(_summary(edit, row, path), before, after, writes, notices, created, proved=proved, bases=bases)
    return kept_private(plan)


def rewrite(target: EditedFile, row: Row, data: Mapping) -> tuple[Write, Inspection]:
    """Plan the write that gives a row of `target.through` this data, which differs from its own in one key."""
    key = next(key for key in {**row.data, **data} if not same(value_at(row.data, key), value_at(data, key)))
    expected = with_value(row.composition.entries, full_path(row), data)
    splicer = target.splicer
    for way in ways(row, key, data.get(key, ABSENT)):
        try:
            write = target.write_of(way(splicer).text)
            after = foresee(target.inspection, [write])
            if not after.stack.fatal and same(target.through(after).composition.entries, expected):
                return write, after
        except (UnreadableError, DshconfError):
            continue
    message = msg(
        'no edit of this file was found that changes `{key}` of row "{row}" and nothing else', key=key, row=row.label
    )
    hint = msg("edit it by hand; anchors, unusual YAML and values that JSON lacks can cause this")
    if row.id is None:
        hint = msg("patches find a row by its id, and this row has none")
    raise refusal("cannot-edit", message, hint, target.place)


def _row_within(target: EditedFile, edit: Edit) -> Row:
    try:
        row = choose_row(target.through(target.inspection).rows, edit.row, edit.preset)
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


def _counterpart(inspection: Inspection, row: Row, edit: Edit) -> Row | None:
    """The row that answers to the same name once every layer is applied."""
    if row.id is None or not isinstance(edit.row, str) or edit.row == row.address != row.id:
        return find_by_key(inspection.rows, row_key(row))
    return next((each for each in reversed(inspection.rows) if (each.id, each.preset) == (row.id, row.preset)), None)


def _holds(final: Mapping, data: Mapping, path: KeyPath, action: str) -> bool:
    found, wanted = value_at(final, *path), value_at(data, *path)
    if action in ("enable", "disable") and not is_js(found):
        return truthy(found) == (action == "disable")
    if action != "set" and isinstance(path[-1], int):  # the next item has taken the index
        return same(value_at(final, *path[:-1]), value_at(data, *path[:-1]))
    return same(found, wanted)


def _only_change(
    before: Inspection, after: Inspection, old: Row | None, new: Row | None, path: KeyPath
) -> tuple[TreeChange, ...] | None:
    """What changes with every layer applied, or None if it is more than this key of this row."""
    entries = before.composition.entries
    if same(entries, after.composition.entries):
        return ()
    if not (old and new):
        return None
    expected = with_value(entries, (*full_path(old), path[0]), value_at(new.data, path[0]))
    if not same(expected, after.composition.entries):
        return None
    was, now = value_at(old.data, *path), value_at(new.data, *path)
    holders = value_at(old.data, *path[:-1]), value_at(new.data, *path[:-1])
    if all(isinstance(holder, list) for holder in holders) and len(holders[1]) < len(holders[0]):
        now = ABSENT
    kind: Literal["added", "removed", "changed"] = "changed"
    if was is ABSENT:
        kind = "added"
    elif now is ABSENT:
        kind = "removed"
    return (TreeChange(kind, new, path, was, now, new.origin_of(*path)),)


def _summary(edit: Edit, row: Row, path: KeyPath) -> str:
    if edit.action in ("enable", "disable"):
        summary = f"{edit.action} {row.label}"
    elif edit.action == "inherit":
        summary = f"unset {row.label} {dotted(path)} --inherit"
    else:
        summary = f"{edit.action} {row.label} {dotted(path)}"
    return f"{summary} --preset {row.preset}" if row.preset else summary
