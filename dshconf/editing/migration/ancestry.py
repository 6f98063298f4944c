"""Tell which of some old defaults a user's text may have been copied from.

Anyone can delete a row or flip a switch, so neither is evidence. A key, a row or a long text that the user's text
shares with a default is evidence, and so is the order of its rows.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TypeAlias

from dshconf.composition.rows import is_row_list, steps
from dshconf.editing.rebase import Outline, outline
from dshconf.syntax.values import KeyPath, Value, is_mapping
from dshconf.syntax.writer import to_flow

Marks: TypeAlias = set[tuple[str, KeyPath]]  # each is a kind of evidence, and its place
_LONG_TEXT = 24  # characters; a user may well have typed a shorter value


def shared_marks(mine: Value, default: Outline, path: KeyPath = ()) -> Marks:
    """Return what `mine` has in common with a default, and is unlikely to have by chance."""
    marks: Marks = set()
    if is_row_list(mine) and isinstance(default, list):
        own, theirs = dict(steps(mine)), dict(default)
        if [name for name in own if name in theirs] == [name for name in theirs if name in own]:
            marks.add(("order", path))
    elif is_mapping(mine) and isinstance(default, dict):
        own, theirs = mine, default
    else:
        if len(to_flow(mine)) >= _LONG_TEXT and outline(mine) == default:
            marks.add(("value", path))
        return marks
    for key in own.keys() & theirs.keys():
        marks.add(("key", (*path, key)))
        marks |= shared_marks(own[key], theirs[key], (*path, key))
    return marks


def without_rows(marks: Marks, rows: Collection[str]) -> Marks:
    """Leave out the marks in these top-level rows."""
    return {(kind, path) for kind, path in marks if not path or path[0] not in rows}


def is_ruled_out(marks: Marks, rivals: Sequence[Marks]) -> bool:
    """Return true if a rival has all of these marks and more, or over twice as many."""
    return any(marks < rival or 2 * len(marks) < len(rival) for rival in rivals)
