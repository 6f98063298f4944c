"""A change that has been worked out and proved, and is not yet written."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dshconf.analysis.diff import Change, diff
from dshconf.comparison.effects import Effect, effect
from dshconf.errors import refusal
from dshconf.findings import Finding, Location
from dshconf.inspection import Inspection
from dshconf.installation.files import Texts, read_bytes
from dshconf.installation.home.patch_files import PatchReader
from dshconf.installation.home.stack import Selection, file_layer, load_stack
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.values import Value


@dataclass(frozen=True)
class Write:
    """One file's bytes. None is a file that does not exist."""

    file: Path
    before: bytes | None
    after: bytes | None
    is_data: bool = False  # it is no patch file or manifest, so its folders come and go with it
    mode: int | None = None  # for a file that is new; by default it is private


class Base(NamedTuple):
    """The outline of the default that a file's copy of a row was made from. With `preset`, of that preset's rows."""

    file: str
    row: str
    outline: Value
    preset: str | None = None


@dataclass(frozen=True)
class Fix:
    """The finding's line is that of the text which the fixes of earlier rules had left."""

    finding: Finding
    what: str
    safe: bool


@dataclass(frozen=True, eq=False)
class Plan:
    """`summary` goes into the history, so it holds no value. A plan without `writes` has nothing to do."""

    summary: str
    before: Inspection
    after: Inspection
    writes: tuple[Write, ...] = ()
    notices: tuple[Finding, ...] = ()
    scaffold: tuple[Write, ...] = ()  # a shipped profile's first files, which `undo` leaves, as dsh would make them
    undoes: int | None = None
    fixes: tuple[Fix, ...] = ()
    proved: tuple[Change, ...] | None = None  # the changes, where the planner knows them without a comparison
    bases: tuple[Base, ...] = ()  # of the copies that it makes or merges
    knows_effect: bool = True  # not if it changes code, which is judged as it is on the disk
    undecided: tuple[Finding, ...] = ()  # the parts that it leaves out, for want of an answer or a yes
    groundwork: Callable[[], AbstractContextManager[None]] = nullcontext  # is entered around the writes

    @property
    def selection(self) -> Selection:
        return self.before.stack.selection

    @cached_property
    def changes(self) -> list[Change]:
        if self.proved is not None or not self.writes:
            return list(self.proved or ())
        return diff(self.before.rows, self.after.rows)

    @cached_property
    def effect(self) -> Effect:
        return effect(self.before, self.after) if self.writes and self.knows_effect else Effect()


def current_bytes(file: Path) -> bytes | None:
    try:
        return read_bytes(file)
    except UnreadableError as error:
        if error.rule == "missing-file":
            return None
        raise refusal(error.rule, error.cause, error.hint, Location(None, str(file))) from None


def to_text(data: bytes) -> str:
    """Unlike dsh's reading, this keeps bytes that are not UTF-8, such as a comment saved as GBK."""
    return data.decode("utf-8", "surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def inspect_with(selection: Selection, contents: Iterable[tuple[Path, bytes]]) -> Inspection:
    """Return the profile, if these files held these bytes."""
    return Inspection(load_stack(selection, Texts({str(file): decode(data) for file, data in contents})))


def foresee(before: Inspection, writes: Iterable[Write]) -> Inspection:
    """Return the profile after some writes. No other file is read again, so nothing else can differ."""
    stack = before.stack
    # A patch file that is gone composes as an empty one does.
    changed = {str(w.file): "[]" if w.after is None else decode(w.after) for w in writes if not w.is_data}
    texts = Texts(stack.texts.seen | changed)
    own = [layer for layer in stack.layers if layer.is_users and layer.status != "excluded" and layer.name in changed]
    if changed.keys() == {layer.name for layer in own}:  # then the bundles need not be parsed again
        reader = PatchReader(stack.runtime, texts, stack.selection.thorough)
        layers = (file_layer(reader, each.kind, Path(each.name)) if each in own else each for each in stack.layers)
        after = replace(stack, layers=tuple(layers), texts=texts)
    else:
        after = load_stack(stack.selection, texts)
    return Inspection(after, known_decider=before.decider, known_catalog=before.catalog)
