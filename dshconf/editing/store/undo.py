"""Plan the return to the bytes that a write found."""

from __future__ import annotations

from dataclasses import replace

from dshconf.editing.plan import Plan, current_bytes, foresee
from dshconf.editing.profiles.scaffold import profile_dir
from dshconf.editing.store.history import History, Record, undone
from dshconf.errors import refusal
from dshconf.findings import Location, notice
from dshconf.hints import Command, phrase
from dshconf.inspection import Inspection
from dshconf.installation.home.stack import Selection


def plan_undo(selection: Selection, number: int | None = None, *, force: bool = False) -> Plan:
    """Revert the newest write that still stands, or the record `number`, which may itself be an undo."""
    current = Inspection.load(selection)
    stack = current.stack
    record = _choose(History.of(selection).records(), number, selection)
    writes, notices = [], []
    for write in reversed(record.writes):
        found = current_bytes(write.file)
        place = Location(None, str(write.file))
        if found not in (write.after, write.before):
            message = f"this file was changed after `{record.summary}`"
            if not force:
                hint = "revert that change first, or add --force; --force --dry-run shows what it would discard"
                raise refusal("edited-since", f"{message}, and undoing would overwrite that", hint, place)
            notices.append(notice("edited-since", f"{message}; the history keeps what is discarded", location=place))
        writes.append(replace(write, before=found, after=write.before))
    # An overlay that is gone, or that this run was not given, is still part of the effect.
    known = {layer.name for layer in stack.layers} | {str(stack.profile.manifest_file)}
    overlays = tuple(write.file for write in writes if not write.is_data and str(write.file) not in known)
    before = Inspection.load(replace(selection, overlays=(*selection.overlays, *overlays))) if overlays else current
    summary = f"undo {record.number}: {record.summary}"
    plan = Plan(summary, before, foresee(before, writes), tuple(writes), tuple(notices), undoes=record.number)
    return replace(plan, knows_effect=not any(write.is_data for write in writes))


def _choose(records: list[Record], number: int | None, selection: Selection) -> Record:
    reverted = undone(records)
    standing = [record for record in records if record.number not in reverted]
    chosen = [r for r in standing if (r.undoes is None if number is None else r.number == number)]
    if not chosen:
        message = f'there is no write to undo in profile "{selection.profile}"'
        if number is not None:
            message = f"write {number} is already undone" if number in reverted else f"there is no write {number}"
        raise refusal("nothing-to-undo", message, phrase(Command("history"), " lists the writes"))
    if not chosen[-1].writes:
        message = f"`{chosen[-1].summary}` created this profile, and undo deletes no profile"
        raise refusal("nothing-to-undo", message, f"delete {profile_dir(selection)} yourself")
    return chosen[-1]
