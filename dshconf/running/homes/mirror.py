"""Copy files and folders so that dsh can boot the copy, and never reach the original through it."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dshconf.editing.store.folders import extended, is_link, link_file, link_folder, plain, real_path
from dshconf.findings import Finding, Tell, notice

_MOST_NAMED = 5


def mirror(source: Path, target: Path, tell: Tell, leave_out: Collection[str] = ()) -> None:
    """Copy a file, or all of a folder but the top-level names in `leave_out`. `tell` hears what could not be copied.

    Installed packages are hard-linked, which is fast. `node_modules` itself cannot be a link: plugins
    would then lie outside the profile, where they cannot import the runtime's packages.
    """
    copy = _Copy(str(real_path(source)), str(extended(target)))
    with copy.attempt(copy.source):
        if is_link(source) and not os.path.isdir(source):
            copy.link(str(source), copy.target, ())
        elif stat.S_ISDIR(os.stat(copy.source).st_mode):
            os.makedirs(copy.target, exist_ok=True)
            copy.folder(copy.source, copy.target, 0, (), leave_out)
        else:
            copy.file(copy.source, copy.target)
    # Last, since a junction can only be made to a folder that exists.
    while copy.links:
        link, destination, above = copy.links.pop()
        with copy.attempt(link):
            copy.link(link, destination, above)
    for finding in _not_copied(source, copy.failures):
        tell(finding)


def _not_copied(source: Path, failures: dict[str, str]) -> Iterator[Finding]:
    hint = "dsh boots from a copy, and will not find it there"
    for path, cause in sorted(failures.items())[:_MOST_NAMED]:
        yield notice("left-out", f"left out {plain(path)}, which could not be copied: {cause}", hint)
    if len(failures) > _MOST_NAMED:
        yield notice("left-out", f"left out {len(failures) - _MOST_NAMED} more of {source} that could not be copied")


@dataclass
class _Copy:
    source: str
    target: str
    failures: dict[str, str] = field(default_factory=dict)  # causes, by path
    links: list[tuple[str, str, tuple[str, ...]]] = field(default_factory=list)  # the arguments of `link`

    @contextlib.contextmanager
    def attempt(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):  # dsh could write nothing either
                raise
            self.failures[path] = (error.strerror or str(error)).lower()

    def folder(
        self, source: str, target: str, depth: int, above: tuple[str, ...], leave_out: Collection[str] = ()
    ) -> None:
        """`depth` counts folders below a `node_modules`, and `above` are the linked ones that are being copied."""
        with os.scandir(source) as scan:
            entries = [entry for entry in scan if entry.name not in leave_out and entry.name != ".git"]
        # pnpm rewrites its own records, directly in node_modules and .pnpm, in place.
        is_shared = depth > 1 and not source.endswith(".pnpm")
        for entry in entries:
            destination = f"{target}{os.sep}{entry.name}"
            with self.attempt(entry.path):
                if entry.is_symlink() or (sys.platform == "win32" and entry.is_dir() and is_link(entry.path)):
                    self.links.append((entry.path, destination, above))
                elif entry.is_dir():
                    if entry.path != self.target:  # dshconf's own state may lie in what is copied
                        os.mkdir(destination)
                        below = depth + 1 if depth or entry.name == "node_modules" else 0
                        self.folder(entry.path, destination, below, above)
                elif not (is_shared and entry.is_file() and link_file(entry.path, destination)):
                    self.file(entry.path, destination)

    def file(self, source: str, target: str) -> None:
        if stat.S_ISREG(os.stat(source).st_mode):
            shutil.copy2(source, target)
        else:
            self.failures[source] = "it is not a regular file"

    def link(self, link: str, destination: str, above: tuple[str, ...]) -> None:
        """Re-point a link: into the copy if it leads into the original, else to where it really leads."""
        try:
            is_folder = stat.S_ISDIR(os.stat(link).st_mode)
        except FileNotFoundError:
            return  # it leads nowhere, so the copy lacks nothing
        if not is_folder:
            return self.file(link, destination)  # a linked file would let a write through
        resolved = str(real_path(link))
        inside = resolved == self.source or resolved.startswith(self.source + os.sep)
        if link_folder(Path(destination), Path(self.target + resolved[len(self.source) :] if inside else resolved)):
            return
        if resolved in above or (link + os.sep).startswith(resolved + os.sep):
            self.failures[link] = "it links to a folder that holds it, and no link can be made here"
        else:
            os.mkdir(destination)
            self.folder(resolved, destination, 0, (*above, resolved))
