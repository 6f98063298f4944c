"""An overlay that exists only in memory, changed by the same proved edits as a file on disk."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.composition.patches import file_url
from dshconf.editing.rows.edits import Edit, plan_on
from dshconf.editing.rows.insert import plan_insert
from dshconf.editing.rows.lower_rows import LowerRows
from dshconf.editing.rows.memory_file import NO_ENTRIES, MemoryFile
from dshconf.editing.rows.targets import EditedFile, choose_row
from dshconf.fs.machine import Machine
from dshconf.home.stack import Selection, load_stack
from dshconf.inspection import Inspection
from dshconf.operations.named_edits import Planner
from dshconf.operations.session import Session
from dshconf.runtime.files import Texts
from dshconf.syntax.values import KeyPath, Mapping, Value


@frozen
class Assign:
    """A request to change one value of a row."""

    row: str
    key: str | KeyPath
    value: Value
    preset: str | None = None
    force: bool = False


@frozen
class Insert:
    """A request to add a row."""

    data: Mapping
    force: bool = False


@frozen
class ByName:
    """A request to edit a preset, a tool or an MCP server."""

    planner: Planner
    force: bool = False
    rivals: tuple[str, ...] | None = None  # the only ids and server names whose rows matter to it, if that is known


Request = Assign | Insert | ByName
Overlays = tuple[tuple[Request, ...], ...]  # each as its requests, which give other patches on another stack


def read_with_overlays(
    session: Session, selection: Selection, overlays: Overlays, texts: Texts | None = None
) -> Inspection:
    """Read a profile from `texts` and the disk, and put these overlays on top of it."""
    inspection = session.register(Inspection(load_stack(selection, texts)))
    for requests in overlays:
        overlay = change_overlay(session, empty_overlay(inspection), requests)
        inspection = session.register(overlay.whole().inspection)
    return inspection


def empty_overlay(below: Inspection) -> MemoryFile:
    """Give a profile a new last overlay."""
    stack = below.strict().stack
    names = (stack.runtime.machine.cwd / f"<overlay {number}>" for number in count(1))
    file = next(name for name in names if name not in stack.selection.overlays)
    selection = replace(stack.selection, overlays=(*stack.selection.overlays, file))
    inspection = Inspection(load_stack(selection, Texts(stack.texts.seen | {str(file): NO_ENTRIES})))
    position = next(n for n, layer in enumerate(inspection.stack.layers) if layer.name == str(file))
    return MemoryFile(LowerRows(EditedFile(inspection, position, file, None, NO_ENTRIES, is_in_memory=True)))


def change_overlay(session: Session, overlay: MemoryFile, requests: Iterable[Request]) -> MemoryFile:
    """Carry out requests in order, each checked against the profile and those before it."""
    for request in requests:
        if not isinstance(request, ByName):
            session.secrets.learn(request.data if isinstance(request, Insert) else request.value)
        if isinstance(request, Assign) and not isinstance(request.row, str):
            raise refusal("unknown-row", msg("a row is named by its id, as text"), msg("pass each id by itself"))
        overlay = _in_part(overlay, request) or overlay.with_whole(_carry_out(overlay.whole(), request))
    return overlay


def _in_part(overlay: MemoryFile, request: Request) -> MemoryFile | None:
    """Carry out a request on the entries that matter to it. None if it takes them all, as the words of a refusal do."""
    names: tuple[str, ...] | None
    if isinstance(request, ByName):
        names = request.rivals
    elif isinstance(request, Insert):
        names = (request.data["id"],)
    else:
        names = (request.row,)
    if names is None:
        return None
    try:
        is_of_the_host = isinstance(request, Assign) and request.preset is None
        part = (overlay.alone(names[0]) if is_of_the_host else None) or overlay.part(names)
        if isinstance(request, Assign):
            row = choose_row(part.inspection.rows, request.row, request.preset)
            if not overlay.suffices(part, row):
                return None
        return overlay.with_part(part, _carry_out(part, request))
    except DshconfError:
        return None


def _carry_out(target: EditedFile, request: Request) -> EditedFile:
    if isinstance(request, ByName):
        plan = request.planner(target, request.force)
    elif isinstance(request, Insert):
        plan = plan_insert(target, request.data, force=request.force)
    else:
        edit = Edit("set", request.row, request.key, request.value, request.preset)
        plan = plan_on(target, edit, force=request.force, strict=True)
    return target.after(plan)


def absolute_path(path: str | os.PathLike[str]) -> str:
    """Resolve a path against the working directory, since an overlay in memory has no folder of its own."""
    return str(Machine.current().expand(path))


def plugin_name(plugin: str | os.PathLike[str]) -> str:
    """Return the `name` of a row for a package or a local file."""
    if isinstance(plugin, str) and not (plugin.startswith(("./", "../", "~/")) or os.path.isabs(plugin)):
        return plugin
    return file_url(absolute_path(plugin))
