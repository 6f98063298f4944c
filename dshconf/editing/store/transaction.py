"""Write a plan: under the locks, only if its files are as it found them, recorded, and atomically."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from dshconf.base.errors import DshconfError, reason_of, refusal
from dshconf.base.findings import Finding, Location, Tell
from dshconf.base.messages import Message, msg
from dshconf.editing.plan import Plan
from dshconf.editing.scaffold import profile_dir
from dshconf.editing.store.bases import record_bases
from dshconf.editing.store.history import History, Record
from dshconf.editing.text.lines import with_a_list
from dshconf.editing.writes import Write, current_bytes, implied, reading
from dshconf.fs.atomic import create, leftovers, patiently
from dshconf.fs.entries import DiskEntry, is_folder, read_entry
from dshconf.fs.folders import is_link, resolved
from dshconf.fs.lock import WAIT_SECONDS, locked
from dshconf.fs.owners import make_folder
from dshconf.fs.steps import ChangedMeanwhileError, Chmod, Move, Outlook, Step, Swap, carry_out, first_unmet
from dshconf.home.profiles import PATCH_FILE
from dshconf.syntax.document import decode

_EDIT_AGAIN = msg("make the edit again")
_CHECK_PERMISSIONS = msg("check the permissions of the file and its folder, then try again")


def commit(plan: Plan, *, wait: float = WAIT_SECONDS, tell: Tell | None = None) -> Record | None:
    """Write exactly this plan, as after a preview. Refuses if a file has changed since. None: nothing to write."""
    linked = hard_link_warnings(plan)
    record = apply(lambda: plan, wait=wait, tell=tell)[1]
    if tell:
        for warning in linked:
            tell(warning)
    return record


def hard_link_warnings(plan: Plan) -> list[Finding]:
    """Name the files that have other names too. A write puts a new file in place, so those keep the old text."""
    warnings = []
    for write in plan.writes:
        with contextlib.suppress(OSError):
            if write.after is not None and not write.step and write.file.stat().st_nlink > 1:
                message = msg("this file has other hard links, which keep the old text")
                hint = msg("link them again; a symbolic link follows every edit")
                warnings.append(Finding("hard-link", "warning", message, hint, Location(None, str(write.file))))
    return warnings


def apply(
    planner: Callable[[], Plan], *, wait: float = WAIT_SECONDS, tell: Tell | None = None
) -> tuple[Plan, Record | None]:
    """Plan and write. If another writer got in between, plan again on what it left.

    The first plan is made before the lock is taken, because dsh waits only 2 s for it.
    """
    plan = planner()
    if not plan.writes:
        return plan, None
    histories = [History.of(selection) for selection in (plan.selection, *plan.also_through)]
    with contextlib.ExitStack() as held, _explained(plan.writes[0].file):
        for history in histories:
            history.prepare()
        guarded = _guarded(plan)
        for file in (*sorted(history.folder / "records" for history in histories), *guarded):
            held.enter_context(locked(file, wait, tell))
            for leftover in leftovers(file.parent):
                if leftover.is_file():
                    leftover.unlink(missing_ok=True)
        if _changed_file(plan):
            plan = planner()
        if changed := _changed_file(plan) or next((file for file in _guarded(plan) if file not in guarded), None):
            raise changed_meanwhile(changed)
        return plan, _write(plan, histories) if plan.writes else None


def _guarded(plan: Plan) -> list[Path]:
    """The files to lock, in an order that every writer shares, with their folders made.

    dsh locks a profile's manifest for its patch too. A file elsewhere may serve several profiles, so it has its own.
    """
    if plan.creates_profile:
        return []
    selection, folder, files = plan.selection, profile_dir(plan.selection), set()
    swapped = {write.file for write in plan.writes if isinstance(write.step, Swap)}
    for write in plan.writes:
        if write.is_data:
            if write.is_secret and write.file.parent == selection.home and selection.home not in swapped:
                make_folder(selection.home)
            if write.is_secret and write.path.parent.is_dir() and write.path.parent not in swapped:
                files.add(resolved(write.file))
            if folder.is_dir() or folder in write.file.parents:
                make_folder(folder)
                files.add(resolved(folder) / "package.json")
            continue
        if write.file.parent in (folder, selection.home):
            make_folder(write.file.parent)
        if resolved(folder) in (resolved(write.file.parent), resolved(write.file).parent):
            files.add(resolved(folder) / "package.json")
        if resolved(write.file).parent != resolved(folder) and (write.follows_link or not is_link(write.file)):
            files.add(resolved(write.file))
            files.update(owner / "package.json" for owner in _owners(write.file, selection.home))
    return sorted(files)


def _owners(file: Path, home: Path) -> set[Path]:
    """The folders of the profiles whose patch this file is, by a link or in another home too."""
    folders = [path.parent for path in (file, resolved(file)) if path.parent.parent.name == "profiles"]
    folders += home.glob("profiles/*")
    owners = (folder for folder in folders if resolved(folder / PATCH_FILE) == resolved(file))
    return {resolved(folder) for folder in owners if os.access(folder, os.W_OK)}


def _changed_file(plan: Plan) -> Path | None:
    """A file that is no longer what the plan rests on: one that it writes, or a layer that it may have copied from."""
    if plan.creates_profile:
        return None
    with reading(plan.writes[0].file if plan.writes else plan.selection.home):
        if changed := first_unmet([step for write in plan.writes if (step := _own_step(write, plan))]):
            return changed
    expected = {write.file: write.before for write in (*plan.writes, *plan.scaffold) if not write.step}
    if changed := next((file for file, data in expected.items() if current_bytes(file) != data), None):
        return changed
    stack = plan.before.stack
    read = [stack.profile.manifest_file, *(Path(layer.name) for layer in stack.layers if layer.is_users)]
    skipped = {*expected, *(write.file for write in plan.writes)}
    skipped.update(Path(layer.name) for layer in stack.layers if layer.status in ("excluded", "broken"))
    for file in read:
        if file not in skipped:
            data = current_bytes(file)
            text = None if data is None else decode(data)
            # An empty patch that was opened for an edit, and then not needed, was read as an empty list.
            if stack.texts.seen.get(str(file)) not in (text, with_a_list(text or "")):
                return file
    return None


def _own_step(write: Write, plan: Plan) -> Step | None:
    """Return a write's step. The profile's folder and those above it were made for the lock, so only get their mode."""
    step = write.step
    if not (isinstance(step, Swap) and step.before is None and step.after and is_folder(step.after)):
        return step
    found = read_entry(step.path) if profile_dir(plan.selection).is_relative_to(step.path) else None
    if found is None or not is_folder(found) or found.mode is None:
        return step
    return Chmod(step.path, found.mode, found.mode if step.after.mode is None else step.after.mode)


def _write(plan: Plan, histories: Sequence[History]) -> Record:
    """Return the record in the first history."""
    with plan.groundwork(), _scaffolded(plan.scaffold), contextlib.ExitStack() as recording:
        writes = _with_steps(plan)
        recorded = () if plan.creates_profile else writes
        records = [recording.enter_context(each.recording(plan.summary, recorded, plan.undoes)) for each in histories]
        carry_out([write.step for write in writes if write.step])
    for history, record in zip(histories, records, strict=True):
        if plan.bases:
            record_bases(history, record.number, plan.bases)
    return records[0]


def _with_steps(plan: Plan) -> list[Write]:
    """Give each write its exact step, and add the folders that come and go with the data files."""
    outlook, writes = Outlook(), []

    def add(write: Write) -> None:
        assert write.step
        outlook.add(write.step)
        writes.append(write)

    for write in plan.writes:
        step = _own_step(write, plan) or _swap_bytes(write)
        _check_writable(write, step)
        if write.is_data and (isinstance(step, Move) or (isinstance(step, Swap) and step.after)):
            place = step.target if isinstance(step, Move) else step.path
            missing = list(takewhile(lambda folder: not outlook.exists(folder), place.parents))
            for folder in reversed(missing):
                add(implied(Swap(folder, None, DiskEntry("folder"))))
        add(replace(write, step=step))
    profile, home = profile_dir(plan.selection), plan.selection.home
    emptied = [write.file for write in plan.writes if write.is_data and not write.step and write.after is None]
    for folder in sorted({folder for file in emptied for folder in file.parents}, reverse=True):
        if folder.is_relative_to(home) and not profile.is_relative_to(folder):
            found = outlook.entry(folder)
            if is_folder(found) and outlook.is_empty(folder):
                add(implied(Swap(folder, found, None)))
    return writes


def _swap_bytes(write: Write) -> Swap:
    found = read_entry(write.path)
    if (found and found.data) != write.before:
        raise changed_meanwhile(write.file)
    if write.after is None:
        return Swap(write.path, found, None)
    mode = found.mode if found else 0o600
    return Swap(write.path, found, DiskEntry("file", write.after, mode if write.mode is None else write.mode))


def _check_writable(write: Write, step: Step) -> None:
    """A rename would get past a file's own permissions, so only an exact change may replace a read-only one."""
    is_changed = isinstance(step, Swap) and step.before and step.before != step.after
    is_undone_copy = write.step and write.is_data and write.after is None
    if is_changed and write.follows_link and not is_undone_copy and not os.access(step.path, os.W_OK):
        message = msg("cannot write: the file is read-only; this file is as it was")
        raise refusal("cannot-write", message, _CHECK_PERMISSIONS, Location(None, str(write.file)))


@contextlib.contextmanager
def _scaffolded(files: Sequence[Write]) -> Iterator[None]:
    """They go again if the block is refused, unless someone has edited them."""
    created = []
    try:
        for write in files:
            make_folder(write.file.parent)
            if create(write.file, write.after or b"", private=write.file.name == PATCH_FILE):
                created.append(write)
        yield
    except (OSError, DshconfError, ChangedMeanwhileError):
        for write in reversed(created):
            with contextlib.suppress(OSError):
                if write.file.read_bytes() == write.after:
                    patiently(write.file.unlink)
        raise


def changed_meanwhile(file: Path, hint: Message = _EDIT_AGAIN) -> DshconfError:
    message = msg("this file was changed meanwhile, so nothing was written")
    return refusal("changed-meanwhile", message, hint, Location(None, str(file)))


@contextlib.contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except ChangedMeanwhileError as error:
        raise changed_meanwhile(error.path) from None
    except OSError as error:
        from dshconf.fs.access_lists import AccessListError

        reason = reason_of(error)
        message = msg("cannot write: {reason}; this file is as it was", reason=reason)
        if error.filename:
            folder = os.path.dirname(error.filename)
            message = msg("cannot write in {folder}: {reason}; this file is as it was", folder=folder, reason=reason)
        hint = _CHECK_PERMISSIONS
        if isinstance(error, AccessListError):
            file = Path(error.filename)
            message = msg(
                "cannot keep the access control list of this file, so it is as it was: {reason}", reason=reason
            )
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            hint = msg("free some space, then try again")
        elif error.errno == errno.ENOENT:
            hint = msg("create that folder first")
        raise refusal("cannot-write", message, hint, Location(None, str(file))) from None
