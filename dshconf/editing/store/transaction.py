"""Write a plan: under the locks, only if its files are as it found them, recorded, and atomically."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from dshconf.editing.plan import Plan, Write, current_bytes
from dshconf.editing.profiles.scaffold import profile_dir
from dshconf.editing.store.bases import record_bases
from dshconf.editing.store.history import History, Record
from dshconf.errors import DshconfError, refusal
from dshconf.findings import Location, Tell
from dshconf.fs.atomic import create, leftovers, move, patiently, staged
from dshconf.fs.lock import WAIT_SECONDS, locked
from dshconf.installation.home.profiles import PATCH_FILE
from dshconf.syntax.document import decode


def commit(plan: Plan, *, wait: float = WAIT_SECONDS, tell: Tell | None = None) -> Record | None:
    """Write exactly this plan, as after a preview. Refuses if a file has changed since. None: nothing to write."""
    return apply(lambda: plan, wait=wait, tell=tell)[1]


def apply(
    planner: Callable[[], Plan], *, wait: float = WAIT_SECONDS, tell: Tell | None = None
) -> tuple[Plan, Record | None]:
    """Plan and write. If another writer got in between, plan again on what it left.

    The first plan is made before the lock is taken, because dsh waits only 2 s for it.
    """
    plan = planner()
    if not plan.writes:
        return plan, None
    history = History.of(plan.selection)
    with contextlib.ExitStack() as held, _explained(plan.writes[0].file):
        history.prepare()
        guarded = _guarded(plan)
        for file in (history.folder / "records", *guarded):
            held.enter_context(locked(file, wait, tell))
            for leftover in leftovers(file.parent):
                if leftover.is_file():
                    leftover.unlink(missing_ok=True)
        if _changed_file(plan):
            plan = planner()
        if changed := _changed_file(plan) or next((file for file in _guarded(plan) if file not in guarded), None):
            raise _meanwhile(changed)
        return plan, _write(plan, history) if plan.writes else None


def _real(file: Path) -> Path:
    return Path(os.path.realpath(file))


def _guarded(plan: Plan) -> list[Path]:
    """The files to lock, in an order that every writer shares, with their folders made.

    dsh locks a profile's manifest for its patch too. A file elsewhere may serve several profiles, so it has its own.
    """
    selection, files = plan.selection, set()
    folder = profile_dir(selection)
    for write in plan.writes:
        if write.is_data:
            folder.mkdir(parents=True, exist_ok=True)
            files.add(_real(folder) / "package.json")
            continue
        if write.file.parent in (folder, selection.home):
            write.file.parent.mkdir(parents=True, exist_ok=True)
        if _real(folder) in (_real(write.file.parent), _real(write.file).parent):
            files.add(_real(folder) / "package.json")
        if _real(write.file).parent != _real(folder):
            files.add(_real(write.file))
            files.update(owner / "package.json" for owner in _owners(write.file, selection.home))
    return sorted(files)


def _owners(file: Path, home: Path) -> set[Path]:
    """The folders of the profiles whose patch this file is, by a link or in another home too."""
    folders = [path.parent for path in (file, _real(file)) if path.parent.parent.name == "profiles"]
    folders += home.glob("profiles/*")
    owners = (folder for folder in folders if _real(folder / PATCH_FILE) == _real(file))
    return {_real(folder) for folder in owners if os.access(folder, os.W_OK)}


def _changed_file(plan: Plan) -> Path | None:
    """A file that is no longer what the plan rests on: one that it writes, or a layer that it may have copied from."""
    expected = {write.file: write.before for write in (*plan.writes, *plan.scaffold)}
    if changed := next((file for file, data in expected.items() if current_bytes(file) != data), None):
        return changed
    stack = plan.before.stack
    read = [stack.profile.manifest_file, *(Path(layer.name) for layer in stack.layers if layer.is_users)]
    skipped = {*expected, *(Path(layer.name) for layer in stack.layers if layer.status in ("excluded", "broken"))}
    for file in read:
        if file not in skipped:
            data = current_bytes(file)
            if (None if data is None else decode(data)) != stack.texts.seen.get(str(file)):
                return file
    return None


def _write(plan: Plan, history: History) -> Record:
    writes = [write for write in plan.writes if write.before != write.after]  # an undo may find its work done
    for write in writes:
        # A rename would get past the file's own permissions.
        if os.path.exists(write.file) and not os.access(write.file, os.W_OK):
            raise PermissionError(errno.EACCES, "the file is read-only")
    recording = history.recording(plan.summary, plan.writes, plan.undoes)
    with plan.groundwork(), _scaffolded(plan.scaffold), _data_folders(plan), recording as record:
        _replace_all(writes)
    if plan.bases:
        record_bases(history, record.number, plan.bases)
    return record


@contextlib.contextmanager
def _data_folders(plan: Plan) -> Iterator[None]:
    """Make the folders of new data files, and afterwards remove those that were left empty."""
    data = [write for write in plan.writes if write.is_data]
    kept = (profile_dir(plan.selection), *profile_dir(plan.selection).parents)
    try:
        for write in data:
            if write.after is not None:
                write.file.parent.mkdir(parents=True, exist_ok=True)
            for leftover in leftovers(write.file.parent) if write.file.parent.is_dir() else ():
                leftover.unlink(missing_ok=True)
        yield
    finally:
        for write in (write for write in data if write.file.is_relative_to(plan.selection.home)):
            with contextlib.suppress(OSError):
                for folder in takewhile(lambda folder: folder not in kept, write.file.parents):
                    folder.rmdir()


@contextlib.contextmanager
def _scaffolded(files: Sequence[Write]) -> Iterator[None]:
    """They go again if the block is refused, unless someone has edited them."""
    created = []
    try:
        for write in files:
            write.file.parent.mkdir(parents=True, exist_ok=True)
            if create(write.file, write.after or b"", private=write.file.name == PATCH_FILE):
                created.append(write)
        yield
    except (OSError, DshconfError):
        for write in reversed(created):
            with contextlib.suppress(OSError):
                if write.file.read_bytes() == write.after:
                    patiently(write.file.unlink)
        raise


def _replace_all(writes: Sequence[Write]) -> None:
    """All that needs room on the disk comes first, the means to go back included."""
    with contextlib.ExitStack() as temporaries:

        def stage(file: Path, data: bytes | None) -> Path | None:
            return None if data is None else temporaries.enter_context(staged(file, data))

        files = [_real(write.file) for write in writes]
        new = [stage(file, write.after) for file, write in zip(files, writes, strict=True)]
        old = [stage(file, write.before) for file, write in zip(files, writes[:-1], strict=False)]
        for write, temporary in zip(writes, new, strict=True):
            if temporary and write.before is None and write.mode is not None:
                temporary.chmod(write.mode)
        for index, write in enumerate(writes):
            try:
                if current_bytes(write.file) != write.before:  # an editor takes no lock
                    raise _meanwhile(write.file)
                _put(new[index], files[index])
            except (OSError, DshconfError):
                for earlier in range(index):
                    _put(old[earlier], files[earlier])
                raise


def _put(temporary: Path | None, file: Path) -> None:
    if temporary:
        move(temporary, file)
    else:
        file.unlink(missing_ok=True)


def _meanwhile(file: Path) -> DshconfError:
    message = "this file was changed meanwhile, so nothing was written"
    return refusal("changed-meanwhile", message, "make the edit again", Location(None, str(file)))


@contextlib.contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" in {os.path.dirname(error.filename)}" if error.filename else ""
        message = f"cannot write{where}: {str(error.strerror or error).lower()}; this file is as it was"
        hint = "check the permissions, or write to another file with --layer"
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            hint = "free some space, then try again"
        elif error.errno == errno.ENOENT:
            hint = "create that folder first"
        raise refusal("cannot-write", message, hint, Location(None, str(file))) from None
