"""The repository that a CI job has checked out, and the paths of files in it."""

from __future__ import annotations

import os
from pathlib import Path

from dshconf.fs.machine import Machine


class Checkout:
    """The repository that holds the working directory, else the one that holds the home, else the working directory."""

    def __init__(self, machine: Machine) -> None:
        cwd, home = (Path(os.path.realpath(folder)) for folder in (machine.cwd, machine.dsh_home()))
        repositories = (top for start in (cwd, home) for top in (start, *start.parents) if os.path.exists(top / ".git"))
        repository = next(repositories, None)
        self._root, self._is_repository = repository or cwd, repository is not None
        self._user_home = Path(os.path.realpath(machine.user_home))

    def relative(self, file: str | None) -> str | None:
        """Return a file's path from the root. What is installed is not part of a checkout."""
        if file is None or not os.path.isfile(file):
            return None
        folder, name = os.path.split(file)
        for path in (Path(os.path.realpath(file)), Path(os.path.realpath(folder), name), Path(file)):
            if path.is_relative_to(self._root) and not self._is_private(path):
                relative = path.relative_to(self._root)
                if not {"node_modules", "site-packages"} & set(relative.parts):
                    return relative.as_posix()
        return None

    def _is_private(self, path: Path) -> bool:
        """The root of the disk is no checkout, nor is the user's own folder."""
        if self._is_repository:
            return False
        is_in_user_home = self._user_home.is_relative_to(self._root) and path.is_relative_to(self._user_home)
        return self._root.parent == self._root or is_in_user_home
