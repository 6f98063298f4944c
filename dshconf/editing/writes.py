"""The parts of a plan: new bytes for a file, or an exact change to a file, a link or a folder."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from dshconf.base import rules
from dshconf.base.errors import refusal
from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.fs.entries import DiskEntry, is_folder, read_entry, read_mode, same_content
from dshconf.fs.folders import is_link, resolved
from dshconf.fs.steps import Chmod, Move, Step, Swap
from dshconf.home.pending import Pending
from dshconf.runtime.files import cannot_read, read_bytes
from dshconf.syntax.document import UnreadableError


@frozen
class Write:
    """One file's bytes. None is a file that does not exist.

    With a `step`, that is what happens, and the bytes are only what a reader of the file finds.
    """

    file: Path
    before: bytes | None
    after: bytes | None
    is_data: bool = False  # it is no patch file or manifest, so its folders come and go with it
    mode: int | None = None  # by default a file keeps its mode, and a new one is private
    old_mode: int | None = None  # only to be shown, where `mode` changes it
    is_secret: bool = False  # its text is never shown
    step: Step | None = None
    follows_link: bool = True  # whether a link at `file` stands for what it leads to
    is_implied: bool = False  # a folder that comes or goes only for the sake of another write

    @property
    def path(self) -> Path:
        """The path at which the change is made."""
        if self.follows_link and is_link(self.file):
            return resolved(self.file)
        return self.file

    def with_step(self, step: Step) -> Write:
        """Return the write of the same file that makes this step."""
        if not isinstance(step, Swap):
            return replace(self, before=None, after=None, is_data=True, mode=None, step=step)
        before, after = self._read_through(step.before), self._read_through(step.after)
        old_mode = step.before.mode if step.before else None
        mode = step.after.mode if step.after else None
        return replace(self, before=before, after=after, mode=mode, old_mode=old_mode, step=step)

    def _read_through(self, entry: DiskEntry | None) -> bytes | None:
        if entry and entry.kind == "link" and not self.is_data:
            with contextlib.suppress(UnreadableError):
                return read_bytes(self.file.parent / entry.target)
        return entry.data if entry and entry.kind == "file" else None


def current_bytes(file: Path) -> bytes | None:
    try:
        return read_bytes(file)
    except UnreadableError as error:
        if error.rule is rules.MISSING_FILE:
            return None
        raise refusal(error.rule_id, error.cause, error.hint, Location(None, str(file))) from None


def planned_bytes(file: Path, pending: Pending) -> bytes | None:
    """Return what a file holds after the earlier steps of a plan."""
    data = pending.content(file)
    return current_bytes(file) if data is None else data


def exact(step: Step, *, is_data: bool = True) -> Write:
    """Return the write that makes this step, and follows no link."""
    return Write(step.path, None, None, is_data, follows_link=False).with_step(step)


def implied(step: Swap) -> Write:
    """Return the write of a folder that comes or goes for the sake of what is in it."""
    return replace(exact(step), is_implied=True)


def private_file(file: Path, before: bytes | None, after: bytes) -> Write:
    """Write a file that holds secrets. Only its owner can read it afterwards, and its text is never shown."""
    old_mode = read_mode(resolved(file)) if os.name == "posix" else None
    return Write(file, before, after, is_data=True, mode=0o600, old_mode=old_mode, is_secret=True)


def change_mode(file: Path, mode: int) -> Write:
    """Change the mode of a file or a folder, or of what a link leads to. The content is neither read nor stored."""
    write = Write(file, None, None, is_data=True)
    before = read_mode(write.path)
    if before is None:
        raise refusal("missing-file", msg("this file does not exist"), msg("check the path"), Location(None, str(file)))
    return write.with_step(Chmod(write.path, before, mode))


def move_folder(source: Path, target: Path) -> Write:
    """Give a folder or a file a free name on the same disk."""
    return exact(Move(source, target))


def put(wanted: Mapping[Path, DiskEntry | None], layers: Collection[Path] = ()) -> list[Write]:
    """List the writes that make each path hold exactly this entry, or nothing. Keep them in this order.

    A link is written or removed as a link. A folder that is to go needs None for all that is in it.
    `layers` are the patch files and manifests among the paths. They come after the files that they may name.
    """
    found: dict[Path, DiskEntry | None] = {}
    for path in sorted(wanted):
        is_behind = any(parent in found and not is_folder(found[parent]) for parent in path.parents)
        with reading(path):
            found[path] = None if is_behind else read_entry(path)
    replaced = {path for path, entry in wanted.items() if entry and not is_folder(entry)}
    in_the_way: list[Write] = []
    made: list[Write] = []
    removed: list[Write] = []
    for path, before in found.items():
        step = _step(path, before, wanted[path])
        if step is None:
            continue
        write = exact(step, is_data=path not in layers)
        if wanted[path]:
            made.append(write)
        elif replaced.intersection(path.parents):
            in_the_way.insert(0, write)
        else:
            removed.insert(0, write)
    return [*in_the_way, *sorted(made, key=lambda write: not write.is_data), *removed]


def _step(path: Path, before: DiskEntry | None, after: DiskEntry | None) -> Step | None:
    if not same_content(before, after):
        return Swap(path, before, after)
    if before and after and before.mode is not None and after.mode not in (None, before.mode):
        return Chmod(path, before.mode, after.mode)
    return None


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read a path into a refusal."""
    try:
        yield
    except OSError as error:
        fault = cannot_read(error)
        raise refusal(fault.rule_id, fault.cause, fault.hint, Location(None, str(path))) from None


def merged(writes: Iterable[Write]) -> tuple[Write, ...]:
    """Join writes that were planned one after another, so that each file has one, from its first bytes to its last."""
    by_file: dict[Path, Write] = {}
    for write in writes:
        first = by_file.get(write.file)
        if first is None:
            by_file[write.file] = write
        elif first.step or write.step:
            raise ValueError(f"an exact change to {write.file} cannot be joined with another")
        else:
            mode = first.mode if write.mode is None else write.mode
            old_mode = first.old_mode or write.old_mode
            is_secret = first.is_secret or write.is_secret
            by_file[write.file] = replace(write, before=first.before, mode=mode, old_mode=old_mode, is_secret=is_secret)
    return tuple(by_file.values())
