"""Exact changes to the disk, made all together or not at all. None of them follows a link at its own path."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeAlias

from dshconf.base.frozen import frozen
from dshconf.fs.atomic import leftovers, move, patiently, rename_folder, temporary_in, write_new
from dshconf.fs.entries import DiskEntry, is_folder, read_entry, read_mode, same_content
from dshconf.fs.folders import is_link, make_junction
from dshconf.fs.owners import adopt, set_owner


@frozen
class Swap:
    """Put one entry in the place of another. A folder comes and goes empty."""

    path: Path
    before: DiskEntry | None
    after: DiskEntry | None


@frozen
class Chmod:
    path: Path
    before: int
    after: int


@frozen
class Move:
    """Rename a folder or a file to a free name. No other step of the same change may lie inside it."""

    path: Path
    target: Path


Step: TypeAlias = Swap | Chmod | Move


class ChangedMeanwhileError(Exception):
    """A path does not hold what its step expects."""

    def __init__(self, path: Path) -> None:
        self.path = path


@dataclass(eq=False, repr=False)
class Outlook:
    """The disk as it will be after some steps."""

    _planned: dict[Path, DiskEntry | None] = field(default_factory=dict)

    def entry(self, path: Path) -> DiskEntry | None:
        if path in self._planned:
            return self._planned[path]
        return None if self._is_below_planned(path) else read_entry(path)

    def exists(self, path: Path) -> bool:
        if path in self._planned:
            return self._planned[path] is not None
        return not self._is_below_planned(path) and os.path.lexists(path)

    def is_empty(self, folder: Path) -> bool:
        """Tell whether a folder will hold nothing. One that cannot be listed may hold anything."""
        if any(entry and path.parent == folder for path, entry in self._planned.items()):
            return False
        try:
            left = set(folder.iterdir()) - set(leftovers(folder))
        except OSError:
            return False
        return not any(map(self.exists, left))

    def add(self, step: Step) -> None:
        if isinstance(step, Move):
            self._planned[step.path] = None
            self._planned[step.target] = DiskEntry("folder")
        elif isinstance(step, Swap) and not same_content(step.before, step.after):
            self._planned[step.path] = step.after

    def allows(self, step: Step) -> bool:
        """Tell whether a step will find what it expects."""
        if isinstance(step, Move):
            return self.exists(step.path) and not self.exists(step.target)
        if isinstance(step, Chmod):
            return read_mode(step.path) == step.before
        return step.before == step.after or same_content(self.entry(step.path), step.before)

    def _is_below_planned(self, path: Path) -> bool:
        return any(parent in self._planned for parent in path.parents)


def first_unmet(steps: Sequence[Step]) -> Path | None:
    """Return the first path that does not hold what its step expects."""
    outlook = Outlook()
    for step in steps:
        if not outlook.allows(step):
            return step.path
        outlook.add(step)
    return None


def carry_out(steps: Sequence[Step]) -> None:
    """Make the changes in order. If one fails, take back the others and raise OSError or ChangedMeanwhileError.

    All that needs room on the disk comes first. A file that is replaced or removed is kept aside until the end.
    """
    folders = {step.path.parent for step in steps}  # a killed run may have left files where nothing is left to do
    steps = [step for step in steps if isinstance(step, Move) or step.before != step.after]
    swaps = [step for step in steps if isinstance(step, Swap)]
    modes = _final_modes(steps)
    with contextlib.ExitStack() as temporaries, contextlib.ExitStack() as way_back:
        for step in steps:
            _open_folder(step, way_back)
        staging = _Staging({swap.path for swap in swaps}, temporaries)
        for folder in folders:
            staging.sweep(folder)
        new = {swap.path: staging.add(swap.path, swap.after, swap.before) for swap in swaps}
        aside = {swap.path: staging.free_name(swap.path) for swap in swaps if _is_file(swap.before)}
        for step in steps:
            if isinstance(step, Chmod):
                continue
            if not Outlook().allows(step):  # an editor takes no lock
                raise ChangedMeanwhileError(step.path)
            if isinstance(step, Move):
                rename_folder(step.path, step.target)
                way_back.callback(rename_folder, step.target, step.path)
            else:
                _swap(step, new[step.path], aside.get(step.path), way_back.callback)
        for path, mode in modes:
            way_back.callback(os.chmod, path, stat.S_IMODE(os.stat(path).st_mode))
            os.chmod(path, mode)
        way_back.pop_all()


def _final_modes(steps: Sequence[Step]) -> list[tuple[Path, int]]:
    """List the modes to set at the end, innermost first, since a folder's mode may forbid the other steps."""
    modes = []
    for step in steps:
        if isinstance(step, Chmod):
            modes.append((step.path, step.after))
        elif isinstance(step, Swap) and step.after and is_folder(step.after) and step.after.mode is not None:
            modes.append((step.path, step.after.mode))
    return sorted(modes, reverse=True)


def _open_folder(step: Step, way_back: contextlib.ExitStack) -> None:
    """Let the owner write in a folder that is about to go, or to get another mode."""
    if isinstance(step, Chmod) or (isinstance(step, Swap) and is_folder(step.before)):
        mode = read_mode(step.path)
        if mode is not None and step.path.is_dir() and mode & 0o700 != 0o700:
            os.chmod(step.path, mode | 0o700)
            way_back.callback(os.chmod, step.path, mode)


@dataclass(eq=False, repr=False)
class _Staging:
    """Writes each new file under a temporary name, in the nearest folder that the steps leave in place."""

    swapped: set[Path]
    temporaries: contextlib.ExitStack
    _swept: set[Path] = field(default_factory=set)

    def add(self, path: Path, entry: DiskEntry | None, replaced: DiskEntry | None) -> Path | None:
        if is_folder(entry) and path.is_dir() and not is_link(path):
            self.sweep(path)  # or it could not be removed
        if entry is None or entry.kind != "file":
            return None
        temporary = self.free_name(path)
        kept = replaced if replaced and replaced.kind == "file" else entry
        write_new(temporary, entry.data, replaced=path if kept is replaced and path.exists() else None)
        if owner := entry.owner or kept.owner:
            set_owner(temporary, owner)
        mode = kept.mode if entry.mode is None else entry.mode
        if mode is not None:
            os.chmod(temporary, mode)
        return temporary

    def free_name(self, path: Path) -> Path:
        outermost = min([path, *(parent for parent in path.parents if parent in self.swapped)])
        self.sweep(outermost.parent)
        return self.temporaries.enter_context(temporary_in(outermost.parent))

    def sweep(self, folder: Path) -> None:
        if folder not in self._swept:
            self._swept.add(folder)
            with contextlib.suppress(OSError):
                for leftover in leftovers(folder):
                    leftover.unlink()


def _is_file(entry: DiskEntry | None) -> bool:
    return entry is not None and entry.kind == "file"


def _swap(
    swap: Swap, new: Path | None, aside: Path | None, on_failure: Callable[[Callable[[], object]], object]
) -> None:
    """`new` is the staged file that is to come, and `aside` a free name for the file that is to go."""
    from dshconf.fs.displacing import Exchange, put_if_free, remove_if_unchanged

    path, before, after = swap.path, swap.before, swap.after
    if before and after and new and aside:
        exchange = Exchange(path, new, aside)
        _expect(path, exchange.if_unchanged(before))
        on_failure(partial(exchange.if_unchanged, after))
        return
    if before and after and before.kind == "link" and after.kind != "folder" and os.name != "nt":
        _put(path, after, new)  # one rename, so that no reader finds the path empty
        on_failure(partial(_put, path, before, None))
        return
    if before and aside:
        _expect(path, remove_if_unchanged(path, before, aside))
        on_failure(partial(put_if_free, aside, path))
    elif before:
        _remove(path, before)
        on_failure(partial(_put_back, path, before))
    if after and new:
        _expect(path, put_if_free(new, path))
        on_failure(partial(remove_if_unchanged, path, after, new))
    elif after:
        _put(path, after, None)
        on_failure(partial(_remove, path, after))


def _expect(path: Path, was_unchanged: bool) -> None:
    if not was_unchanged:
        raise ChangedMeanwhileError(path)


def _remove(path: Path, entry: DiskEntry) -> None:
    patiently(path.rmdir if entry.kind == "folder" else path.unlink)


def _put_back(path: Path, entry: DiskEntry) -> None:
    _put(path, entry, None)
    if entry.kind == "folder" and entry.mode is not None:
        os.chmod(path, entry.mode | 0o700)


def _put(path: Path, entry: DiskEntry, staged: Path | None) -> None:
    if staged:
        move(staged, path)
        return
    if entry.kind == "folder":
        path.mkdir(0o777 if entry.mode is None else 0o700)
    else:
        _link(path, entry.target)
    if entry.owner:
        set_owner(path, entry.owner)
    else:
        adopt(path)


def _link(path: Path, target: str) -> None:
    leads_to = path.parent / target
    with temporary_in(path.parent) as temporary:
        try:
            os.symlink(target, temporary, target_is_directory=os.path.isdir(leads_to))
        except OSError as error:
            if not make_junction(temporary, leads_to):
                raise OSError(error.errno or errno.EPERM, error.strerror, os.fspath(path)) from None
        move(temporary, path)
