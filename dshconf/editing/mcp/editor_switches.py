"""Find the servers that are switched off in Cursor or VS Code, which keep that in SQLite databases of their own."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote

from dshconf.base.findings import Finding, Location, notice
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Option
from dshconf.editing.mcp.clients import CLIENTS, ClientServer
from dshconf.fs.machine import Machine

_DATABASE = "state.vscdb"


class Editor(NamedTuple):
    name: str
    client: str
    project_folder: str
    data_folders: tuple[str, ...]  # one for each edition
    server_folders: tuple[str, ...]  # what it leaves in the user's folder when it works here from another system
    keys: tuple[str, ...]
    off_ids: Callable[[object], list[str]]  # reads the value of a key. Raises ValueError for another shape.
    id_pattern: str  # the ids that it gives a server whose name is NAME
    lists: str | None = None  # files below the user's folder that list names as a key does


def _texts(value: object) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(value)
    return value


def _keys_of_false(value: object) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(pair, list) for pair in value):
        raise ValueError(value)
    return _texts([key for key, is_on in value if is_on is not True])


_EDITORS = (
    Editor(
        "Cursor",
        "cursor",
        ".cursor",
        ("Cursor",),
        (".cursor-server",),
        ("cursor/disabledMcpServers", "cursor/disabledGlobalMcpServers"),
        _texts,
        r"(?:user-|project-.*-)?NAME(?::.*)?",
        ".cursor/projects/*/mcp-disabled.json",  # those of its command line
    ),
    Editor(
        "VS Code",
        "vscode",
        ".vscode",
        ("Code", "Code - Insiders", "Code - OSS", "VSCodium"),
        (".vscode-server", ".vscode-server-insiders"),
        ("mcp.enablement",),
        _keys_of_false,
        r"mcp\.config\.[^.]+\.NAME",
    ),
)


def with_editor_switches(
    servers: list[ClientServer], file: Path, machine: Machine
) -> tuple[list[ClientServer], list[Finding]]:
    """Switch off each server of a file that its editor has off in any workspace, or all if that cannot be told."""
    editor = next((each for each in _EDITORS if _is_file_of(each, servers[0], file)), None)
    if editor is None:
        return servers, []
    remote = (machine.user_home / name for name in editor.server_folders)
    doubt = next(filter(os.path.isdir, remote), None)
    off: dict[str, Path] = {}
    for store in _stores(editor, file, servers[0].project, machine):
        try:
            off |= dict.fromkeys(_off_ids(editor, store), store)
        except (OSError, ValueError, RecursionError):
            doubt = store
    switched, notices = [], []
    for server in servers:
        pattern = re.compile(editor.id_pattern.replace("NAME", re.escape(server.name)))
        found = next((store for off_id, store in off.items() if pattern.fullmatch(off_id)), None)
        if found and not server.is_off:
            message = msg('"{server}" is off in {file}, and stays off', server=server.name, file=found)
            notices.append(notice("mcp-off", message))
        switched.append(server._replace(is_off=server.is_off or bool(found), may_be_off=doubt is not None))
    if doubt:
        message = msg("dshconf cannot read from here which servers are switched off in {editor}", editor=editor.name)
        hint = msg("without {option}, all are added switched off: enable those that you want", option=Option("force"))
        notices.append(Finding("mcp-off", "warning", message, hint, Location(None, str(doubt))))
    return switched, notices


def _is_file_of(editor: Editor, server: ClientServer, file: Path) -> bool:
    if server.client is CLIENTS[editor.client] or file.parent.name == editor.project_folder:
        return True
    if editor.client == "vscode" and (file.suffix == ".code-workspace" or _data_around(file)):
        return True
    return any(folder.name in editor.server_folders for folder in file.parents)


def _data_around(file: Path) -> list[Path]:
    """Return the editor's folder `User`, if the file lies in it or in one of its profiles. It may be anywhere."""
    return [folder for folder in file.parents[:3] if os.path.isfile(folder / "globalStorage" / _DATABASE)]


def _stores(editor: Editor, file: Path, project: Path | None, machine: Machine) -> Iterator[Path]:
    for folder in dict.fromkeys([*_data_around(file), *_data_folders(editor, machine)]):
        yield from folder.glob(f"globalStorage/{_DATABASE}")
        yield from folder.glob(f"profiles/*/globalStorage/{_DATABASE}")
        for database in folder.glob(f"workspaceStorage/*/{_DATABASE}"):
            if project is None or not _is_of_other_folder(database, project):
                yield database
    if editor.lists:
        yield from machine.user_home.glob(editor.lists)


def _data_folders(editor: Editor, machine: Machine) -> list[Path]:
    if machine.platform == "win32":
        top = Path(machine.environ.get("APPDATA") or machine.user_home / "AppData/Roaming")
    elif machine.platform == "darwin":
        top = machine.user_home / "Library/Application Support"
    else:
        top = Path(machine.environ.get("XDG_CONFIG_HOME") or machine.user_home / ".config")
    return [top / name / "User" for name in editor.data_folders]


def _is_of_other_folder(database: Path, project: Path) -> bool:
    """Only the last name is compared, since one folder can be reached by several paths."""
    try:
        address = unquote(json.loads(database.with_name("workspace.json").read_bytes())["folder"])
    except (OSError, ValueError, LookupError, TypeError):
        return False
    names = {project.name.lower(), Path(os.path.realpath(project)).name.lower()}
    return address.rstrip("/").rpartition("/")[2].lower() not in names


def _off_ids(editor: Editor, store: Path) -> list[str]:
    if store.name != _DATABASE:
        return editor.off_ids(json.loads(store.read_bytes()))
    return [off_id for value in _stored(store, editor.keys) for off_id in editor.off_ids(json.loads(value))]


def _stored(database: Path, keys: tuple[str, ...]) -> list[str | bytes]:
    """Read these keys and no other. Raises OSError."""
    try:
        import sqlite3
    except ImportError as error:  # Python can be built without it
        raise OSError from error
    # Even a reader makes the files of a write-ahead log, unless it is told that nothing changes.
    is_in_use = any(os.path.exists(f"{database}-{ending}") for ending in ("wal", "journal"))
    address = f"{database.as_uri()}?{'mode=ro' if is_in_use else 'immutable=1'}"
    query = "SELECT CAST(value AS TEXT) FROM ItemTable WHERE key = ? AND value IS NOT NULL"
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True, timeout=2)) as connection:
            return [value for key in keys for (value,) in connection.execute(query, (key,))]
    except sqlite3.Error as error:
        raise OSError from error
