"""The writes that give the disk what a checkpoint held, and the differences that no write may undo."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Literal

from dshconf.editing.scaffold import profile_dir
from dshconf.editing.writes import Write, put
from dshconf.fs.entries import DiskEntry, is_folder, read_entry, same_content
from dshconf.fs.folders import is_link
from dshconf.home.profiles import PATCH_FILE
from dshconf.home.stack import Selection
from dshconf.rescue.checkpoints.state import (
    MANIFEST,
    PathNames,
    State,
    fixed_files,
    is_in_home,
    is_kept,
    preset_folders,
)
from dshconf.runtime.files import read_bytes
from dshconf.syntax import limits
from dshconf.syntax.document import UnreadableError

# behind a link: a folder above it has become one. outside: it is a link or a new file, and not the home's own.
# unrecorded: the checkpoint does not say whether it was there.
Obstacle = Literal["behind a link", "unreadable", "in the way", "outside", "another home", "unrecorded"]


class WayBack:
    """A local plugin that only today's patches name stays: it may have been there before, or serve another profile."""

    def __init__(self, selection: Selection, then: State) -> None:
        self.left: dict[str, Obstacle] = {}  # what differs, and stays as it is
        self._home, self._then, self._names = selection.home, then, PathNames(selection.home)
        self._wanted: dict[str, DiskEntry | None] = {}
        self._known = {*then.files, *then.links, *then.folders, *then.absent, *then.omitted}
        self._by_folded_name = {name.casefold(): name for name in self._known}
        self._profile = self._name_then(profile_dir(selection))
        self._presets = [Path(self._name_then(top.parent), top.name) for top in preset_folders(selection)]
        for name in sorted(self._known - then.omitted, key=lambda name: Path(name).parts):
            self._restore(name)
        for name, folder in then.folders.items():
            if folder.is_listed:
                self._remove_additions(name)
        if then.format == 1:
            for top in preset_folders(selection):
                self._name_additions(top)
        layers = set()
        for file in fixed_files(selection):
            path = self._home / self._name_then(file)
            if file.name in (PATCH_FILE, MANIFEST):
                layers |= {file, path} if os.path.isdir(path.parent) else {file}
        self.writes: list[Write] = put({self._home / name: entry for name, entry in self._wanted.items()}, layers)

    def _name_then(self, path: Path) -> str:
        return self._then.real_name(self._names.of(path))

    def _is_own(self, name: str) -> bool:
        """Tell whether a link may be written there, or anything be deleted."""
        return is_in_home(name) or Path(self._profile) in Path(name).parents

    def _is_of_another_home(self, name: str) -> bool:
        """The rows of a copied home may still name the original's files. Only a link says that they are shared."""
        path = Path(name)
        if is_in_home(name) or any(path.is_relative_to(link.leads_to) for link in self._then.links.values()):
            return False
        for folder in path.parents:
            is_home = os.path.isdir(folder / "profiles") and any(folder.glob(f"profiles/*/{MANIFEST}"))
            if is_home and not self._names.real_home.is_relative_to(folder):
                return True
        return False

    def _is_in_presets(self, name: str) -> bool:
        return any(Path(name).is_relative_to(folder) for folder in self._presets)

    def _restore(self, name: str) -> None:
        entry, path = held_entry(self._then, name), self._home / name
        above = self._first_non_folder(name)
        if above in self._wanted or any(parent.as_posix() in self.left for parent in Path(name).parents):
            if above in self._wanted and entry:
                self._wanted[name] = entry
            return
        if above and os.path.lexists(self._home / above):
            if not is_folder(entry) and not _reads_as(path, entry):
                self.left[name] = "behind a link" if is_link(self._home / above) else "in the way"
            return
        try:
            found = _read_small_entry(path)
        except OSError:
            self.left[name] = "unreadable"
            return
        if is_folder(entry) and found and not self._then.folders[name].is_listed:
            return  # it holds more than the checkpoint knows
        if same_content(found, entry) and not (found and entry and entry.mode not in (None, found.mode)):
            return
        if self._is_of_another_home(name):
            self.left[name] = "another home"
            return
        if same_content(found, entry):
            self._wanted[name] = entry
            return
        if self._then.format == 1 and entry and is_link(path) and _reads_as(path, entry):
            return  # it may have been this link all along
        has_link = any(each and each.kind == "link" for each in (found, entry))
        if (has_link or entry is None) and not self._is_own(name):
            self.left[name] = "outside"
        elif is_folder(found) and not self._remove_contents(name):
            if entry or not self._is_in_presets(name):
                self.left[name] = "in the way"
        else:
            self._wanted[name] = entry

    def _first_non_folder(self, name: str) -> str | None:
        """Return the outermost name above this one that is no real folder today."""
        for parent in list(reversed(Path(name).parents))[1:]:
            path = self._home / parent
            if is_link(path) or not os.path.isdir(path):
                return parent.as_posix() if os.access(path.parent, os.X_OK) else None
        return None

    def _remove_additions(self, folder: str) -> None:
        """Remove what has come into a folder that was listed whole."""
        path = self._home / folder
        if is_link(path) or not os.path.isdir(path) or self._first_non_folder(folder):
            return
        try:
            children = sorted(filter(is_kept, os.listdir(path)))
        except OSError:
            self.left[folder] = "unreadable"
            return
        for child in children:
            name = f"{folder}/{child}"
            if name in self._known:
                continue
            twin = self._by_folded_name.get(name.casefold())
            if twin and Path(twin).name not in children and os.path.lexists(self._home / twin):
                continue  # only its capitals have changed, and this disk ignores them
            if self._is_in_presets(name):
                self._remove(name)
            else:
                self.left[name] = "outside"

    def _remove(self, name: str) -> bool:
        try:
            found = _read_small_entry(self._home / name)
        except OSError:
            self.left[name] = "unreadable"
            return False
        if is_folder(found) and not self._remove_contents(name):
            return False
        self._wanted[name] = None
        return True

    def _remove_contents(self, folder: str) -> bool:
        """Remove what a checkpoint would have held of a folder that is new. Return whether that empties it."""
        try:
            children = sorted(os.listdir(self._home / folder))
        except OSError:
            self.left[folder] = "unreadable"
            return False
        if not self._is_in_presets(folder) or self._then.format == 1:
            return not children
        removed = [self._remove(f"{folder}/{child}") for child in children if is_kept(child)]
        return all(removed) and len(removed) == len(children)

    def _name_additions(self, top: Path) -> None:
        for parent, folders, files in os.walk(top):
            folders[:] = filter(is_kept, folders)
            for file in filter(is_kept, files):
                name = self._name_then(Path(parent, file))
                if name not in self._then.files and name not in self._then.omitted:
                    self.left[name] = "unrecorded"


def held_entry(state: State, name: str) -> DiskEntry | None:
    """Return what a state has under a name. On Windows a mode says nothing about who may read, so it has none."""
    has_modes = sys.platform != "win32"
    if name in state.files:
        digest, mode = state.files[name]
        return DiskEntry("file", state.contents[digest], mode if has_modes else None)
    if name in state.links:
        return DiskEntry.link(state.links[name].target)
    if name in state.folders:
        return DiskEntry("folder", mode=state.folders[name].mode if has_modes else None)
    return None


def _read_small_entry(path: Path) -> DiskEntry | None:
    """Raises OSError for a file that is too large to keep for `undo`."""
    if not is_link(path) and os.path.isfile(path) and os.path.getsize(path) > limits.CHECKPOINT_BYTES:
        raise OSError
    return read_entry(path)


def _reads_as(path: Path, entry: DiskEntry | None) -> bool:
    """Tell whether dsh, which follows every link, finds this entry at a path."""
    if entry is None:
        return not os.path.exists(path)
    try:
        if entry.kind == "link":
            return is_link(path) and same_content(read_entry(path), entry)
        return read_bytes(path) == entry.data
    except (UnreadableError, OSError):
        return False
