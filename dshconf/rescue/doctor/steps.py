"""A treatment is one thing that may be done about a finding, and a step is a treatment that has been planned."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import Literal, TypeAlias

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.editing.plan import Plan, chain, to_bytes, to_text
from dshconf.editing.scaffold import profile_dir
from dshconf.editing.writes import Write, planned_bytes
from dshconf.fs.steps import Chmod, Move
from dshconf.home.pending import Pending
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.review.comparison.widening import Widening

Planner: TypeAlias = Callable[[Selection], Plan]
Kind = Literal["mend", "move-aside", "override", "switch-off", "remove-bundle", "comment-out", "bring-back"]
LOSSES: tuple[Kind, ...] = ("switch-off", "remove-bundle", "comment-out")


def _nothing(widening: Widening) -> bool:
    return False


@frozen
class Treatment:
    """Two treatments are the same if they say the same, so that none is tried twice."""

    kind: Kind
    what: Message
    finding: Finding = field(compare=False)
    planner: Planner = field(compare=False)
    # What it may switch on, such as a tool that the faulty plugin had replaced. None if the planner judges that.
    may_widen: Callable[[Widening], bool] | None = field(default=_nothing, compare=False)
    is_suspicion: bool = field(default=False, compare=False)  # what it switches off was not seen to fail by itself
    subject: object = None  # what tells it from another with the same words
    joined: tuple[Treatment, ...] = ()  # the treatments of single findings, if it does the work of several

    @property
    def parts(self) -> tuple[Treatment, ...]:
        return self.joined or (self,)


class Planned(NamedTuple):
    """One step."""

    treatment: Treatment
    plan: Plan


def after_writes(selection: Selection, writes: Iterable[Write]) -> Selection:
    """Return the selection through which a profile is read as these writes would leave it."""
    pending = selection.pending
    contents, private, moved = dict(pending.contents), list(pending.private), list(pending.moved)
    for write in writes:
        if isinstance(write.step, Move):
            moved.append(write.file)
        elif isinstance(write.step, Chmod):
            private.append(write.file)
        else:
            assert write.after is not None, "doctor deletes nothing"
            contents = {file: data for file, data in contents.items() if file.resolve() != write.file.resolve()}
            contents[write.file] = write.after
    return replace(selection, pending=Pending(tuple(contents.items()), tuple(private), tuple(moved)))


def after_steps(selection: Selection, steps: Iterable[Planned]) -> Selection:
    return after_writes(selection, (write for step in steps for write in step.plan.writes))


def plan_text(selection: Selection, file: Path, change: Callable[[str], str]) -> Plan:
    """Plan to change the text of a file, as the earlier steps have left it."""
    before, found = Inspection.load(selection), planned_bytes(file, selection.pending)
    write = Write(file, found, to_bytes(change(to_text(found or b""))))
    if write.after == found:
        return Plan("doctor", before, before)
    return Plan("doctor", before, Inspection.load(after_writes(selection, [write])), (write,))


def lines_have_changed() -> DshconfError:
    return refusal("cannot-edit", msg("an earlier remedy has changed these lines"), msg("edit them by hand"))


def _real_place(write: Write) -> Path:
    return write.path.parent.resolve() / write.path.name


def is_shared(plan: Plan) -> bool:
    """Tell whether a plan writes a file that other profiles may read."""
    own, home = profile_dir(plan.selection), plan.selection.home
    others = [folder for folder in home.glob("profiles/*") if folder != own]
    for write in plan.writes:
        file = _real_place(write)
        if not file.is_relative_to(own.resolve()):
            return True
        if any((folder / write.file.name).resolve() == file for folder in (home, *others)):
            return True
    return False


def in_turn(*planners: Planner) -> Planner:
    """Make one planner of several, each of which works on what the last one left."""

    def plan(selection: Selection) -> Plan:
        plans = []
        if not planners:  # such as for a row in a preset's folder
            raise refusal("cannot-edit", msg("no patch reaches this row"), msg("edit the file by hand"))
        for planner in planners:
            plans.append(planner(selection))
            selection = after_writes(selection, plans[-1].writes)
        return chain(plans[0].summary, plans[0].before, plans)

    return plan


def as_one(summary: str, plans: Sequence[Plan]) -> Plan:
    """Join the plans of any profiles of one home into one transaction, which each of them can undo."""
    first_names: dict[Path, Path] = {}  # profiles may reach one file by different links
    moved = {write.file for plan in plans for write in plan.writes if isinstance(write.step, Move)}
    rewritten = {write.file for plan in plans for write in plan.writes if write.is_secret}  # and so made private
    joinable = []
    for plan in plans:
        writes = []
        for write in plan.writes:
            if not (isinstance(write.step, Chmod) and write.file in moved | rewritten):
                writes.append(replace(write, file=first_names.setdefault(_real_place(write), write.file)))
        joinable.append(replace(plan, writes=tuple(writes)))
    whole = chain(summary, plans[0].before, joinable)
    profile = whole.selection.profile
    last = [plan for plan in plans if plan.selection.profile == profile][-1]
    return replace(whole, after=last.after, notices=(), proved=(), knows_effect=False)
