"""Patches that have outlived their plugin. They are no typos, so none may be aimed at a plugin of a similar name."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.editing.fixes.common_fixers import is_typo
from dshconf.editing.plan import Plan, foresee
from dshconf.editing.rows.targets import open_layer
from dshconf.home.stack import Selection
from dshconf.rescue.doctor import comments
from dshconf.rescue.doctor.comebacks import taking_back
from dshconf.rescue.doctor.examination import Examination
from dshconf.rescue.doctor.steps import Treatment, in_turn, lines_have_changed
from dshconf.syntax.document import UnreadableError


def is_leftover(now: Examination, finding: Finding) -> bool:
    """Tell whether a skipped patch is `doctor`'s own, or resembles another plugin's row by more than a slip."""
    if finding.rule is not rules.UNKNOWN_TARGET or not finding.row:
        return False
    if _mark_of(now, finding):
        return True
    if not finding.suggestion or finding.subject or is_typo(finding.row, finding.suggestion):
        return False
    return any(row.id == finding.suggestion and mounted.is_foreign for row, mounted in now.mount.rows.items())


def tidy_up(now: Examination, finding: Finding) -> Iterator[Treatment]:
    """Take out what `doctor` wrote for a plugin that has since been uninstalled."""
    mark = _mark_of(now, finding) if finding.rule is rules.UNKNOWN_TARGET else None
    if mark and mark.was is None:
        own = (partial(comments.plan_without_comment, mark=mark), partial(_plan_removal, mark=mark))
        what = msg('take out the lines that doctor wrote for row "{row}", which is gone', row=mark.row)
        # The line restricts nothing, since its row is gone, and what was given back is dsh's own default again.
        yield Treatment("mend", what, finding, in_turn(*own, *taking_back(now.inspection, mark.row)), None)


def _mark_of(now: Examination, finding: Finding) -> comments.Mark | None:
    file = finding.location.file if finding.location else None
    marks = (mark for mark in comments.marks(now.inspection) if mark.place.file == file)
    return next((mark for mark in marks if mark.row == mark.owner == finding.row), None)


def _plan_removal(selection: Selection, mark: comments.Mark) -> Plan:
    """An entry to which the user has added a key of their own stays."""
    target, entry = open_layer(selection, Path(mark.place.file or "")), {"id": mark.row, "disabled": True}
    try:
        write = target.write_of(target.splicer.remove((list(target.layer.patches).index(entry),)).text)
    except (ValueError, UnreadableError):
        raise lines_have_changed() from None
    return Plan("doctor", target.inspection, foresee(target.inspection, [write]), (write,))
