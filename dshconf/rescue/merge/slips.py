"""Correct the slips in a backup that `doctor` would correct in a patch. The backup's file stays as it is."""

from __future__ import annotations

import contextlib
from functools import partial
from pathlib import Path

from dshconf.base import rules
from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import msg
from dshconf.check.rules import RULES
from dshconf.editing.fixes.context import FixContext
from dshconf.editing.fixes.file_text import FileText
from dshconf.editing.plan import to_bytes
from dshconf.home.patch_files import PatchReader
from dshconf.home.stack import file_layer
from dshconf.inspection import Inspection
from dshconf.rescue.doctor.corrections import is_patch_list
from dshconf.runtime.files import Texts
from dshconf.syntax.document import UnreadableError, decode, split_lines
from dshconf.syntax.likely_texts import likely_yaml
from dshconf.syntax.repairs import Mend

_ROUNDS = 5  # the parser names one fault of an entry at a time


def without_slips(today: Inspection, file: Path, text: str) -> tuple[str, list[Finding]]:
    """Return the corrected text, and a notice for each correction. Every line keeps its number."""
    notices: list[Finding] = []
    for _ in range(_ROUNDS):
        before = text
        reader = PatchReader(today.stack.runtime, Texts({str(file): decode(to_bytes(text))}))
        for problem in file_layer(reader, "profile", file).problems:
            mend = _mend(FixContext(FileText(today, file, text), problem))
            if mend and mend.text != text and len(split_lines(mend.text)) == len(split_lines(text)):
                text = mend.text
                message = msg("this entry is merged with a correction: {change}", change=mend.what)
                notices.append(notice("mended", message, location=problem.location))
        if text == before:
            break
    return text, notices


def _mend(context: FixContext) -> Mend | None:
    rule = RULES.get(context.finding.rule_id)
    for fixer in rule.fixes if rule else ():
        with contextlib.suppress(UnreadableError, DshconfError):
            repair = fixer(context)
            if isinstance(repair, Mend):
                return repair
    if context.finding.rule is rules.YAML_SYNTAX:
        return likely_yaml(context.text, context.number, partial(is_patch_list, context.inspection.stack))
    return None
