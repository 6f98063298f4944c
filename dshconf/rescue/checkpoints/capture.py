"""Read the state of a profile from the disk."""

from __future__ import annotations

import os
import stat
from pathlib import Path

from dshconf.fs.blobs import digest_of
from dshconf.fs.folders import is_link, plain, resolved
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.plugins.reach.model import Unseen
from dshconf.rescue.checkpoints.state import (
    HeldFile,
    HeldFolder,
    HeldLink,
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


class Capture:
    """Reads the files that dsh may rewrite at once, and the rest in `finish`."""

    def __init__(self, selection: Selection) -> None:
        self.state = State(selection.runtime.version)
        self.unseen: list[Unseen] = []  # where a local plugin may load more than the state holds
        self._selection, self._names = selection, PathNames(selection.home)
        self._size = 0
        for file in fixed_files(selection):
            self._add(file)

    def finish(self, inspection: Inspection) -> State:
        # Imported here, so that a launch loads the walk only once dsh is booting.
        from dshconf.rescue.checkpoints.plugin_files import local_rows, plugin_files
        from dshconf.rescue.checkpoints.surroundings import Surroundings

        surroundings = Surroundings(inspection, self.state)
        for row in local_rows(inspection):
            reach = surroundings.reach(row)
            self.unseen += reach.unseen
            for link in reach.links:
                self._follow(link)
            for file in plugin_files(inspection.stack, reach, self._names):
                if all(map(is_kept, Path(self._names.of(file)).parts)):
                    self._add(file)
        for folder in preset_folders(self._selection):
            self._add_tree(folder)
        surroundings.record()
        return self.state

    def add_new_profile(self, folder: Path) -> None:
        """Add the files of a profile that dsh has created since this capture began."""
        for file in fixed_files(self._selection):
            if file.parent == folder:
                self.state.absent.discard(self._names.of_real(file))
                self._add(file)

    def _follow(self, path: Path) -> Path:
        """Record the links on the way to a path, and return the real one."""
        real_home = self._names.real_home
        name = self._names.of(path)
        reached = real_home if is_in_home(name) else Path()
        for part in Path(name).parts:
            place = reached / part
            if not is_link(place):
                reached = place
                continue
            reached = resolved(place)
            name = self._names.of(place)
            is_way_to_home = real_home.is_relative_to(reached) and not is_in_home(name)
            if name not in self.state.links and not is_way_to_home:
                target = plain(os.readlink(place))
                self.state.links[name] = HeldLink(target, self._names.of(reached))
                self._add_folders_above(place)
                self._follow(Path(os.path.normpath(place.parent / target)))
        return reached

    def _add(self, path: Path) -> None:
        real = self._follow(path)
        state, name = self.state, self._names.of(real)
        if name in state.files or name in state.omitted or name in state.links:  # the last is a loop of links
            return
        try:
            status = real.stat()
            is_too_much = len(state.files) >= limits.CHECKPOINT_FILES
            if is_too_much or self._size + status.st_size > limits.CHECKPOINT_BYTES or not is_kept(real.name):
                state.omitted.add(name)
                return
            data = read_bytes(real)
        except (FileNotFoundError, NotADirectoryError):
            state.absent.add(name)
        except (UnreadableError, OSError):
            state.omitted.add(name)
        else:
            state.files[name] = HeldFile(digest_of(data), stat.S_IMODE(status.st_mode))
            state.contents[state.files[name].digest] = data
            self._size += len(data)
            self._add_folders_above(real)

    def _add_folders_above(self, real: Path) -> None:
        """Record their modes, so that a file which comes back is no more open than it was."""
        for folder in real.parents:
            name = self._names.of(folder)
            if name in self.state.folders or self._names.real_home.is_relative_to(folder):
                return
            self.state.folders[name] = HeldFolder(stat.S_IMODE(folder.stat().st_mode), is_listed=False)

    def _add_tree(self, path: Path) -> None:
        real = self._follow(path)
        state, name = self.state, self._names.of(real)
        if not os.path.isdir(real):
            self._add(real)
            return
        if name in state.folders and state.folders[name].is_listed:
            return
        is_too_much = max(len(state.files), len(state.folders)) >= limits.CHECKPOINT_FILES
        if is_too_much or self._names.real_home.is_relative_to(real) or not is_kept(real.name):
            state.omitted.add(name)
            return
        try:
            children = sorted(filter(is_kept, os.listdir(real)))
            state.folders[name] = HeldFolder(stat.S_IMODE(real.stat().st_mode), is_listed=True)
        except OSError:
            state.omitted.add(name)
            return
        self._add_folders_above(real)
        for child in children:
            self._add_tree(real / child)


def capture(inspection: Inspection) -> State:
    return Capture(inspection.stack.selection).finish(inspection)
