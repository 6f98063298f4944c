"""Where the files of a dsh installation lie: in a folder, a packed executable or an app's archive."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message
from dshconf.fs.folders import resolved
from dshconf.fs.machine import Machine
from dshconf.runtime.archives.executable import Executable
from dshconf.runtime.archives.paths import PackedPath
from dshconf.runtime.behaviours import NEWEST
from dshconf.runtime.desktop_apps import App
from dshconf.runtime.files import File, exists, is_dir, join, read_text, real
from dshconf.runtime.roles import BOOT_LIBRARY
from dshconf.syntax.document import UnreadableError


@frozen(eq=False)
class RuntimeLayout:
    root: File  # the folder of @deepseek-ai/dsh, whose package.json is the install anchor
    version: str
    machine: Machine
    shim: Path | None = None  # the command through which a folder installation was found
    passed_over: Message = EMPTY  # why a `dsh` on PATH is not this runtime
    app: App | None = None  # the desktop app that carries it

    @property
    def is_wheel(self) -> bool:
        return isinstance(self.root, PackedPath) and isinstance(self.root.archive, Executable)

    @property
    def path(self) -> Path:
        """What to give `--runtime` to get this runtime again."""
        return self.root.archive.file if isinstance(self.root, PackedPath) else self.root

    @cached_property
    def node(self) -> Path | None:
        """The Node.js to run it on: the app's own, one beside npm's Windows shim, or that on PATH."""
        import shutil

        for own in (self.app and self.app.node, self.shim and self.shim.with_name("node.exe")):
            if own and own.is_file():
                return own
        found = shutil.which("node", path=self.machine.environ.get("PATH", os.defpath))
        return Path(found) if found else None

    def lookup(self, name: str, start: File | None = None) -> Iterator[File]:
        """Yield each folder in which Node finds a package from `start` (by default the install anchor), best first."""
        if name.startswith(("./", "../")):
            folders: list[File] = [start or self.root]
        else:
            if start not in self._searched:
                self._searched[start] = [*module_folders(start or self.root), *self.global_folders]
            folders = [f for f in self._searched[start] if isinstance(f, PackedPath) or ".." in name or is_dir(f)]
        for folder in folders:
            if exists((candidate := join(folder, name)) / "package.json"):
                yield candidate

    @cached_property
    def _searched(self) -> dict[File | None, list[File]]:
        return {}

    @cached_property
    def global_folders(self) -> list[File]:
        """The folders in which `require` and the search for a bundle end. An `import` never looks there."""
        machine = self.machine
        folders: list[File] = [machine.absolute(p) for p in machine.environ.get("NODE_PATH", "").split(os.pathsep) if p]
        folders += [machine.user_home / ".node_modules", machine.user_home / ".node_libraries"]
        if executable := self.path if self.is_wheel else self.node:
            prefix = resolved(executable).parent
            folders.append((prefix if machine.platform == "win32" else prefix.parent) / "lib" / "node")
        return folders

    def own_package(self, name: str) -> File | None:
        """Find a package of the installation. pnpm puts one only beside its users, so the bundles are asked too."""
        users = (BOOT_LIBRARY, *NEWEST.templates["web"])
        return next(self.lookup(name), None) or next(filter(None, (self.dependency(u, name) for u in users)), None)

    def dependency(self, user: str, name: str) -> File | None:
        """Return the folder of the package that one of dsh's own gets by this name."""
        return next(self.lookup(name, real(next(self.lookup(user), self.root))), None)

    def dependency_text(self, user: str, name: str, file: str) -> str | None:
        try:
            return read_text(join(folder, file)) if (folder := self.dependency(user, name)) else None
        except UnreadableError:
            return None


def module_folders(start: File) -> Iterator[File]:
    """Yield the `node_modules` folders that Node tries, from `start` upwards."""
    while True:
        if start.name != "node_modules":
            yield start / "node_modules"
        if start.parent == start:
            return
        start = start.parent
