"""Keep a merged preset to the tools, code, hosts and permissions that the user's copy of it had."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base.findings import Finding, Related, notice
from dshconf.base.messages import joined, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command, Option, no_remedy
from dshconf.composition.layers import Layer, Source
from dshconf.composition.rows import Row, children_path
from dshconf.editing.consent import decide
from dshconf.editing.migration.merges import Merge
from dshconf.editing.rows.presets import preset_row
from dshconf.editing.text.keys import with_value
from dshconf.inspection import Inspection
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.compare import compare
from dshconf.review.comparison.widening import Widening
from dshconf.syntax.document import Document
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, dotted, same, value_at
from dshconf.syntax.writer import to_flow

_SWITCH = ("disabled",)


class _Gain(NamedTuple):
    """A key of a merged row that widens the preset."""

    row: Row
    key: KeyPath


def without_gains(merge: Merge, preset: str, own: Value, merged: Value, *, is_moved: bool = False) -> Value:
    """Return the `merged` rows with whatever they give beyond the user's `own` switched off, unless the user agrees.

    A preset that `is_moved` from a folder is migrated only once.
    """
    own = merge.anew().rows(own)
    if not isinstance(own, list) or same(own, merged):
        return merged
    allowance = Allowance(_with_preset(merge, preset, own))
    widenings = _widenings(allowance, _with_preset(merge, preset, merged))
    if not widenings:
        return merged
    message = msg('dsh\'s new defaults widen what preset "{preset}" allows', preset=preset)
    related = [Related(merge.place, each.message) for each in widenings]
    decision = decide(merge.draft.agrees, message, merge.place, related)
    if decision.is_agreed:
        merge.notices.append(decision.finding)
        return merged
    gains = list(dict.fromkeys(_Gain(each.row, each.key) for each in widenings if each.row and each.row.parent))
    held = merged
    for row, key in gains:
        was = allowance.twin(row)
        value = value_at(was.row.data, *key) if was else ABSENT
        held = with_value(held, (*_path(row), *key), True if key == _SWITCH else value)
    if _widenings(allowance, _with_preset(merge, preset, held)):
        merge.take_back([update.name for update in merge.updates])
        what = msg("takes none of dsh's changes, since they widen it and cannot be switched off one by one")
        merge.bases.clear()  # the copy is still behind
        hint = msg("if you want them, repeat this command with {option}", option=Option("yes"))
        if is_moved:
            hint = msg("if you want them, undo this migration, and repeat it with {option}", option=Option("yes"))
        merge.notices.append(notice("restrictions-kept", joined([merge.subject, what], ": "), hint, merge.place))
        return own
    merge.take_back([_name(gain) for gain in gains])
    merge.notices += _notices(merge, preset, gains)
    return held


def _with_preset(merge: Merge, preset: str, rows: Value) -> Inspection:
    """Return the profile with these rows in the preset, as if the user had written them."""
    inspection = merge.draft.inspection
    row = preset_row({"id": preset, "plugins": rows})
    patch: Mapping = {"insert": [row]}
    for holder in inspection.composed_rows:
        if holder.defines_preset == preset and holder.id:
            patch = {"id": holder.id, "disabled": False, "config": row["config"]}
    file = str(merge.draft.profile_patch.file)
    layer = Layer("migration", "overlay", "loaded", sources=(Source(file, Document([patch], {}, "")),))
    return inspection.with_layers([*inspection.stack.layers, layer])


def _widenings(allowance: Allowance, after: Inspection) -> list[Widening]:
    """A new row of dsh's own that has no tool gives the model nothing, and the other rows may need it."""
    widenings = compare(allowance, after).widens
    return [each for each in widenings if each.kind != "row" or (each.row and allowance.twin(each.row))]


def _path(row: Row) -> KeyPath:
    """Return the way to a row from the list of its preset's rows."""
    parent = row.parent
    assert parent
    inner = children_path(parent.data) or ()
    position = next(number for number, data in enumerate(value_at(parent.data, *inner)) if data is row.data)
    return (position,) if parent.defines_preset else (*_path(parent), *inner, position)


def _name(gain: _Gain) -> str:
    """Name a gain as the merge names its updates."""
    rows = [row.step for row in (gain.row, *gain.row.ancestors()) if row.preset]
    return dotted((*reversed(rows), *(key for key in gain.key if key != "config")))


def _notices(merge: Merge, preset: str, gains: list[_Gain]) -> Iterator[Finding]:
    options: tuple[Option, ...] = (Option("preset", preset),)
    if merge.place.layer not in (None, str(merge.draft.profile_patch.file)):
        options += (Option("layer", merge.place.layer),)
    if rows := tuple(row.step for row, key in gains if key == _SWITCH):
        what = msg("these rows are left off, since your preset did not have them on: {rows}", rows=listing(rows))
        hint = msg("if you want them, run `{command}`", command=Command("enable", rows, options))
        yield notice("restrictions-kept", joined([merge.subject, what], ": "), no_remedy(hint), merge.place)
    for row, key in gains:
        if key == _SWITCH:
            continue
        command = Command("unset", (row.step, dotted(key)), options)
        if (value := value_at(row.data, *key)) is not ABSENT:
            command = Command("set", (row.step, dotted(key), to_flow(value)), options)
        what = msg('row "{row}" keeps your {key}, since the new default allows more', row=row.step, key=dotted(key))
        hint = msg("if you want the new default, run `{command}`", command=command)
        yield notice("restrictions-kept", joined([merge.subject, what], ": "), no_remedy(hint), merge.place)
