"""The commands that write to a profile, and the history of their writes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import UNMASKED, result
from dshconf.editing.plan import Plan
from dshconf.editing.store.history import History, Record, undone
from dshconf.home.stack import Selection
from dshconf.operations.session import Profile, Session, operation
from dshconf.syntax.values import ABSENT, Value

if TYPE_CHECKING:
    from dshconf.editing.text.keys import Spellings
    from dshconf.explain.rows import RowKey


class Written(NamedTuple):
    """A plan, and its entry in the history. There is none for a dry run, or if nothing had to change."""

    plan: Plan
    record: Record | None

    @property
    def notices(self) -> list[Finding]:
        return [*self.plan.notices, *(replace(blocker, severity="warning") for blocker in self.plan.effect.blockers)]


@result(time=UNMASKED)
class PastWrite(NamedTuple):
    number: int
    time: str
    summary: str
    files: tuple[Path, ...]
    undoes: int | None
    undone: bool


@result()
class PastWrites(NamedTuple):
    writes: list[PastWrite]  # the newest first


class RowEdit(NamedTuple):
    """Which row to change, in which patch file, and whether in spite of objections."""

    row: str | RowKey
    preset: str | None = None
    layer: str = "profile"
    force: bool = False
    dry_run: bool = False


@operation
def set_value(
    session: Session, profile: Profile, edit: RowEdit, key: str, text: str, form: Literal["yaml", "string", "js"]
) -> Written:
    """Change one value of a row to `text`, read in the given form."""
    from dshconf.editing.text.keys import parse_value

    value, spellings = parse_value(text, form, session.selection(profile).runtime.patch_parser)
    session.secrets.learn(value, tuple(key.split(".")))
    return _change_row(session, profile, edit, "set", key, value, spellings)


@operation
def unset(session: Session, profile: Profile, edit: RowEdit, key: str, *, inherit: bool = False) -> Written:
    """Take a key out of a row, or with `inherit` give it the value of the lower layers."""
    return _change_row(session, profile, edit, "inherit" if inherit else "unset", key)


@operation
def switch(
    session: Session, profile: Profile, edit: RowEdit, action: Literal["enable", "disable"], more: Sequence[str] = ()
) -> Written:
    """Switch a row on or off, and `more` rows in the same write."""
    from dshconf.editing.rows.switches import plan_switches

    def plan(chosen: Selection) -> Plan:
        return plan_switches(chosen, action, [edit.row, *more], edit.preset, edit.layer, force=edit.force)

    return write(session, profile, plan, edit.dry_run)


def _change_row(
    session: Session,
    profile: Profile,
    edit: RowEdit,
    action: Literal["set", "unset", "inherit"],
    key: str,
    value: Value = ABSENT,
    spellings: Spellings = (),
) -> Written:
    from dshconf.editing.rows.edits import Edit, plan_edit

    change = Edit(action, edit.row, key, value, edit.preset, spellings)
    return write(session, profile, lambda chosen: plan_edit(chosen, change, edit.layer, force=edit.force), edit.dry_run)


@operation
def bundle(
    session: Session,
    profile: Profile,
    action: Literal["add", "remove", "move"],
    name: str,
    place: tuple[str | None, str | None, int | None] = (None, None, None),
    *,
    force: bool = False,
    dry_run: bool = False,
) -> Written:
    """Edit a profile's list of bundles. `place` is the bundle to go before, the one to go after, or a position."""
    from dshconf.editing.profiles.bundle_list import BundleEdit, prepare_bundle

    edit = BundleEdit(action, name, *place)
    return write(session, profile, lambda chosen: prepare_bundle(chosen, edit, force=force, dry_run=dry_run), dry_run)


@operation
def undo(
    session: Session, profile: Profile, number: int | None = None, *, force: bool = False, dry_run: bool = False
) -> Written:
    """Revert the last write that still stands, or the one of this number."""
    from dshconf.editing.undo import plan_undo

    return write(session, profile, lambda chosen: plan_undo(chosen, number, force=force), dry_run)


@operation
def history(session: Session, profile: Profile) -> PastWrites:
    """List dshconf's own writes through a profile."""
    records = History.of(session.inspect(profile).stack.selection).records()
    reverted = undone(records)
    writes = [PastWrite(r.number, r.time, r.summary, r.files, r.undoes, r.number in reverted) for r in records]
    return PastWrites(writes[::-1])


def write(session: Session, profile: Profile, planner: Callable[[Selection], Plan], dry_run: bool) -> Written:
    """Plan a change, and unless it is a dry run, write it. Its notices become those of the operation."""
    written = carry_out(session, profile, planner, dry_run)
    session.note(*written.notices)
    return written


def carry_out(session: Session, profile: Profile, planner: Callable[[Selection], Plan], dry_run: bool) -> Written:
    from dshconf.editing.store.transaction import apply, hard_link_warnings

    def plan() -> Plan:
        planned = planner(session.selection(profile))
        session.register(planned.before)  # both sides, so that a secret is known whether it comes or goes
        session.register(planned.after)
        linked = hard_link_warnings(planned)
        return replace(planned, notices=(*planned.notices, *linked)) if linked else planned

    try:
        return Written(plan(), None) if dry_run else Written(*apply(plan, tell=session.tell))
    except DshconfError:
        session.inspect(profile)  # so that the refusal can quote its lines, masked
        raise


def confirm(preview: Written, wait: float) -> None:
    """Write exactly what a dry run showed. Refuses if a file has changed since, or is locked for `wait` seconds."""
    from dshconf.editing.store.transaction import commit

    commit(preview.plan, wait=wait)
