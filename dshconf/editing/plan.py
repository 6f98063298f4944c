"""A change that has been worked out and proved, and is not yet written."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.diff import TreeChange, diff
from dshconf.editing.writes import Write, merged
from dshconf.home.patch_files import PatchReader
from dshconf.home.stack import Selection, file_layer, load_stack
from dshconf.inspection import Inspection
from dshconf.runtime.files import Texts
from dshconf.syntax.document import decode
from dshconf.syntax.values import Value

if TYPE_CHECKING:
    from dshconf.review.comparison.effects import Effect


class Base(NamedTuple):
    """The outline of the default that a file's copy of a row was made from. With `preset`, of that preset's rows."""

    file: str
    row: str
    outline: Value
    preset: str | None = None


@frozen
class Fix:
    """The finding's line is that of the text which the fixes of earlier rules had left."""

    finding: Finding
    what: Message
    safe: bool


@frozen(eq=False)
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
    proved: tuple[TreeChange, ...] | None = None  # the changes, where the planner knows them without a comparison
    bases: tuple[Base, ...] = ()  # of the copies that it makes or merges
    knows_effect: bool = True  # not if it changes code, which is judged as it is on the disk
    undecided: tuple[Finding, ...] = ()  # the parts that it leaves out, for want of an answer or a yes
    unfixed: tuple[Finding, ...] = ()  # the findings whose fixes are among those parts
    groundwork: Callable[[], AbstractContextManager[None]] = nullcontext  # is entered around the writes
    creates_profile: bool = False  # its one write moves the new folder into place, and `undo` leaves it
    also_through: tuple[Selection, ...] = ()  # other profiles that it mends, whose histories record it too

    @property
    def selection(self) -> Selection:
        return self.before.stack.selection

    @property
    def named_writes(self) -> list[Write]:
        """The writes to show: all but the folders that only come and go with their files."""
        return [write for write in self.writes if not write.is_implied]

    def without_facts(self) -> Plan:
        """Return the same plan, less the rows and mounts that proved it. They take megabytes, and come back on use."""
        return replace(self, before=replace(self.before), after=replace(self.after))

    @cached_property
    def changes(self) -> list[TreeChange]:
        if self.proved is not None or not self.writes:
            return list(self.proved or ())
        return diff(self.before.rows, self.after.rows)

    @cached_property
    def effect(self) -> Effect:
        from dshconf.review.comparison.effects import Effect, effect

        return effect(self.before, self.after) if self.writes and self.knows_effect else Effect()


def chain(summary: str, before: Inspection, plans: Sequence[Plan]) -> Plan:
    """Join plans that were made one after another, the first on `before` and each on what the last one left."""
    notices = tuple(dict.fromkeys(notice for plan in plans for notice in plan.notices))
    undecided = tuple(finding for plan in plans for finding in plan.undecided)
    written = [plan for plan in plans if plan.writes]
    if not written:
        return Plan(summary, before, before, (), notices, undecided=undecided)
    return Plan(
        summary,
        before,
        written[-1].after,
        merged(write for plan in written for write in plan.writes),
        notices,
        merged(write for plan in written for write in plan.scaffold),
        fixes=tuple(fix for plan in written for fix in plan.fixes),
        proved=None if written[1:] else written[0].proved,
        bases=tuple(base for plan in written for base in plan.bases),
        knows_effect=all(plan.knows_effect for plan in written),
        undecided=undecided,
    )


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
    if changed.keys() == {layer.name for layer in own}:  # then the bundles and plugins need not be read again
        reader = PatchReader(stack.runtime, texts, stack.selection.thorough)
        layers = (file_layer(reader, each.kind, Path(each.name)) if each in own else each for each in stack.layers)
        after, packages = replace(stack, layers=tuple(layers), texts=texts), before.packages
    else:
        after, packages = load_stack(stack.selection, texts), None
    return Inspection(after, known_decider=before.decider, known_catalog=before.catalog, known_packages=packages)
