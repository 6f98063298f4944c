"""An overlay that exists only in memory, changed by the same proved edits as a file on disk."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from dshconf.editing.plan import to_text
from dshconf.editing.rows.edits import Edit, plan_on
from dshconf.editing.rows.insert import plan_insert
from dshconf.editing.rows.targets import EditedFile
from dshconf.inspection import Inspection
from dshconf.installation.files import Texts
from dshconf.installation.home.stack import load_stack
from dshconf.syntax.values import KeyPath, Mapping, Value

_EMPTY = "[]\n"


@dataclass(frozen=True)
class Assign:
    row: str
    key: str | KeyPath
    value: Value
    preset: str | None = None
    force: bool = False


@dataclass(frozen=True)
class Insert:
    data: Mapping
    force: bool = False


Request = Assign | Insert


def memory_overlay(below: Inspection, requests: Iterable[Request] = ()) -> EditedFile:
    """A new last overlay. The same requests give other patches on another stack, since they restate what it holds."""
    stack = below.strict().stack
    names = (stack.runtime.machine.cwd / f"<overlay {number}>" for number in count(1))
    file = next(name for name in names if name not in stack.selection.overlays)
    selection = replace(stack.selection, overlays=(*stack.selection.overlays, file))
    inspection = Inspection(load_stack(selection, Texts(stack.texts.seen | {str(file): _EMPTY})))
    position = next(n for n, layer in enumerate(inspection.stack.layers) if layer.name == str(file))
    target = EditedFile(inspection, position, file, None, _EMPTY)
    for request in requests:
        target = carry_out(target, request)
    return target


def carry_out(target: EditedFile, request: Request) -> EditedFile:
    if isinstance(request, Insert):
        plan = plan_insert(target, request.data, force=request.force)
    else:
        edit = Edit("set", request.row, request.key, request.value, request.preset)
        plan = plan_on(target, edit, force=request.force, strict=True)
    return replace(target, inspection=plan.after, text=to_text(plan.writes[0].after or b"")) if plan.writes else target


def memory_texts(inspection: Inspection, on_disk: Iterable[Path]) -> dict[Path, str]:
    """The overlays of a stack that exist only in memory."""
    stack = inspection.stack
    return {file: stack.texts.seen[str(file)] for file in stack.selection.overlays if file not in on_disk}
