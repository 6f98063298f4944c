"""The files of a home that are no patches, and still decide what a boot does."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import field
from functools import cached_property
from pathlib import Path

from dshconf.base.frozen import frozen
from dshconf.home.credentials import CREDENTIALS_FILE, Credentials, read_credentials
from dshconf.home.damage import Damage
from dshconf.home.profiles import IMPORTED_FILE, SETTINGS_FILE
from dshconf.home.saved_settings import SettingsFile, read_settings
from dshconf.home.skills import Skill, read_skills
from dshconf.home.stack import Stack
from dshconf.home.stored_data import blocked_links, corrupt_session_logs, store_damage
from dshconf.runtime.files import list_dir
from dshconf.syntax.values import Value, is_js, value_at


@frozen(eq=False)
class HomeState:
    """Reads each file on first use. Methods take the decided config of the row that owns it.

    Unless `sees_damage`, a damaged file counts as absent.
    """

    stack: Stack
    sees_damage: bool = True
    _credentials: dict[Path, Credentials] = field(default_factory=dict)
    _skills: dict[Path, list[Skill]] = field(default_factory=dict)

    def place(self, config: Value, name: str) -> Path | None:
        """Return the file of a row with the keys `path` and `dshHome`. None if only a boot can tell."""
        machine, path, home = self.stack.runtime.machine, value_at(config, "path"), value_at(config, "dshHome")
        if any(map(is_js, (config, path, home))):
            return None
        folder = machine.expand(home) if isinstance(home, str) else self.stack.selection.home
        return machine.absolute(path) if isinstance(path, str) else folder / name

    def credentials(self, config: Value) -> Credentials:
        if not (self.sees_damage and (file := self.place(config, CREDENTIALS_FILE))):
            return Credentials()
        if file not in self._credentials:
            self._credentials[file] = read_credentials(file, self.stack.selection)
        return self._credentials[file]

    def settings(self, config: Value) -> SettingsFile | None:
        selection = self.stack.selection
        is_read = selection.runtime.behaviour.settings_file
        file = self.place(config if is_read else None, SETTINGS_FILE)
        found = read_settings(file, self.stack) if file else None
        # In a shadow home, an import would be lost with the profile.
        return None if found and selection.in_shadow and (found.damage or not is_read) else found

    def imported_settings(self) -> SettingsFile | None:
        """Read the file as 0.2.1 leaves it after its import."""
        return read_settings(self.stack.selection.home / IMPORTED_FILE, self.stack)

    def old_settings(self) -> list[SettingsFile]:
        """List the settings that 0.1.x left: those that wait for the import, then those that have been through it."""
        return [file for file in (self.settings(None), self.imported_settings()) if file]

    def stores(self, config: Value, is_dshs: Callable[[str], bool]) -> dict[str, Damage]:
        """Return the damaged stores by name. Of those that are not dsh's own, only the JSON is judged."""
        if not (self.sees_damage and isinstance(root := value_at(config, "root"), str)):
            return {}
        folder = self.stack.runtime.machine.absolute(root)
        files = (folder / entry.name for entry in list_dir(folder) if entry.name.endswith(".json"))
        present = (file for file in files if os.path.isfile(file) and not self.stack.selection.pending.is_moved(file))
        found = (store_damage(file, check_header=is_dshs(file.stem)) for file in present)
        return {damage.file.stem: damage for damage in found if damage}

    def corrupt_sessions(self, folder: Path) -> list[Damage]:
        found = corrupt_session_logs(folder) if self.sees_damage else []
        return [damage for damage in found if not self.stack.selection.pending.is_moved(damage.file.parent)]

    def skills(self, root: Path, passed_over: str = "") -> list[Skill]:
        if root not in self._skills:
            self._skills[root] = list(read_skills(root, self.stack, passed_over=passed_over))
        return self._skills[root]

    def have_same_text(self, one: Path, other: Path) -> bool:
        return self.stack.texts.read(one) == self.stack.texts.read(other)

    @cached_property
    def project(self) -> Path:
        """The nearest folder with a `.git`, or else the working directory."""
        cwd = self.stack.runtime.machine.cwd
        return next((folder for folder in (cwd, *cwd.parents) if os.path.exists(folder / ".git")), cwd)

    @cached_property
    def blocked_links(self) -> list[Damage]:
        return list(blocked_links(self.stack.selection)) if self.sees_damage else []
