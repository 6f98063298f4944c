"""The comments with which `doctor` marks what it switches off. docs/formats.md describes them; they stay English."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dshconf.base.findings import Finding, Location, cause_of
from dshconf.base.named_tuple import NamedTuple
from dshconf.editing.plan import Plan, foresee, to_bytes, to_text
from dshconf.editing.text.lines import line_span, newline_of, with_a_list
from dshconf.home.profiles import DOCTOR_COMMENT
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount
from dshconf.rescue.doctor.steps import plan_text
from dshconf.syntax.document import decode, split_lines
from dshconf.syntax.values import same

_LONGEST_REASON = 160
_ID = r'"(?:[^"\\]|\\.)*"'
_WAS = "# it was: "
_OWN_SWITCH = re.compile(r"(?P<key>[ -]*disabled: +)(?P<value>\S.*)")
_SWITCHED_OFF = re.compile(rf" *{DOCTOR_COMMENT}disabled (?P<row>{_ID}): [^#\r\n]*(?:{_WAS}(?P<was>.*))?")
_GIVEN_BACK = re.compile(rf" *{DOCTOR_COMMENT}set (?P<key>\S+) of (?P<row>{_ID}) while (?P<owner>{_ID}) is off")
_SET_ASIDE = re.compile(rf"\ufeff?{DOCTOR_COMMENT}set aside the next (?P<count>\d{{1,6}}) line\(s\): ")


class Mark(NamedTuple):
    """A value that `doctor` wrote. `owner` is the row that was switched off, which may be this one."""

    row: str
    key: str
    owner: str
    place: Location
    comment: str
    was: str | None = None  # what the user had written on that line, after the key


def reason_of(finding: Finding, mount: Mount) -> str:
    """Put a finding on one line for a file: in English, without secrets, and with nothing that ends a comment."""
    text = mount.secrets.scrub(f"{finding.rule_id}: {cause_of(finding)!s}", keeps_ids=True)
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).replace("#", "").split())
    return line if len(line) <= _LONGEST_REASON else line[: _LONGEST_REASON - 3] + "..."


def switched_off(row: str, reason: str) -> str:
    return f"{DOCTOR_COMMENT}disabled {json.dumps(row)}: {reason}"


def given_back(row: str, key: str, owner: str) -> str:
    return f"{DOCTOR_COMMENT}set {key} of {json.dumps(row)} while {json.dumps(owner)} is off"


def with_comment(plan: Plan, place: Location, comment: str) -> Plan:
    """Add a comment to the end of a line that a plan writes, unless it would become part of a value."""
    for write in plan.writes:
        if str(write.file) == place.file and place.line and write.after:
            text = to_text(write.after)
            end = line_span(text, place.line)[1]
            commented = replace(write, after=to_bytes(f"{text[:end]}  {comment}{text[end:]}"))
            after = foresee(plan.after, [commented])
            if not after.stack.fatal and same(after.composition.entries, plan.after.composition.entries):
                writes = tuple(commented if each is write else each for each in plan.writes)
                return replace(plan, writes=writes, after=after)
    return plan


def with_old_value(plan: Plan, place: Location, comment: str) -> Plan | None:
    """Do what a plan to disable a row does, on the user's own line, whose value moves into the comment."""
    for write in plan.writes:
        if str(write.file) == place.file and place.line and write.before:
            text = to_text(write.before)
            start, end = line_span(text, place.line)
            if found := _OWN_SWITCH.fullmatch(text, start, end):
                line = f"{found['key']}true  {comment}  {_WAS}{found['value']}"
                kept = replace(write, after=to_bytes(text[:start] + line + text[end:]))
                after = foresee(plan.before, [kept])
                if not after.stack.fatal and same(after.composition.entries, plan.after.composition.entries):
                    return replace(plan, writes=(kept,), after=after)
    return None


def marks(inspection: Inspection) -> Iterator[Mark]:
    for place, line in _lines(inspection):
        if DOCTOR_COMMENT not in line:
            continue
        for found in _SWITCHED_OFF.finditer(line):
            row = _name(found["row"])
            yield Mark(row, "disabled", row, place, found[0], found["was"])
        for found in _GIVEN_BACK.finditer(line):
            yield Mark(_name(found["row"]), found["key"], _name(found["owner"]), place, found[0])


def _name(quoted: str) -> str:
    try:
        return str(json.loads(quoted))
    except ValueError:
        return quoted


def _lines(inspection: Inspection) -> Iterator[tuple[Location, str]]:
    stack = inspection.stack
    for layer in stack.layers:
        if layer.kind in ("profile", "home"):
            for number, line in enumerate(split_lines(stack.texts.seen.get(layer.name, "")), 1):
                yield Location(layer.name, layer.name, number), line


def plan_without_comment(selection: Selection, mark: Mark) -> Plan:
    """Take a mark away, and put back the value that it holds, if any."""

    def without(text: str) -> str:
        if mark.was is None:
            return text.replace(mark.comment, "", 1)
        return text.replace(f"true{mark.comment.partition(_WAS)[0]}{_WAS}", "", 1)

    return plan_text(selection, Path(mark.place.file or ""), without)


def plan_set_aside(selection: Selection, file: Path, spans: list[tuple[int, int]], reason: str) -> Plan:
    """Turn lines of a patch file into comments. Each span is a first and a last line."""

    def commented(text: str) -> str:
        newline = newline_of(text)
        for first, last in sorted(spans, reverse=True):
            start, end = line_span(text, first)[0], line_span(text, last)[1]
            lines = split_lines(text[start:end])
            header = f"{DOCTOR_COMMENT}set aside the next {len(lines)} line(s): {reason}"
            text = text[:start] + newline.join([header, *(f"# {line}" for line in lines)]) + text[end:]
        return with_a_list(text)

    return plan_text(selection, file, commented)


class CommentedLines(NamedTuple):
    """Lines that `doctor` has turned into comments, with the line above them that says so."""

    place: Location
    lines: tuple[str, ...]


def set_aside(inspection: Inspection) -> Iterator[CommentedLines]:
    lines = list(_lines(inspection))
    for index, (place, line) in enumerate(lines):
        if found := _SET_ASIDE.match(line):
            count = int(found["count"])
            below = [text for at, text in lines[index + 1 : index + 1 + count] if at.file == place.file]
            following = "".join(text for _, text in lines[index + 1 + count : index + 2 + count])
            if len(below) == count and _is_one_whole_entry(below, following):
                yield CommentedLines(place, (line.removeprefix("\ufeff"), *below))


def _is_one_whole_entry(lines: list[str], following: str) -> bool:
    """After an edit by hand, the count may take in an entry that the user has put away, or leave out a restriction."""
    if not (lines and all(line.startswith("#") for line in lines)):
        return False
    depth = _indent(lines[0])
    starts = [line for line in lines if _indent(line) <= depth and line[1:].lstrip().startswith("-")]
    goes_on = following.startswith("#") and following[1:].strip() and _indent(following) > depth
    return len(starts) <= 1 and not goes_on


def _indent(comment: str) -> int:
    return len(comment) - len(comment[1:].lstrip())


def plan_put_back(selection: Selection, aside: CommentedLines) -> Plan:
    """The lines are found as dsh reads them, and keep their bytes, which need not be UTF-8."""

    def uncommented(text: str) -> str:
        read, count = tuple(split_lines(decode(to_bytes(text)).removeprefix("\ufeff"))), len(aside.lines)
        first = next((index + 1 for index in range(len(read)) if read[index : index + count] == aside.lines), None)
        if first is None:
            return text
        start, end = line_span(text, first)[0], line_span(text, first + count - 1)[1]
        plain = (line.removeprefix("#").removeprefix(" ") for line in split_lines(text[start:end])[1:])
        return re.sub(r"(?m)^\[\]\r?(?:\n|\Z)", "", text[:start] + newline_of(text).join(plain) + text[end:])

    return plan_text(selection, Path(aside.place.file or ""), uncommented)
