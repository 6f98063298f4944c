"""Copy files and folders, with their modes, so that no write to the copy reaches the original."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dshconf.base.errors import reason_of
from dshconf.base.findings import Finding, Tell, notice
from dshconf.base.messages import EMPTY, Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.folders import copy_file, extended, is_link, link_file, link_folder, make_junction, plain, real_path

MODULES = "node_modules"
_MOST_NAMED = 5
# Some plugins keep their settings or state in their own package, and a write to a hard link would reach the original.
_WRITTEN = re.compile(r"(?<!package)\.(?:jsonl?|ya?ml|toml|ini|env|txt|log|db|sqlite3?)(?:-wal|-shm)?$")


class Link(NamedTuple):
    """A link that was met, and is yet to be made in the copy."""

    path: str
    destination: str
    above: tuple[str, ...] = ()  # the linked folders that are being copied in place of links


def mirror(source: Path, target: Path, tell: Tell) -> None:
    """Copy a file or a folder. Its links lead into the copy if they led into it. `tell` hears what was left out."""
    top, copier = real_path(source), Copier(str(extended(target)))
    copier.copy(top, target)
    while copier.modules:
        folder, destination = copier.modules.pop()
        copier.copy(Path(folder), Path(destination))
    # Last, since a junction can only be made to a folder that exists.
    while copier.links:
        resolved = real_path((link := copier.links.pop()).path)
        inside = target / resolved.relative_to(top) if resolved.is_relative_to(top) else resolved
        copier.link(link, inside if os.path.isdir(resolved) else None)
    for finding in copier.notices():
        tell(finding)


def copy_for_good(source: Path, names: Iterable[str], target: Path, final: Path, tell: Tell | None) -> None:
    """Copy these entries of a folder into `target`, which is to be renamed to `final`. A file that fails stops it all.

    Links stay links. One that led into the folder leads into the copy.
    """
    source, target, final = extended(source), extended(target), extended(final)
    copier = Copier(str(target), is_lasting=True)
    for name in names:
        if is_link(source / name):
            copier.links.append(Link(str(source / name), str(target / name)))
        else:
            copier.copy(source / name, target / name)
    while copier.links:
        link = copier.links.pop()
        if not _link_again(link, source, final, final / Path(link.destination).relative_to(target)):
            copier.link(link, None)
    if tell:
        for finding in copier.notices():
            tell(finding)


def copy_folder(source: Path, target: Path) -> None:
    """Copy all of a folder to a new one, as `copy_for_good` does."""
    extended(target).mkdir(parents=True)
    copy_for_good(real_path(source), os.listdir(extended(source)), target, target, None)


def _link_again(link: Link, source: Path, final: Path, place: Path) -> bool:
    """Make a link that will be right once it is at `place`. False if Windows allows none."""
    text = plain(os.readlink(link.path))
    target = Path(os.path.normpath(os.path.join(plain(os.path.dirname(link.path)), text)))
    resolved = real_path(target.parent) / target.name
    is_inside = resolved.is_relative_to(source)
    if is_inside:
        target = final / resolved.relative_to(source)
    is_folder = os.path.isdir(link.path)
    try:
        if is_inside or not os.path.isabs(text):
            text = os.path.relpath(plain(target), plain(place.parent))
        os.symlink(text, link.destination, target_is_directory=is_folder)
    except OSError:
        if sys.platform != "win32":
            raise
        # A junction's target must exist, which one inside the copy does not yet.
        return is_folder and not is_inside and make_junction(Path(link.destination), target)
    return True


@dataclass
class Copier:
    """Copies plain files and folders, and lists the links and the nested `node_modules` for its caller."""

    own: str  # a folder that is never copied: dshconf's own state may lie in what is
    is_lasting: bool = False  # then it shares and skips nothing, and raises what it cannot read
    links: list[Link] = field(default_factory=list)
    modules: list[tuple[str, str]] = field(default_factory=list)  # each with its place in the copy
    files: list[str] = field(default_factory=list)  # those that were copied, but for installed packages
    failures: dict[str, Message] = field(default_factory=dict)  # causes, by path

    def copy(self, source: Path, target: Path) -> None:
        """Copy a file or a folder. The code of installed packages is hard-linked, which is fast."""
        path, destination = str(extended(source)), str(extended(target))
        with self._attempt(path):
            if stat.S_ISDIR(os.stat(path).st_mode):
                os.makedirs(destination, _folder_mode(path), exist_ok=True)
                depth = source.parts[::-1].index(MODULES) + 1 if MODULES in source.parts[-3:] else 0
                self._folder(path, destination, depth, ())
            else:
                self._file(path, destination)
                self.files.append(path)

    def link(self, link: Link, target: Path | None) -> None:
        """Make a link that leads to `target`. Without one, or where none can be made, copy what it led to."""
        path, destination, above = link
        with self._attempt(path):
            try:
                is_folder = stat.S_ISDIR(os.stat(path).st_mode)
            except FileNotFoundError:
                return  # it leads nowhere, so the copy lacks nothing
            if not is_folder:
                if not (target and _link_to_file(destination, target)):
                    self._file(path, destination)
            elif not (target and link_folder(Path(destination), target)):
                resolved = str(real_path(path))
                if resolved in above or (path + os.sep).startswith(resolved + os.sep):
                    self.failures[path] = msg("it links to a folder that holds it, and no link can be made here")
                else:
                    os.mkdir(destination, _folder_mode(resolved))
                    self._folder(resolved, destination, 0, (*above, resolved))

    def notices(self) -> Iterator[Finding]:
        """Name what could not be copied since the last call."""
        failures, self.failures = sorted(self.failures.items()), {}
        hint = EMPTY if self.is_lasting else msg("dsh boots from a copy, and will not find it there")
        for path, cause in failures[:_MOST_NAMED]:
            message = msg("left out {path}, which could not be copied: {cause}", path=plain(path), cause=cause)
            yield notice("left-out", message, hint)
        if len(failures) > _MOST_NAMED:
            count = len(failures) - _MOST_NAMED
            yield notice("left-out", msg("left out {count} more that could not be copied", count=count))

    @contextlib.contextmanager
    def _attempt(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if self.is_lasting or error.errno in (errno.ENOSPC, errno.EDQUOT):  # on a full disk, dsh fails too
                raise
            self.failures[path] = reason_of(error)

    def _folder(self, source: str, target: str, depth: int, above: tuple[str, ...]) -> None:
        """`depth` counts folders from a `node_modules` down."""
        with os.scandir(source) as scan:
            entries = [entry for entry in scan if self.is_lasting or entry.name != ".git"]
        # pnpm rewrites its own records, directly in node_modules and .pnpm, in place.
        is_shared = depth > 1 and not self.is_lasting and not source.endswith(".pnpm")
        for entry in entries:
            destination = f"{target}{os.sep}{entry.name}"
            is_code = is_shared and entry.is_file(follow_symlinks=False) and not _WRITTEN.search(entry.name)
            if is_code and link_file(entry.path, destination):
                continue
            with self._attempt(entry.path):
                if entry.is_symlink() or (sys.platform == "win32" and entry.is_dir() and is_link(entry.path)):
                    self.links.append(Link(entry.path, destination, above))
                elif not entry.is_dir():
                    self._file(entry.path, destination)
                    self.files += [] if depth else [entry.path]
                elif entry.name == MODULES and not (depth or above or self.is_lasting):
                    self.modules.append((entry.path, destination))
                elif entry.path != self.own:
                    os.mkdir(destination, _folder_mode(entry.path))
                    self._folder(entry.path, destination, depth + 1 if depth or entry.name == MODULES else 0, above)

    def _file(self, source: str, target: str) -> None:
        if stat.S_ISREG(os.stat(source).st_mode):
            copy_file(source, target)
        else:
            self.failures[source] = msg("it is not a regular file")


def _folder_mode(folder: str) -> int:
    return os.stat(folder).st_mode & 0o777 | 0o700


def _link_to_file(link: str, target: Path) -> bool:
    try:
        os.symlink(plain(target), link)
    except (OSError, NotImplementedError):
        return False
    return True
