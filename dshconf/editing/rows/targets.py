"""Which file an edit goes to, and which row it is about."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Location, advice
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg, quoted
from dshconf.base.remedies import CHECK_FIX, Option, add_preset
from dshconf.composition.layers import Layer
from dshconf.composition.rows import Row
from dshconf.editing.plan import Plan, inspect_with, to_bytes, to_text
from dshconf.editing.scaffold import profile_dir, scaffold, starting_bytes
from dshconf.editing.text.lines import with_a_list
from dshconf.editing.text.splices import Splicer
from dshconf.editing.writes import Write
from dshconf.explain.rows import RowKey, find_by_key, find_rows
from dshconf.fs.folders import resolved
from dshconf.home.profiles import PATCH_FILE, check_name
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import Mapping


@frozen(eq=False)
class EditedFile:
    """A patch file, open for editing. `text` is a list of patches, even if the file is absent or empty."""

    inspection: Inspection
    position: int  # of its layer in the stack
    file: Path
    found: bytes | None
    text: str
    scaffold: tuple[Write, ...] = ()
    is_in_memory: bool = False  # an overlay of the API, which is never written
    known_below: Inspection | None = None  # the layers below, which earlier edits of this file have composed

    @property
    def place(self) -> Location:
        return Location(None, str(self.file))

    @property
    def layer(self) -> Layer:
        return self.inspection.stack.layers[self.position]

    @property
    def may_be_shared(self) -> bool:
        return self.layer.kind != "profile" or os.path.islink(self.file)

    def through(self, inspection: Inspection) -> Inspection:
        """Return the layers up to and including this one. An edit never copies from one above."""
        return inspection.first_layers(self.position + 1)

    @property
    def below(self) -> Inspection:
        return self.known_below or self.inspection.first_layers(self.position)

    @property
    def splicer(self) -> Splicer:
        return Splicer.of(self.text, self.file.name)

    def text_with_rows(self, *rows: Mapping) -> str:
        """Return the text with a last patch that inserts these rows."""
        try:
            return self.splicer.append({"insert": list(rows)}).text
        except UnreadableError as error:
            raise refusal("cannot-edit", error.cause, msg("edit the file by hand"), self.place) from None

    def write_of(self, text: str) -> Write:
        return Write(self.file, self.found, to_bytes(text))

    def after(self, plan: Plan) -> EditedFile:
        """Return the file as a plan leaves it, for the next of several edits."""
        for write in plan.writes:
            if write.file == self.file:
                below = None if plan.writes[1:] else self.below
                return replace(self, inspection=plan.after, text=to_text(write.after or b""), known_below=below)
        return self


def open_layer(selection: Selection, layer: str | Path = "profile") -> EditedFile:
    """Open "profile", "home" or a file for editing. A file that is not among the overlays becomes the last one."""
    check_name(selection.profile, selection.runtime)
    own = {"profile": profile_dir(selection) / PATCH_FILE, "home": selection.home / PATCH_FILE}
    file = own[layer] if isinstance(layer, str) and layer in own else selection.runtime.machine.expand(layer)
    known = (*own.values(), *selection.overlays)
    if file not in known:
        file = next((each for each in known if os.path.realpath(each) == os.path.realpath(file)), file)
    if file not in known:
        if not file.suffix and not os.path.exists(file):  # a misspelt `profile` or `home` must not become a file
            hint = msg("give profile, home, or a file such as overlay.yml")
            raise refusal("bad-option", msg('"{file}" is neither a layer nor an existing file', file=file.name), hint)
        selection = replace(selection, overlays=(*selection.overlays, file))
    elif file in own.values() and not selection.user_layers:
        message = msg("--no-user-layer leaves out the layer to edit")
        raise refusal("bad-option", message, msg("drop it, or give {option}", option=Option("layer", "FILE")))
    if is_installed(file, selection):
        message = msg("this file belongs to an installed package, and the next install would replace it")
        raise refusal("cannot-edit", message, msg("make the edit in the profile patch"), Location(None, str(file)))
    created = scaffold(selection) if file == own["profile"] else ()
    found = starting_bytes(file, created, selection.pending)
    text = with_a_list(to_text(found or b""))
    inspection = inspect_with(selection, [(file, to_bytes(text))])
    stack = inspection.stack
    if stack.fatal:
        hint = msg("nothing was written; `{command}` mends common faults", command=CHECK_FIX)
        raise DshconfError(*stack.fatal, advice("cannot-edit", hint))
    position = max(n for n, each in enumerate(stack.layers) if each.is_users and each.name == str(file))
    return EditedFile(inspection, position, file, found, text, created)


def is_installed(file: Path, selection: Selection) -> bool:
    """Return whether a file lies in a `node_modules`, apart from one that holds the whole home."""
    real, home = resolved(file), os.path.realpath(selection.home)
    return "node_modules" in (real.relative_to(home) if real.is_relative_to(home) else real).parts


def check_presets_are_rows(target: EditedFile, row: Row) -> None:
    runtime = target.inspection.stack.runtime
    if row.preset and runtime.behaviour.presets == "folders":
        message = msg("on dsh {version} a preset is a folder, which no patch reaches", version=runtime.version)
        hint = msg("copy the folder to .agent-presets/ in the home under a new name, and edit the copy")
        raise refusal("cannot-edit", message, hint, row.origin)


def choose_row(rows: Sequence[Row], wanted: str | RowKey, preset: str | None) -> Row:
    """Find a row by key, id, address or package. Of rows that share an id, a patch reaches the last."""
    if not isinstance(wanted, str):
        if row := find_by_key(rows, wanted):
            return row
        message = msg('the files as they are give no row "{name}" here', name=wanted[-1][-1])
        raise refusal("unknown-row", message, msg("choose it again"))
    found = find_rows(rows, wanted, preset)
    if preset is None and found[0].preset and found[0].address != wanted:
        presets = list(dict.fromkeys(row.preset or "" for row in found))
        message = msg('"{name}" is no row of the host, but of preset {presets}', name=wanted, presets=quoted(presets))
        raise refusal("row-in-preset", message, add_preset(presets))
    found = [row for row in found if row.preset == found[0].preset]
    if len({row.id or row.address for row in found}) > 1:
        hint = msg("name one of {rows}", rows=listing(row.id or row.address for row in found))
        raise refusal("ambiguous-row", msg('several rows use "{name}"', name=wanted), hint)
    return found[-1]
