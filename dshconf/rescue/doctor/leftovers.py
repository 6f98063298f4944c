"""Patches that have outlived their plugin. They are no typos, so none may be aimed at a plugin of a similar name."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dshconf.base import rules
from dshconf.base.errors import refusal
from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.composition.rows import Row
from dshconf.editing.fixes.common_fixers import is_typo
from dshconf.editing.plan import Plan, foresee
from dshconf.editing.rows.shared_files import others_after
from dshconf.editing.rows.targets import open_layer
from dshconf.home.stack import Selection
from dshconf.rescue.doctor import comments
from dshconf.rescue.doctor.comebacks import taking_back
from dshconf.rescue.doctor.examination import Examination
from dshconf.rescue.doctor.steps import Treatment, in_turn, lines_have_changed
from dshconf.syntax.document import UnreadableError


def is_leftover(now: Examination, finding: Finding) -> bool:
    """Tell whether a skipped patch is `doctor`'s own, or resembles another row by more than a slip."""
    if finding.rule is not rules.UNKNOWN_TARGET or not finding.row:
        return False
    if _mark_of(now, finding):
        return True
    if not finding.suggestion or finding.subject or is_typo(finding.row, finding.suggestion):
        return False
    rows = [mounted for row, mounted in now.mount.rows.items() if row.id == finding.suggestion]
    return any(mounted.is_foreign or not _is_other_name_of(mounted.row, finding.row) for mounted in rows)


def _is_other_name_of(row: Row, written: str) -> bool:
    """Tell whether a name is a part of the id of one of dsh's rows, or of its package's name."""
    return written in row.label or written in (row.name or "")


def tidy_up(now: Examination, finding: Finding) -> Iterator[Treatment]:
    """Take out what `doctor` wrote for a plugin that has since been uninstalled."""
    mark = _mark_of(now, finding) if finding.rule is rules.UNKNOWN_TARGET else None
    may_come_back = any(layer.bundle and layer.status != "loaded" for layer in now.inspection.stack.layers)
    if mark and mark.was is None and not may_come_back:
        own = (partial(comments.plan_without_comment, mark=mark), partial(_plan_removal, mark=mark))
        what = msg('take out the lines that doctor wrote for row "{row}", which is gone', row=mark.row)
        # The line restricts nothing, since its row is gone, and what was given back is dsh's own default again.
        yield Treatment("mend", what, finding, in_turn(*own, *taking_back(now.inspection, mark.row)), None)


def _mark_of(now: Examination, finding: Finding) -> comments.Mark | None:
    file = finding.location.file if finding.location else None
    marks = (mark for mark in comments.marks(now.inspection) if mark.place.file == file)
    return next((mark for mark in marks if mark.row == mark.owner == finding.row), None)


def _plan_removal(selection: Selection, mark: comments.Mark) -> Plan:
    """An entry stays if the user has added a key of their own, or if another profile that reads it has the row."""
    target, entry = open_layer(selection, Path(mark.place.file or "")), {"id": mark.row, "disabled": True}
    try:
        write = target.write_of(target.splicer.remove((list(target.layer.patches).index(entry),)).text)
    except (ValueError, UnreadableError):
        raise lines_have_changed() from None
    if any(row.id == mark.row for other, _ in others_after(target.inspection, [write]) for row in other.rows):
        raise refusal("cannot-edit", msg("another profile has this row"), msg("edit the file by hand"))
    return Plan("doctor", target.inspection, foresee(target.inspection, [write]), (write,))
