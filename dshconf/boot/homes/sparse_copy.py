"""A copy of those parts of the file system that a boot reaches, each at its own path below a scratch folder.

Since the layout is the real one, `..`, links and Node's walk through every `node_modules` above a file lead to the
counterpart of what they lead to in the real home.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from dshconf.base.findings import Tell, notice
from dshconf.base.messages import msg
from dshconf.fs.copying import MODULES, Copier, Link, mirror
from dshconf.fs.folders import extended, is_link, link_folder, plain, real_path, remove_tree, walk
from dshconf.plugins.reach.named_paths import is_program, paths_in_file
from dshconf.runtime.files import list_dir

MOST_FILES, MOST_BYTES = 5000, 32 << 20
_PROGRAM_FOLDERS = ("bin", "Scripts")  # a program in one of these needs the folders beside it too


@dataclass(eq=False)
class SparseCopy:
    """Copies a home's parts on request, and in `finish` whatever those lead to."""

    folder: Path  # the scratch folder
    real_home: Path
    tell: Tell
    shares: bool = False  # link what lies outside the profiles, so that a write to it lasts
    originals: dict[Path, Path] = field(default_factory=dict, init=False)  # of copies that are not at their `place`
    _withheld: set[Path] = field(default_factory=set, init=False)  # no path or link brings these in
    _sifted: set[Path] = field(default_factory=set, init=False)  # the folders above those, such as the home
    _opened: set[Path] = field(default_factory=set, init=False)  # folders that were made empty
    _filled: set[Path] = field(default_factory=set, init=False)  # those of them that have been copied since
    _wanted: list[Path] = field(default_factory=list, init=False)
    _asked: set[Path] = field(default_factory=set, init=False)
    _copier: Copier = field(init=False)

    def __post_init__(self) -> None:
        self._copier = Copier(str(extended(self.folder.parent)))
        self.open(self.real_home)

    @property
    def home(self) -> Path:
        return self.place(self.real_home)

    def place(self, path: Path) -> Path:
        """Return the counterpart of an absolute path."""
        return self.folder.joinpath("root", re.sub(r"[\\/:]+", "-", path.anchor).strip("-"), *path.parts[1:])

    def holds(self, path: Path) -> bool:
        """Return whether a write to a path of the copy stays in it."""
        return real_path(path).is_relative_to(real_path(self.folder))

    def open(self, folder: Path) -> Path:
        """Make the counterpart of a folder, empty, and of each folder and link on the way to it."""
        target = self.place(folder)
        if folder not in self._opened:
            self._opened.add(folder)
            self.open(folder.parent)
            resolved = _resolved(folder)
            if os.path.lexists(extended(target)):
                if resolved == folder:  # it came in whole
                    self._filled.add(folder)
            elif resolved != folder:
                link_folder(target, self.open(resolved))
            extended(target).mkdir(mode=0o700, parents=True, exist_ok=True)
        return target

    def unshare(self, folder: Path) -> None:
        """Put a copy in the place of a link that leads out of the copy, so that the folder can be written."""
        if is_link(folder) and not self.holds(folder):
            original = real_path(folder)
            remove_tree(folder)
            mirror(original, folder, self.tell)

    def withhold(self, folder: Path, names: Iterable[str]) -> None:
        """Keep these entries of a folder out of the copy, whatever names them."""
        paths = {place / name for name in names for place in (folder, _resolved(folder))}
        self._withheld |= paths
        self._sifted.update(parent for path in paths for parent in path.parents)

    def copy(self, path: Path) -> None:
        """Copy a file or folder of any size. What is there already stays."""
        if path in self._withheld or path.name == ".git":
            return
        target = extended(self.open(path.parent) / path.name)
        if path in self._sifted or (_resolved(path) in self._opened and not is_link(path)):
            self._fill(path)
        elif is_link(path):
            self._copier.links.append(Link(str(extended(path)), str(target)))
        elif not os.path.lexists(target):
            self._copier.copy(path, target)

    def copy_package(self, source: Path, profile: Path) -> Path:
        """Copy a package's source folder, with what it needs. Returns the copy."""
        folder = _resolved(source)
        self.copy(folder)
        if os.path.isdir(folder / MODULES):
            self.copy(folder / MODULES)
        self.finish(profile, ())
        if not self.holds(target := self.place(folder)):  # it lies in a folder that was linked
            mirror(folder, target := self.folder / "package", self.tell)
        return target

    def _fill(self, folder: Path) -> None:
        self.open(folder)
        self._filled |= {folder, _resolved(folder)}
        for entry in list_dir(folder):
            self.copy(folder / entry.name)

    def is_small(self, path: Path) -> bool:
        """Return whether a copy is cheap. A `node_modules` in it does not count, since it is judged by itself."""
        if self.folder.is_relative_to(top := _resolved(path)):  # dshconf's own state may lie in the home
            return False
        count, size = 0, _size(str(top))
        for folders, files in walk(top, (".git",) if MODULES in top.parts else (".git", MODULES)):
            count += len(files) + len(folders)
            size += sum(map(_size, files)) if count <= MOST_FILES else 0
            if count > MOST_FILES or size > MOST_BYTES:
                return False
        return size <= MOST_BYTES

    def finish(self, profile: Path, named: Iterable[Path]) -> None:
        """Bring in the `named` paths, what the copied files name or link to, and what Node finds above them."""
        copier, walked = self._copier, set[Path]()
        self._wanted += named
        while True:
            if copier.modules:
                self._bring(Path(plain(copier.modules.pop()[0])))
            elif copier.links:  # only now, since a junction can only be made to a folder that exists
                self._link(copier.links.pop())
            elif above := self._opened - walked:
                walked |= above
                self._wanted += [folder / name for folder in above for name in (MODULES, "package.json")]
            elif copier.files:
                self._wanted += paths_in_file(_resolved(copier.files.pop()), self.real_home, profile)
            elif self._wanted:
                self._bring(self._wanted.pop())
            else:
                break
        for finding in copier.notices():
            self.tell(finding)

    def _bring(self, path: Path) -> None:
        if path in self._asked or not os.path.exists(path) or self._has(path) or self._is_withheld(path):
            return
        self._asked.add(path)
        if is_link(path) and path not in self._opened:
            return self.copy(path)
        for link in filter(is_link, path.parents):
            self.open(link)
        unit = self._unit(resolved := _resolved(path))
        if self._is_in_profiles(unit) or (not self.shares and self.is_small(unit)):
            self.copy(unit)
        elif self.shares or MODULES in unit.parts or is_program(path):
            self._share(resolved if unit in self._opened else unit)
        else:
            self._leave_empty(unit)

    def _share(self, path: Path) -> None:
        if path in self._opened:
            for entry in list_dir(path):
                self._share(path / entry.name)
        elif not os.path.lexists(target := extended(self.open(path.parent) / path.name)):
            self._copier.link(Link(str(extended(path)), str(target)), path)

    def _unit(self, path: Path) -> Path:
        """Return what comes in as one: code with its folder, a package with those beside it, and a profile."""
        if (profiles := _resolved(self.real_home / "profiles")) in path.parents:
            return profiles / path.relative_to(profiles).parts[0]
        if MODULES in path.parts:
            return Path(*path.parts[: path.parts.index(MODULES) + 1])
        if not is_program(path):
            return path
        folder = path.parent.parent if path.parent.name in _PROGRAM_FOLDERS else path.parent
        return path if folder in self._sifted else folder

    def _link(self, link: Link) -> None:
        """Make a link lead to the copy of its target if there is one, and else to where it really leads."""
        resolved = _resolved(link.path)
        is_folder = os.path.isdir(resolved)
        if os.path.lexists(link.destination) or self._is_withheld(resolved):
            return
        if not (is_folder or is_program(resolved)):
            return self._copier.link(link, None)  # a linked file would let a write through
        if not self._has(resolved) and self._is_worth_copying(resolved, Path(link.path)):
            self._bring(resolved)
        self._copier.link(link, self.place(resolved) if self._has(resolved) else resolved)

    def _is_worth_copying(self, target: Path, link: Path) -> bool:
        # A linked package stays the real one: it may be one of dsh's own, of which there must be no second.
        is_real = self.shares or MODULES in link.parts[:-1] or _is_binary(target)
        return self._is_in_profiles(target) or (not is_real and self.is_small(self._unit(target)))

    def _leave_empty(self, path: Path) -> None:
        if os.path.isdir(path):
            self.open(path)
        message = msg("{path} is too large to copy, and a patch, a plugin or a link seems to name it", path=path)
        hint = msg(
            "a plugin that reaches it by a relative path finds it empty; one with its full path uses the real one"
        )
        self.tell(notice("folder-not-copied", message, hint))

    def _has(self, path: Path) -> bool:
        """An open folder may still lack its contents, but nobody needs all of the home or of a folder above it."""
        if path in self._opened:
            return path in self._sifted or path in self._filled
        return os.path.lexists(extended(self.place(path)))

    def _is_in_profiles(self, path: Path) -> bool:
        """Only there can a plugin import the runtime's packages, so it is copied at any size, and never linked."""
        profiles = self.real_home / "profiles"
        tops = (profiles, *(folder for folder in self._opened if folder.parent == profiles))
        return any(path.is_relative_to(_resolved(top)) for top in tops)

    def _is_withheld(self, path: Path) -> bool:
        return any(not self._withheld.isdisjoint((each, *each.parents)) for each in (path, _resolved(path)))


def _resolved(path: str | Path) -> Path:
    return Path(plain(real_path(path)))


def _is_binary(path: Path) -> bool:
    """An interpreter, say, which finds its libraries from where it lies."""
    try:
        with open(path, "rb") as file:
            return b"\0" in file.read(1024)
    except OSError:
        return False


def _size(path: str) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0  # copying it will fail too, and say so
