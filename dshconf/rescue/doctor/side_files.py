"""Treat the home's `.env` and a profile's `compatibility.json`, where that is sure to widen nothing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.base.messages import Message, msg
from dshconf.editing.plan import Plan, to_bytes, to_text
from dshconf.editing.writes import Write, planned_bytes
from dshconf.home.profiles import DOCTOR_COMMENT
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.rescue.doctor.examination import Examination
from dshconf.rescue.doctor.setting_aside import moving_aside
from dshconf.rescue.doctor.steps import Treatment, after_writes
from dshconf.review.comparison.hosts import ENDPOINT_KEY
from dshconf.runtime import roles
from dshconf.runtime.behaviours import PROXY_NAMES
from dshconf.syntax.dotenv import read_dotenv
from dshconf.syntax.likely_texts import likely_manifest
from dshconf.syntax.repairs import is_json, repairs, strict_json

# Each of these chooses a program or a place to look. None restricts dsh, or says where its data goes.
_CONVENIENCES = frozenset(
    ("BROWSER", "EDITOR", "GIT_EDITOR", "GIT_PAGER", "NODE_PATH", "PAGER", "PYTHONPATH", "VISUAL")
)
_USUAL_ENDPOINTS = {each.variable: each.default for each in roles.ENDPOINTS.values() if each.variable and each.default}


def side_file_treatments(now: Examination, finding: Finding) -> Iterator[Treatment]:
    """The `.env` of the working directory is left alone: it is a project's, and other programs read it."""
    env = now.inspection.environment.home
    if env and finding == env.misread:
        what = msg("save {file} as UTF-8 without a BOM", file=env.file.name)
        # dsh then reads variables that it did without, and a `!!js` may loosen anything by them.
        yield Treatment("mend", what, finding, partial(_plan, env.file, _as_env, is_secret=True))
    elif env and finding.rule is rules.LAUNCH_ONLY_VARIABLE:
        for name in env.refused:
            if env.location(name) == finding.location and _can_be_spared(name, env.assignments[name].value):
                what = msg("turn the line of {name} in {file} into a comment", name=name, file=env.file.name)
                yield _mend(what, finding, env.file, partial(_without_variable, name=name), is_secret=True)
    elif finding.rule is rules.IGNORED_EXEMPTION and finding.location and finding.location.file:
        yield from _of_waivers(now, finding, Path(finding.location.file))


def _as_utf8(text: str) -> str:
    for repair in repairs(to_bytes(text), ".env"):
        text = repair.text
    return text.lstrip("\ufeff")


def _as_env(text: str) -> str:
    """Leave the text as it is if dsh would begin to send its requests elsewhere."""
    new, old = _as_utf8(text), _values(text)
    gained = [name for name, value in _values(new).items() if value and value != old.get(name)]
    if any(name.upper() in PROXY_NAMES or ENDPOINT_KEY.search(name) for name in gained):
        return text
    return new


def _can_be_spared(name: str, value: str) -> bool:
    """Any other variable may restrict dsh, or name an endpoint or a proxy, which dsh would then do without."""
    if usual := _USUAL_ENDPOINTS.get(name):
        return re.fullmatch(rf"(?:{re.escape(usual)}(?:/[\w/]*)?)?", value) is not None
    return name.upper() in _CONVENIENCES


def _without_variable(text: str, name: str) -> str:
    """Make a comment of each line that sets a variable, unless another variable would then be read differently."""
    lines, wanted = text.split("\n"), _values(text)
    wanted.pop(name, None)
    for _ in lines:
        found = read_dotenv("\n".join(lines)).get(name)
        if found is None:
            break
        lines[found.line - 1] = f"{DOCTOR_COMMENT}set aside, since dsh refuses it here: {lines[found.line - 1]}"
    new = "\n".join(lines)
    return new if _values(new) == wanted else text


def _values(text: str) -> dict[str, str]:
    return {name: assignment.value for name, assignment in read_dotenv(text).items()}


def _of_waivers(now: Examination, finding: Finding, file: Path) -> Iterator[Treatment]:
    """dsh heeds no waiver of a file that does not parse, and adds none to it. A wrong record is left to the user."""
    text = now.inspection.stack.texts.seen.get(str(file))
    if text is None or is_json(text):
        return
    correct = partial(_as_json, line=(finding.location and finding.location.line) or 1)
    if is_json(correct(to_text(planned_bytes(file, now.inspection.stack.selection.pending) or b""))):
        yield _mend(msg("correct {file}, and keep each waiver in it", file=file.name), finding, file, correct)
    else:
        yield moving_aside(now, finding, file)


def _as_json(text: str, line: int) -> str:
    text = strict_json(_as_utf8(text))
    with_comma = None if is_json(text) else likely_manifest(text, line)
    return with_comma.text if with_comma else text


def _mend(
    what: Message, finding: Finding, file: Path, change: Callable[[str], str], *, is_secret: bool = False
) -> Treatment:
    """The file then does what the user wrote in it, so that needs no consent."""
    return Treatment("mend", what, finding, partial(_plan, file, change, is_secret=is_secret), None)


def _plan(file: Path, change: Callable[[str], str], selection: Selection, *, is_secret: bool) -> Plan:
    before, found = Inspection.load(selection), planned_bytes(file, selection.pending)
    write = Write(file, found, to_bytes(change(to_text(found or b""))), is_data=True, is_secret=is_secret)
    after = Inspection.load(after_writes(selection, [write]))
    # A BOM may have hidden a variable that dsh refuses.
    if write.after == found or len(after.environment.problems) > len(before.environment.problems):
        return Plan("doctor", before, before)
    return Plan("doctor", before, after, (write,), knows_effect=False)
