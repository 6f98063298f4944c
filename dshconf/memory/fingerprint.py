"""Digests of all that a boot's outcome depends on. They are stored in place of the values, which may be secrets."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dshconf.analysis.mounting.damaged_state import damaged_files
from dshconf.analysis.mounting.model import Mount, Mounted
from dshconf.analysis.tools import missing_program
from dshconf.composition.patches import as_path
from dshconf.composition.rows import own_data
from dshconf.inspection import Inspection
from dshconf.installation.data import data_dir
from dshconf.installation.files import is_packed_name, list_dir, read_bytes, real
from dshconf.installation.home.profiles import PATCH_FILE
from dshconf.installation.packages.digests import module_digest, package_digest
from dshconf.memory.records import LAYOUT
from dshconf.syntax.document import UnreadableError

# Variables that differ between two terminals, or two commands, of one user. Any other may decide what a plugin does.
_OF_THE_TERMINAL = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|TERM|COLORTERM|COLORFGBG|(?:NO|FORCE)_COLOR|CLICOLOR(?:_FORCE)?|LS_?COLORS|PS\d"
    r"|PROMPT|WINDOW(?:ID|PATH)?|STY|GPG_TTY|TTY|SESSIONNAME|SESSION_MANAGER|SECURITYSESSIONID|XPC_\w+|__CF\w+"
    r"|SSH_(?:TTY|CLIENT|CONNECTION|AUTH_SOCK|AGENT_PID)|XDG_(?:SESSION_\w+|VTNR|SEAT|ACTIVATION_TOKEN)|WSL_INTEROP"
    r"|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|DESKTOP_STARTUP_ID|STARSHIP_SESSION_KEY|ATUIN_\w+|_?P9K_\w+"
    r"|TMUX(?:_PANE)?|ZELLIJ\w*|PYTEST_CURRENT_TEST|DSHCONF_\w+|=.*"
    r"|(?:TERM|ITERM|LC_TERMINAL|WT|VSCODE|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME_TERMINAL|VTE|WARP)_\w+"
)
_SETTINGS_ENDINGS = (".json", ".yaml", ".yml", ".toml", ".md")


class Fingerprint(NamedTuple):
    """The state of a profile."""

    shared: str  # what every row depends on
    rows: dict[str, str]  # by address, in order: the row's keys and its plugin's code

    @property
    def whole(self) -> str:
        return digest(self.shared, list(self.rows.items()))


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:24]


def shared_digest(inspection: Inspection) -> str:
    """Hash the profile's place, the dsh that starts it, the environment and the home's settings."""
    selection = inspection.stack.selection
    runtime, machine = selection.runtime, selection.runtime.machine
    variables = inspection.environment.values.items()
    return digest(
        [selection.home, selection.profile, machine.cwd, selection.platform or machine.platform],
        [runtime.version, runtime.path, size_and_time(runtime.path), None if runtime.is_wheel else runtime.node],
        sorted(item for item in variables if item[0] != "DSH_HOME" and not _OF_THE_TERMINAL.fullmatch(item[0])),
        list(_settings(selection.home)),
        [(each.file, each.cause) for each in damaged_files(inspection.mount)],
        inspection.saved_settings is None,  # a salvage may leave the file out
        [package_digest(data_dir("bundles") / "probe", machine), LAYOUT],  # another probe sees other things
    )


def row_digests(inspection: Inspection) -> dict[str, str]:
    """Hash each row. The code of one that is off does not count."""
    mount, stack = inspection.mount, inspection.stack
    of_package = cache(lambda folder: package_digest(folder, stack.runtime.machine))
    of_module = cache(lambda file: module_digest(real(file), stack.runtime.machine))

    def code(mounted: Mounted) -> object:
        folder, file = mounted.package.directory, local_file(mount, mounted)
        if file and not mount.owner(mounted.row):
            holder = stack.texts.optional_manifest(Path(folder, "package.json")) if folder else {}
            return of_module(file), holder.get("type")
        return of_package(folder) if folder and not is_packed_name(folder) else None

    def of_row(mounted: Mounted) -> str:
        if mounted.state == "off":
            return digest(own_data(mounted.row))
        fault = mounted.package.fault and mounted.package.fault.rule
        return digest(own_data(mounted.row), code(mounted), fault, bool(missing_program(mount, mounted)))

    return {row.address: of_row(mounted) for row, mounted in mount.rows.items()}


def fingerprint(inspection: Inspection) -> Fingerprint:
    return Fingerprint(shared_digest(inspection), row_digests(inspection))


def local_file(mount: Mount, mounted: Mounted) -> Path | None:
    if mounted.package.kind != "local":
        return None
    name = mounted.row.name or ""
    return mount.inputs.stack.profile.directory / as_path(name)


def size_and_time(path: str | Path) -> list[int] | None:
    """Stamp a file. Its change time cannot count, since a trial boot moves that by linking to the file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return [status.st_size, status.st_mtime_ns]


def _settings(home: Path) -> Iterator[tuple[str, str]]:
    """Plugins keep their own settings beside dsh's, at the top of the home."""
    for file in list_dir(home):
        if file.name.endswith(_SETTINGS_ENDINGS) and file.name != PATCH_FILE and not file.name.startswith("."):
            try:
                yield file.name, hashlib.sha256(read_bytes(file)).hexdigest()
            except UnreadableError:
                yield file.name, str(size_and_time(str(file)))
