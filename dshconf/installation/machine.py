"""The process's surroundings, read once at the edge."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dshconf.errors import refusal


@dataclass(frozen=True)
class Machine:
    environ: Mapping[str, str]
    cwd: Path
    user_home: Path
    platform: str  # as Node names it

    @staticmethod
    def current() -> Machine:
        try:
            cwd = Path.cwd()
        except OSError:
            raise refusal("no-directory", "the working directory no longer exists", "change to another") from None
        return Machine(dict(os.environ), cwd, Path(os.path.expanduser("~")), sys.platform)

    def absolute(self, path: str | os.PathLike[str]) -> Path:
        """Node's `path.resolve`: symbolic links stay, since dsh prints paths that way."""
        return Path(os.path.normpath(self.cwd / path))

    def expand(self, path: str | os.PathLike[str]) -> Path:
        text = os.fspath(path)
        return self.absolute(self.user_home / text[2:] if text == "~" or text.startswith(("~/", "~\\")) else text)

    def with_home(self, given: str | os.PathLike[str] | None) -> Machine:
        """dsh learns of another home only through this variable, so `!!js` sees it too."""
        return replace(self, environ={**self.environ, "DSH_HOME": str(self.expand(given))}) if given else self

    def dsh_home(self) -> Path:
        configured = self.environ.get("DSH_HOME", "")
        return self.expand(configured if configured.strip() else "~/.dsh")

    @property
    def state_dir(self) -> Path:
        """Where dshconf keeps what must outlive a run."""
        return self._own_dir("XDG_STATE_HOME", ".local/state", "Library/Application Support")

    @property
    def cache_dir(self) -> Path:
        return self._own_dir("XDG_CACHE_HOME", ".cache", "Library/Caches")

    def _own_dir(self, variable: str, linux: str, darwin: str) -> Path:
        if os.path.isabs(configured := self.environ.get(variable, "")):
            return Path(configured, "dshconf")
        if self.platform == "win32":
            return Path(self.environ.get("LOCALAPPDATA") or self.user_home / "AppData/Local", "dshconf")
        return self.user_home / (darwin if self.platform == "darwin" else linux) / "dshconf"
