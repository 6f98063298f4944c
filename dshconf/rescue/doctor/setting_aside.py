"""Get something out of dsh's way without deleting it: a damaged file, a stray folder, or lines of a patch."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dshconf.base import rules
from dshconf.base.findings import Finding, Location
from dshconf.base.messages import Message, msg, plural
from dshconf.editing.plan import Plan
from dshconf.editing.writes import move_folder
from dshconf.fs.copying import MODULES
from dshconf.home.stack import Selection, Stack
from dshconf.inspection import Inspection
from dshconf.plugins.core_copies import copy_holding, core_copy
from dshconf.rescue.doctor import comments
from dshconf.rescue.doctor.examination import Examination
from dshconf.rescue.doctor.steps import Treatment, after_writes, lines_have_changed
from dshconf.syntax.damaged_patches import read_entries
from dshconf.syntax.document import Document, split_lines
from dshconf.syntax.values import ABSENT, KeyPath, Value, value_at

ASIDE_FOLDER = "set-aside"  # in the home


def move_aside(now: Examination, finding: Finding) -> Iterator[Treatment]:
    return (moving_aside(now, finding, path) for path in _in_the_way(now, finding))


def moving_aside(now: Examination, finding: Finding, path: Path) -> Treatment:
    home = now.inspection.stack.selection.home
    target = _free_name(path, home)
    what = msg("move {path} aside, to {target}", path=_short(path, home), target=_short(target, home))
    if finding.rule is rules.BAD_CREDENTIALS_FILE:
        what = msg("{step}; you have to enter your keys again", step=what)
    return Treatment("move-aside", what, finding, partial(_plan_move, path=path, target=target), None)


def _in_the_way(now: Examination, finding: Finding) -> Iterator[Path]:
    for damage in now.damaged_files:
        if (damage.rule, damage.location) != (finding.rule, finding.location):
            continue
        if damage.rule is rules.CORRUPT_SESSION:
            yield damage.file.parent
        elif damage.rule in (rules.DAMAGED_STORE, rules.BLOCKED_LINK):
            yield damage.file
        elif damage.rule is rules.BAD_CREDENTIALS_FILE and finding.is_fatal and damage.mode == 0o600:
            yield damage.file  # the keys have to be entered again, which is better than no dsh to enter them in
    # An error may blame an old copy of one of dsh's packages. A warning lies in the copy if no package asks for it.
    stack, places = now.inspection.stack, [finding.location]
    if finding.severity == "error":
        places += [related.location for related in finding.related]
    for place in places:
        name = copy_holding(stack, place.file) if place and place.file else None
        if name and core_copy(stack, name).manifest == place:
            yield stack.profile.directory / MODULES / name


def _free_name(path: Path, home: Path) -> Path:
    """A file stays in its folder, which may keep it private. A folder leaves, or dsh and pnpm would meet it."""
    stamp = time.strftime("%Y%m%d")
    can_leave = path.is_dir() and path.is_relative_to(home) and os.stat(path.parent).st_dev == os.stat(home).st_dev
    number = 1
    while True:
        name = stamp if number == 1 else f"{stamp}-{number}"
        target = path.with_name(f"{path.name}.damaged-{name}")
        if can_leave:
            target = home / ASIDE_FOLDER / name / path.relative_to(home)
        if not os.path.lexists(target):
            return target
        number += 1


def _short(path: Path, home: Path) -> Path:
    return path.relative_to(home) if path.is_relative_to(home) else path


def _plan_move(selection: Selection, path: Path, target: Path) -> Plan:
    before = Inspection.load(selection)
    if selection.pending.is_moved(path):
        return Plan("doctor", before, before)
    write = move_folder(path, target)
    return Plan("doctor", before, Inspection.load(after_writes(selection, [write])), (write,), knows_effect=False)


def comment_out(now: Examination, finding: Finding, place: Location | None) -> Iterator[Treatment]:
    """Turn the row or entry at a line of the user's patch into comments. If it does not parse, each damaged entry."""
    stack = now.inspection.stack
    layer = next((each for each in stack.layers if place and each.name == place.file), None)
    if not (place and place.line and layer and layer.kind in ("profile", "home") and layer.name in stack.texts.seen):
        return
    text = stack.texts.seen[layer.name]
    lines = split_lines(text)
    spans = [_without_trailing_comments(lines, span) for span in _spans(stack, text, place.line)]
    if not spans:
        return
    pieces = ["\n".join(lines[first - 1 : last]) for first, last in spans]
    reason = comments.reason_of(finding, now.mount)
    planner = partial(_plan_comment_out, file=Path(layer.name), pieces=pieces, reason=reason)
    what = _lines_of(spans, _short(Path(layer.name), stack.selection.home))
    yield Treatment("comment-out", what, finding, planner, subject=tuple(pieces))


def _spans(stack: Stack, text: str, line: int) -> list[tuple[int, int]]:
    document, damage = read_entries(text, stack.runtime.patch_parser)
    if any(lost.error.rule.is_limit or lost.error.rule is rules.WRONG_ENCODING for lost in damage):
        return []
    if damage:
        return [(lost.first_line, lost.last_line) for lost in damage]
    if span := _row_among_others(document, split_lines(text), line):
        return [span]
    starts = [document.line_of(index) for index in range(len(document.value))]
    above = [start for start in starts if start <= line]
    if not above or starts.count(above[-1]) > 1:  # entries that share a line cannot be parted
        return []
    end = min((start - 1 for start in starts if start > line), default=len(split_lines(text)))
    return [(above[-1], end)]


def _row_among_others(document: Document, lines: list[str], line: int) -> tuple[int, int] | None:
    """Return the lines of the innermost row at a line that shares its list with others, which are to stay."""
    spans = []
    for path in _rows_with_siblings(document.value, ()):
        first = last = document.line_of(*path)
        if dash := re.match(r" *- ", lines[first - 1]):
            while last < len(lines) and (_is_blank(lines[last]) or lines[last].startswith(" " * (dash.end() - 1))):
                last += 1
            spans.append((first, last))
    # In brackets, several rows start on one line.
    return max((span for span in spans if span[0] <= line <= span[1] and spans.count(span) == 1), default=None)


def _rows_with_siblings(rows: Value, path: KeyPath) -> Iterator[KeyPath]:
    for index, row in enumerate(rows if isinstance(rows, list) else ()):
        if path and len(rows) > 1 and value_at(row, "name") is not ABSENT:
            yield (*path, index)
        for key in (("insert",), ("config",), ("config", "plugins")):
            yield from _rows_with_siblings(value_at(row, *key), (*path, index, *key))


def _is_blank(line: str) -> bool:
    return line.strip()[:1] in ("", "#")


def _without_trailing_comments(lines: list[str], span: tuple[int, int]) -> tuple[int, int]:
    first, last = span
    while last > first and _is_blank(lines[last - 1]):
        last -= 1
    return first, last


def _lines_of(spans: list[tuple[int, int]], file: Path) -> Message:
    numbers = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)
    count = sum(last - first + 1 for first, last in spans)
    return plural(
        "turn line {numbers} of {file} into a comment",
        "turn lines {numbers} of {file} into comments",
        count,
        numbers=numbers,
        file=file,
    )


def _plan_comment_out(selection: Selection, file: Path, pieces: list[str], reason: str) -> Plan:
    """The pieces are found by their text, since earlier steps may have moved them."""
    lines, spans = split_lines(Inspection.load(selection).stack.texts.seen[str(file)]), []
    for piece in pieces:
        wanted = piece.split("\n")
        starts = (index for index in range(len(lines)) if lines[index : index + len(wanted)] == wanted)
        found = next((span for index in starts if (span := (index + 1, index + len(wanted))) not in spans), None)
        if found is None:
            raise lines_have_changed()
        spans.append(found)
    return comments.plan_set_aside(selection, file, spans, reason)
