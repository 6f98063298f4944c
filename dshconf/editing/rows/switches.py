"""Plan `enable` and `disable` of several rows. Those whose lines lie apart are spliced, and proved, together."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import msg
from dshconf.composition.rows import Row
from dshconf.editing.plan import Plan, chain
from dshconf.editing.rows.edits import Edit, WantedRow, change_of, judged_plan, plan_on, proved_write
from dshconf.editing.rows.restate import Ways
from dshconf.editing.rows.targets import EditedFile, open_layer
from dshconf.editing.text.line_edits import LineEdits
from dshconf.explain.rows import RowKey
from dshconf.home.profiles import profile_names
from dshconf.home.stack import Selection
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import value_at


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
    edits = [Edit(action, row, preset=preset) for row in dict.fromkeys(rows)]
    if len(edits) == 1:
        return plan_on(target, edits[0], force=force)
    labels = [change_of(target, edit).row.label for edit in edits]
    plan, most = chain("", first.inspection, []), len(edits)
    while edits:
        step, count = _plan_together(target, edits[:most], force=force) or (plan_on(target, edits[0], force=force), 1)
        plan, target = chain("", first.inspection, [plan, step]), target.after(step)
        edits = edits[count:]
        if len(labels) - len(edits) > 1:  # the first row often goes alone, since it replaces the `[]` of a new file
            most = 2 * count  # so that rows which have to go one by one cost no look at all the others
    words = [action, *labels, *(["--preset", preset] if preset else [])]
    notices = (*plan.notices, *_also_profiles(selection, labels))
    return replace(plan, summary=" ".join(words), notices=notices, proved=None)  # to list them in the tree's order


def _plan_together(target: EditedFile, edits: Sequence[Edit], *, force: bool) -> tuple[Plan, int] | None:
    """Plan as many of the first edits as can be proved at once, and count them. None if that is only one."""
    changes = _unrelated(target, edits)
    spliced, splicer, ways = LineEdits(target.text), target.splicer, Ways([change.row for change in changes])
    count = 0
    with contextlib.suppress(UnreadableError):
        for change in changes:
            if not change.is_idle:
                way = next(ways.direct(change.row, "disabled", value_at(change.data, "disabled")), None)
                if not (way and spliced.add(way(splicer).text, may_queue=True)):
                    break
            count += 1
    for size in _sizes(count):
        changed = {change.row: change.data for change in changes[:size] if not change.is_idle}
        rewritten = None
        with contextlib.suppress(UnreadableError, DshconfError):
            rewritten = proved_write(target, spliced.text(len(changed)), changed) if changed else None
        if rewritten or not changed:
            return judged_plan(target, changes[:size], rewritten, force=force), size
    return None


def _sizes(count: int) -> Iterator[int]:
    """One fewer is tried before half, since the last edit may be one that leaves the file without an entry."""
    if count > 1:
        yield count
    count -= 1
    while count > 1:
        yield count
        count //= 2


def _unrelated(target: EditedFile, edits: Sequence[Edit]) -> list[WantedRow]:
    """Return the changes up to the first whose row is, holds or lies in that of an earlier one."""
    changes: list[WantedRow] = []
    rows: set[Row] = set()
    holders: set[Row] = set()
    for edit in edits:
        change = change_of(target, edit)
        row = change.row
        if row in holders or not rows.isdisjoint((row, *row.ancestors())):
            break
        changes.append(change)
        rows.add(row)
        holders.update(row.ancestors())
    return changes


def _also_profiles(selection: Selection, rows: Sequence[str]) -> Iterator[Finding]:
    """`disable headless web tool-web` may mean two profiles, and `web` is a row too."""
    for name in profile_names(selection.home, selection.runtime):
        if name in rows and name != selection.profile:
            message = msg('"{name}" is taken for the row of that id, and not for the profile', name=name)
            yield notice("row-or-profile", message, msg("to change several profiles, run the command once for each"))
