"""Find the servers that Gemini CLI and Claude Code keep switched off outside the file that lists them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.findings import Finding, Location, notice
from dshconf.base.messages import msg
from dshconf.editing.mcp.clients import CLIENTS, ClientServer
from dshconf.fs.machine import Machine
from dshconf.runtime.files import read_utf8
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.json_text import read_json
from dshconf.syntax.repairs import strict_json
from dshconf.syntax.values import Value, value_at

_ENABLEMENT = "mcp-server-enablement.json"


def with_outer_switches(servers: list[ClientServer], machine: Machine) -> tuple[list[ClientServer], list[Finding]]:
    """Switch off what the client's other files do, and what it cannot be told of since one of them is unreadable."""
    settings: dict[Path, Value] = {}
    notices: list[Finding] = []

    def is_off(server: ClientServer, file: Path) -> bool:
        if file not in settings:
            try:
                settings[file] = read_json(strict_json(read_utf8(file)).strip() or "{}")
            except UnreadableError as error:
                settings[file] = error
        if isinstance(fault := settings[file], UnreadableError):
            message = msg(
                '"{server}" is added switched off, since this file may say so and cannot be read', server=server.name
            )
            notices.append(Finding("mcp-off", "warning", message, fault.hint, Location(None, str(file), fault.line)))
            return True
        if found := _says_off(settings[file], file, server, server.project or machine.cwd):
            notices.append(
                notice("mcp-off", msg('"{server}" is off in {file}, and stays off', server=server.name, file=file))
            )
        return found

    switched = []
    for server in servers:
        files = (file for file in _settings_files(server, machine) if file != server.file and os.path.isfile(file))
        switched.append(server._replace(is_off=server.is_off or any(is_off(server, file) for file in files)))
    return switched, notices


def switches_off(settings: Value, name: str) -> bool:
    """Apply the lists with which Gemini CLI and Claude Code turn off a server."""
    allowed = value_at(settings, "mcp", "allowed")
    if isinstance(allowed, list) and name not in allowed:
        return True
    paths = (("mcp", "excluded"), ("disabledMcpServers",), ("disabledMcpjsonServers",))
    lists = (value_at(settings, *path) for path in paths)
    return any(isinstance(names, list) and name in names for names in lists)


def _says_off(settings: Value, file: Path, server: ClientServer, project: Path) -> bool:
    if file.name == _ENABLEMENT:
        return value_at(settings, server.name.lower().strip(), "enabled") is False
    of_project = (value_at(settings, "projects", key) for key in (str(project), project.as_posix()))
    return any(switches_off(each, server.name) for each in (settings, *of_project))


def _settings_files(server: ClientServer, machine: Machine) -> Iterator[Path]:
    if server.file is None:
        return
    if server.client is CLIENTS["gemini"]:
        folder = Path(machine.environ.get("GEMINI_CLI_HOME") or machine.user_home, ".gemini")
        yield from (server.file.with_name(_ENABLEMENT), folder / _ENABLEMENT, folder / "settings.json")
        yield (server.project or machine.cwd) / ".gemini" / "settings.json"
    elif server.client is CLIENTS["claude-code"] and server.project and server.file.name != ".claude.json":
        moved = machine.environ.get("CLAUDE_CONFIG_DIR")
        yield Path(moved or machine.user_home, ".claude.json")
        yield Path(moved or machine.user_home / ".claude", "settings.json")
        yield from (server.project / ".claude" / name for name in ("settings.json", "settings.local.json"))
