"""Plan the return to the bytes, modes and links that a write found."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, Location, notice
from dshconf.base.messages import msg
from dshconf.base.remedies import FORCE, Command, Option
from dshconf.editing.mcp.secrets import moved_secrets, names_in_patches, stored_values, write_adding, write_removing
from dshconf.editing.plan import Plan, foresee
from dshconf.editing.scaffold import profile_dir
from dshconf.editing.store.history import History, Record, undone
from dshconf.editing.writes import Write, current_bytes, reading
from dshconf.fs.entries import DiskEntry, is_folder, read_entry, read_mode, same_content
from dshconf.fs.steps import Chmod, Move, Outlook, Step, Swap
from dshconf.home.profiles import PATCH_FILE
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection


def plan_undo(selection: Selection, number: int | None = None, *, force: bool = False) -> Plan:
    """Revert the newest write that still stands, or the record `number`, which may itself be an undo."""
    current = Inspection.load(selection)
    stack, history = current.stack, History.of(selection)
    record = _choose(history.records(), number, selection)
    way_back = _WayBack(record, force)
    recorded = history.writes(record)
    writes = way_back.writes([write for write in recorded if not any(moved_secrets(write))])
    # An overlay that is gone, or that this run was not given, is still part of the effect.
    known = {layer.name for layer in stack.layers} | {str(stack.profile.manifest_file)}
    layers = (write.file for write in writes if not write.is_data and str(write.file) not in known)
    overlays = tuple(file for file in layers if not _is_of_another_profile(file, selection))
    before = Inspection.load(replace(selection, overlays=(*selection.overlays, *overlays))) if overlays else current
    after = foresee(before, writes)
    for write in recorded:
        added, removed = moved_secrets(write)
        if added:
            writes += way_back.without_secrets(write, added, names_in_patches(after))
        elif removed:
            writes[:0] = way_back.with_secrets(write, removed)
    summary = f"undo {record.number}: {record.summary}"
    plan = Plan(summary, before, after, tuple(writes), tuple(way_back.notices), undoes=record.number)
    return replace(plan, knows_effect=not any(write.is_data for write in writes))


def _is_of_another_profile(file: Path, selection: Selection) -> bool:
    own = profile_dir(selection)
    return file.parent.parent == own.parent and file.parent != own and file.name in (PATCH_FILE, "package.json")


@dataclass
class _WayBack:
    record: Record
    force: bool
    notices: list[Finding] = field(default_factory=list)
    outlook: Outlook = field(default_factory=Outlook)

    def writes(self, recorded: list[Write]) -> list[Write]:
        gone = self._folders_gone(recorded)
        writes = []
        for write in reversed(recorded):
            assert write.step
            step: Step | None
            with reading(write.file):
                if gone.intersection(write.file.parents):  # a link in a folder's place must not be followed
                    step = Swap(write.path, None, None) if isinstance(write.step, Swap) else None
                else:
                    step = self._reversed(write.step, write)
            if step:
                self.outlook.add(step)
                file = step.path if isinstance(step, Move) else write.file
                writes.append(replace(write, file=file).with_step(step))
        return writes

    def without_secrets(self, write: Write, added: dict[str, str], still_read: set[str]) -> list[Write]:
        """Take a write's secrets out of the `.env` that all profiles share, and leave what others need there."""
        unread = [name for name in added if name not in still_read]
        if current_bytes(write.file) == write.after and len(unread) == len(added):
            return self.writes([write])
        stored = stored_values(write.file)
        if any(stored.get(name, added[name]) != added[name] for name in unread):
            self._edited_since(Location(None, str(write.file)))
        shorter = write_removing(write.file, unread)
        return [shorter] if shorter else []

    def with_secrets(self, write: Write, removed: dict[str, str]) -> list[Write]:
        """Put the secrets that a write removed back in the `.env`, beside what came since."""
        if current_bytes(write.file) == write.after:
            return self.writes([write])
        stored = stored_values(write.file)
        if any(stored.get(name, value) != value for name, value in removed.items()):
            message = msg(
                "a secret that `{write}` removed has another value now, which its server would get",
                write=self.record.summary,
            )
            hint = msg("take that variable out of this file first, or add the server again")
            raise refusal("edited-since", message, hint, Location(None, str(write.file)))
        lacking = {name: value for name, value in removed.items() if name not in stored}
        return [write_adding(write.file, lacking)] if lacking else []

    def _folders_gone(self, recorded: list[Write]) -> set[Path]:
        """Return the folders that the record surely made, and that are no folders now."""
        gone = set()
        for write in recorded:
            step = write.step
            if isinstance(step, Swap) and is_folder(step.after) and not write.is_implied:
                with reading(step.path):
                    if not is_folder(read_entry(step.path)):
                        gone.add(step.path)
        return gone

    def _reversed(self, step: Step, write: Write) -> Step | None:
        place, summary = Location(None, str(write.file)), self.record.summary
        if isinstance(step, Move):
            return self._moved_back(step, place)
        if isinstance(step, Chmod):
            mode = read_mode(step.path)
            if mode not in (step.before, step.after):
                self._edited_since(place)
            return None if mode is None else Chmod(step.path, mode, step.before)
        found = self.outlook.entry(step.path)
        if found and is_folder(found) and not is_folder(step.before) and not self.outlook.is_empty(step.path):
            if step.before or not is_folder(step.after):
                message = msg("this folder holds files that came after `{write}`, and undo deletes none", write=summary)
                raise refusal("edited-since", message, msg("move them away first"), place)
            return None
        if not (same_content(found, step.after) or same_content(found, step.before)):
            if write.is_implied:
                return None
            self._edited_since(place)
        return Swap(step.path, found, _with_mode(step, found))

    def _moved_back(self, step: Move, place: Location) -> Step:
        back = Move(step.target, step.path)
        if self.outlook.allows(back):
            return back
        if self.outlook.allows(step):
            return Swap(step.path, DiskEntry("folder"), DiskEntry("folder"))  # it is back already
        message = msg("{path} cannot be moved back, since it is gone or its old name is taken", path=step.target)
        raise refusal("edited-since", message, msg("free the old name first, or leave this write as it is"), place)

    def _edited_since(self, place: Location) -> None:
        write = self.record.summary
        if not self.force:
            message = msg("this file was changed after `{write}`, and undoing would overwrite that", write=write)
            hint = msg(
                "revert that change first, or add {force}; {force} {dry_run} shows what it would discard",
                force=FORCE,
                dry_run=Option("dry-run"),
            )
            raise refusal("edited-since", message, hint, place)
        message = msg("this file was changed after `{write}`; the history keeps what is discarded", write=write)
        self.notices.append(notice("edited-since", message, location=place))


def _with_mode(step: Swap, found: DiskEntry | None) -> DiskEntry | None:
    """Return the old entry. A mode that was set by hand since then stays, unless the old bytes were more private."""
    old, new = step.before, step.after
    if is_folder(old) and is_folder(found):
        return found
    if not (old and new and found and old.kind == new.kind == found.kind == "file") or found.mode is None:
        return old
    if old.mode is None or old.mode == new.mode:
        return replace(old, mode=found.mode, owner=found.owner)
    if found.mode in (old.mode, new.mode):
        return old
    return replace(old, mode=found.mode & (old.mode | 0o700))


def _choose(records: list[Record], number: int | None, selection: Selection) -> Record:
    reverted = undone(records)
    standing = [record for record in records if record.number not in reverted]
    if number is None:
        chosen = [record for record in standing if record.undoes is None]
    else:
        chosen = [record for record in standing if record.number == number]
    if not chosen:
        if number is None:
            message = msg('there is no write to undo in profile "{profile}"', profile=selection.profile)
        elif number in reverted:
            message = msg("write {number} is already undone", number=number)
        else:
            message = msg("there is no write {number}", number=number)
        raise refusal("nothing-to-undo", message, msg("`{command}` lists the writes", command=Command("history")))
    if not chosen[-1].files:
        message = msg("`{write}` created this profile, and undo deletes no profile", write=chosen[-1].summary)
        raise refusal("nothing-to-undo", message, msg("delete {folder} yourself", folder=profile_dir(selection)))
    return chosen[-1]
