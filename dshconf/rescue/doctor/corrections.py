"""Correct slips that `check --fix` leaves alone, since only a trial shows that the correction is right."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dshconf.base import rules
from dshconf.base.findings import Finding, close_matches
from dshconf.base.messages import msg
from dshconf.check.context import held_rows
from dshconf.composition.layers import SCOPE
from dshconf.composition.patches import PATCH_KEYS
from dshconf.editing.consent import idle_restrictions
from dshconf.editing.fixes.common_fixers import is_typo
from dshconf.editing.plan import Plan, to_bytes, to_text
from dshconf.editing.rows.shared_files import others_after
from dshconf.editing.text.lines import line_span, newline_of
from dshconf.editing.writes import planned_bytes, private_file
from dshconf.home import credentials
from dshconf.home.stack import Selection, Stack
from dshconf.inspection import Inspection
from dshconf.rescue.doctor.examination import Examination
from dshconf.rescue.doctor.steps import Treatment, after_writes, lines_have_changed, plan_text
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.likely_texts import likely_manifest, likely_yaml
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.repairs import Mend
from dshconf.syntax.values import Value

_OWN_LAYERS = ("profile", "home")
_QUOTED_VERSION = re.compile(r"""(?m)^version: *(["'])1\1""")
_KEY_WITHOUT_VALUE = re.compile(r"""(?m)^( +)(?=[A-Z][A-Z0-9_]*: *(?:''|"")? *\r?$(?!\n\1 ))""")


def corrections(now: Examination, finding: Finding) -> Iterator[Treatment]:
    if not (finding.location and finding.location.file):
        return
    file, stack = Path(finding.location.file), now.inspection.stack
    if finding.rule is rules.BAD_CREDENTIALS_FILE:
        yield from _of_credentials(now, finding, file)
        return
    own = {str(stack.profile.manifest_file), *(layer.name for layer in stack.layers if layer.kind in _OWN_LAYERS)}
    text = stack.texts.seen.get(str(file))
    if text is None or not (str(file) in own or finding.rule is rules.UNREADABLE_SETTINGS):
        return
    if mend := _correction(now, finding, text, finding.location.line or 1):
        what = msg("correct {file}: {change}", file=file.name, change=mend.what)
        planner = partial(_plan_correction, finding=finding, file=file, old=text, new=mend.text)
        yield Treatment("mend", what, finding, planner, None, subject=mend.text)


def _correction(now: Examination, finding: Finding, text: str, line: int) -> Mend | None:
    stack = now.inspection.stack
    if finding.rule is rules.YAML_SYNTAX:
        return likely_yaml(text, line, partial(is_patch_list, stack))
    if finding.rule is rules.UNREADABLE_SETTINGS:
        return likely_yaml(text, line, partial(_is_settings, stack))
    if finding.rule is rules.INVALID_JSON:
        return likely_manifest(text, line)
    if finding.rule is rules.BUNDLE_NOT_INSTALLED and finding.package and finding.suggestion:
        is_listed = any(layer.name == finding.suggestion for layer in stack.layers)
        if not (is_listed or stack.profile.dependency_key(finding.package)):
            return _respelt(text, line, finding.package, finding.suggestion)
    if finding.rule is rules.MISSING_PLUGIN and (mounted := now.row_of(finding)):
        name = mounted.row.name or ""
        meant = [each for each in close_matches(name, now.mount.inputs.catalog.names) if is_typo(name, each)]
        if name.startswith(SCOPE) and len(meant) == 1:
            return _respelt(text, mounted.row.origin_of("name").line or line, name, meant[0])
    return None


def _respelt(text: str, line: int, written: str, meant: str) -> Mend | None:
    start, end = line_span(text, line)
    new, count = re.subn(rf"""(?<=["']){re.escape(written)}(?=["'])""", lambda _: meant, text[start:end])
    if count != 1 or not is_typo(written, meant):
        return None
    return Mend(text[:start] + new + text[end:], msg('write "{meant}" for "{written}"', meant=meant, written=written))


def is_patch_list(stack: Stack, text: str) -> bool:
    try:
        value = read_yaml(text, stack.runtime.patch_parser).value
    except UnreadableError:
        return False
    return isinstance(value, list) and all(map(_has_known_keys, value))


def _has_known_keys(entry: Value) -> bool:
    return isinstance(entry, dict) and entry.keys() <= set(PATCH_KEYS) and all(map(_has_known_keys, held_rows(entry)))


def _is_settings(stack: Stack, text: str) -> bool:
    try:
        value = stack.runtime.yaml_package.parse(text).value
    except UnreadableError:
        return False
    return isinstance(value, dict) and all(isinstance(section, dict) for section in value.values())


def _plan_correction(selection: Selection, finding: Finding, file: Path, old: str, new: str) -> Plan:
    """dsh then does what the user wrote. It is not made to start if it would ignore a restriction."""

    def corrected(text: str) -> str:
        if text != old:
            raise lines_have_changed()
        return new

    plan = plan_text(selection, file, corrected)
    if idle_restrictions([(plan.before, plan.after), *others_after(plan.before, plan.writes)]):
        return Plan("doctor", plan.before, plan.before, undecided=(finding,))
    return plan


def _of_credentials(now: Examination, finding: Finding, file: Path) -> Iterator[Treatment]:
    if any(damage.file == file and damage.mode == 0o600 for damage in now.damaged_files):
        what = msg("correct {file}, and keep each key in it", file=file.name)
        yield Treatment("mend", what, finding, partial(_plan_credentials, file=file), None)


def _plan_credentials(selection: Selection, file: Path) -> Plan:
    """Write `version: 1` and make comments of keys without a value, if dsh then accepts the file."""
    found, before = planned_bytes(file, selection.pending), Inspection.load(selection)
    text = _KEY_WITHOUT_VALUE.sub(r"\1# ", _QUOTED_VERSION.sub("version: 1", to_text(found or b"")))
    if not re.search(r"(?m)^version:", text):
        text = re.sub(r"(?m)^(?=refs:|records:)", f"version: 1{newline_of(text)}", text, count=1)
    write = private_file(file, found, to_bytes(text))
    if write.after == found or credentials.read_credentials(file, after_writes(selection, [write])).damage:
        return Plan("doctor", before, before)
    return Plan("doctor", before, Inspection.load(after_writes(selection, [write])), (write,), knows_effect=False)
