"""The process's surroundings, read once at the edge."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg


class Variables(Mapping[str, str]):
    """Environment variables, in which a later source wins. On Windows, names that differ only in case are one name."""

    def __init__(self, platform: str, *sources: Mapping[str, str]) -> None:
        self.platform = platform
        self._items = {self.key(name): (name, value) for source in sources for name, value in source.items()}

    def key(self, name: str) -> str:
        return name.upper() if self.platform == "win32" else name

    def __getitem__(self, name: str) -> str:
        return self._items[self.key(name)][1]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._items.values())

    def __len__(self) -> int:
        return len(self._items)

    def __or__(self, later: Mapping[str, str]) -> Variables:
        return Variables(self.platform, self, later)

    def normalized(self) -> Variables:
        """Spell the names as `os.environ` does, so that a plain dict of these can be merged with dsh's own."""
        return Variables(self.platform, {key: value for key, (_, value) in self._items.items()})


@frozen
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
            message = msg("the working directory no longer exists")
            raise refusal("no-directory", message, msg("change to another")) from None
        return Machine(dict(os.environ), cwd, Path(os.path.expanduser("~")), sys.platform)

    def is_wsl(self, given: Mapping[str, str]) -> bool:
        """Tell whether a Linux with these variables on top of the machine's is Windows' subsystem, as dsh does."""
        variables = {**self.environ, **given}
        if variables.get("WSL_DISTRO_NAME") or variables.get("WSL_INTEROP"):
            return True
        return sys.platform == "linux" and "microsoft" in os.uname().release.lower()

    def absolute(self, path: str | os.PathLike[str]) -> Path:
        """Resolve a path as Node's `path.resolve` does: links stay, since dsh prints paths that way."""
        return Path(os.path.normpath(self.cwd / path))

    def expand(self, path: str | os.PathLike[str]) -> Path:
        text = os.fspath(path)
        return self.absolute(self.user_home / text[2:] if text == "~" or text.startswith(("~/", "~\\")) else text)

    def with_home(self, given: str | os.PathLike[str] | None) -> Machine:
        """Set `DSH_HOME`, through which alone dsh and its `!!js` learn of another home."""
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
