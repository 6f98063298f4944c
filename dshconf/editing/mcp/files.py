"""Read the list of MCP servers that a README gives, or that another client keeps."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.editing.mcp.clients import CLIENTS, REGISTRY, Client, ClientServer, client_of, project_of
from dshconf.editing.mcp.editor_switches import with_editor_switches
from dshconf.editing.mcp.outer_switches import switches_off, with_outer_switches
from dshconf.editing.mcp.registry import is_registry_entry, registry_fields, registry_name
from dshconf.fs.machine import Machine
from dshconf.runtime.files import read_utf8
from dshconf.syntax import limits
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.json_text import json_lines, read_json
from dshconf.syntax.repairs import strict_json
from dshconf.syntax.values import KeyPath, Mapping, Value, as_text, children, value_at

# Most clients, VS Code, its settings in two spellings, Zed, Codex and OpenCode.
_WRAPPERS: tuple[KeyPath, ...] = (
    ("mcpServers",),
    ("servers",),
    ("mcp", "servers"),
    ("mcp.servers",),
    ("context_servers",),
    ("mcp_servers",),
    ("mcp",),
)
ADDRESS_KEYS = ("baseUrl", "serverUrl", "url", "httpUrl")  # the last one that is given counts
_FENCE = re.compile(r"(?m)^[ \t]*```\w*[ \t]*(?=\r?$)")
_TOML_TABLE = re.compile(r"(?m)^[ \t]*\[mcp_servers[.\]]")
_EXAMPLE = msg('it should look like {{"mcpServers": {{"NAME": {{"command": "npx", "args": ["..."]}}}}}}')


class Number(str):
    """A number as it was typed, since a server is given `3.10` as text."""

    __slots__ = ()


class ServerList(NamedTuple):
    servers: list[ClientServer]
    notices: list[Finding]


@frozen
class _Document:
    file: Path
    text: str
    value: Value
    is_toml: bool = False
    repeated: tuple[str, ...] = ()  # the keys that an object has twice

    @cached_property
    def lines(self) -> dict[KeyPath, int]:
        if not self.is_toml:
            return json_lines(self.text)
        lines: dict[KeyPath, int] = {(): 1}
        for number, line in enumerate(self.text.split("\n"), 1):
            if table := re.match(r"""\s*\[mcp_servers\.["']?([^\]"']+)""", line):
                lines["mcp_servers", table[1]] = number
        return lines

    def place(self, *path: str | int) -> Location:
        known = (self.lines[path[:end]] for end in range(len(path), -1, -1) if path[:end] in self.lines)
        return Location(None, str(self.file), next(known))


def read_servers(file: Path, machine: Machine, client: str | None = None) -> ServerList:
    """Read a client's file, or a piece of one. `client` names its form; by default the file itself tells."""
    try:
        text = _FENCE.sub("", read_utf8(file))
        is_toml = file.suffix == ".toml" or _TOML_TABLE.search(text)
        document = _read_toml(file, text) if is_toml else _read_json(file, text)
    except UnreadableError as error:
        raise refusal(error.rule_id, error.cause, error.hint, Location(None, str(file), error.line)) from None
    if is_registry_entry(document.value):
        servers = [_registry_server(document)]
    else:
        servers = _listed_servers(document, machine, CLIENTS[client] if client else None)
    if not servers:
        raise refusal("bad-mcp-server", msg("this file lists no MCP server"), _EXAMPLE, document.place())
    if len(servers) > limits.MCP_SERVERS:
        message = msg("this file lists more than dshconf's limit of {limit} servers", limit=limits.MCP_SERVERS)
        raise refusal("beyond-dshconf", message, msg("import them in parts"), document.place())
    servers, notices = with_outer_switches(servers, machine)
    servers, of_editor = with_editor_switches(servers, file, machine)
    return ServerList(servers, [*_repeated_keys(document), *notices, *of_editor])


def _read_json(file: Path, text: str) -> _Document:
    text = strict_json(text)
    if text.lstrip().startswith('"'):  # a piece from the middle of a file
        text = "{" + text.rstrip().removesuffix(",") + "}"
    read_json(text)  # explains a fault, and holds the limits
    repeated: list[str] = []

    def note_repeats(pairs: list[tuple[str, Value]]) -> Mapping:
        members = dict(pairs)
        if len(members) < len(pairs):
            repeated.extend(key for key, count in Counter(key for key, _ in pairs).items() if count > 1)
        return members

    value = json.loads(text, parse_int=Number, parse_float=Number, object_pairs_hook=note_repeats)
    return _Document(file, text, value, repeated=tuple(dict.fromkeys(repeated)))


def _read_toml(file: Path, text: str) -> _Document:
    import tomllib

    try:
        return _Document(file, text, tomllib.loads(text, parse_float=Number), is_toml=True)
    except (ValueError, RecursionError) as error:
        at = re.search(r"at line (\d+)", str(error))
        line = int(at[1]) if at else text.rstrip().count("\n") + 1
        cause = msg("this file is not valid TOML: {reason}", reason=str(error).partition(" (at ")[0].lower())
        raise UnreadableError("bad-mcp-server", cause, msg("correct the TOML at this line"), line) from None


def _repeated_keys(document: _Document) -> Iterator[Finding]:
    if not document.repeated:
        return
    paths = {path[-1]: path for path in document.lines if path}
    for key in document.repeated[: limits.MCP_SERVERS]:
        message = msg('"{key}" is given twice, and only the last one is read, as in other clients', key=key)
        hint = msg("if both are meant, rename one and import the file again")
        yield Finding("ignored-field", "warning", message, hint, document.place(*paths.get(key, ())))


def _registry_server(document: _Document) -> ClientServer:
    inputs: Mapping = {}
    fields = registry_fields(document.value, inputs)
    if fields is None:
        message = msg(
            "this server has neither a streamable HTTP address nor a stdio package of npm, PyPI, OCI or NuGet"
        )
        raise refusal("bad-mcp-server", message, msg("add it by the command that its README gives"), document.place())
    return ClientServer(registry_name(document.value), fields, document.place, REGISTRY, document.file, inputs=inputs)


def _listed_servers(document: _Document, machine: Machine, client: Client | None) -> list[ClientServer]:
    top = document.value
    if _is_server(top):
        message = msg("this is one server without its name")
        raise refusal("bad-mcp-server", message, msg("give it one: {example}", example=_EXAMPLE), document.place())
    servers: list[ClientServer] = []
    wrapper = _wrapper(top)
    if wrapper is not None:
        client = client or client_of(document.file, top, wrapper)
        project = project_of(document.file, machine.user_home)
        inputs = _inputs(top)
        for name, fields in value_at(top, *wrapper).items():
            place = partial(document.place, *wrapper, name)
            server = ClientServer(name, fields, place, client, document.file, project, inputs)
            servers.append(_with_switches(server, top))
    if isinstance(value_at(top, "projects"), dict) and not document.is_toml:
        servers = _with_projects(servers, document, machine.cwd)
    return servers


def _wrapper(top: Value) -> KeyPath | None:
    """Under a wrapper anything is meant as a server. Without one, something has to look like a server."""
    for path in _WRAPPERS:
        members = value_at(top, *path)
        if not isinstance(members, dict) or not members:
            continue
        # Gemini CLI keeps its settings under `mcp`.
        if path != ("mcp",) or any(isinstance(member, dict) and member for member in members.values()):
            return path
    if not isinstance(top, dict) or any(path[0] in top for path in _WRAPPERS if not _is_server(top.get(path[0]))):
        return None
    # Claude Code's status line and hooks have a command too.
    if any(_is_server(fields) and fields.get("type") != "command" for fields in top.values()):
        return ()
    return None


def _is_server(value: Value) -> bool:
    if isinstance(value_at(value, "command", "path"), str):
        return True
    return any(isinstance(value_at(value, key), str | list) for key in ("command", *ADDRESS_KEYS))


def _inputs(top: Mapping) -> Mapping:
    inputs = {}
    for path in (("inputs",), ("mcp", "inputs"), ("mcp.inputs",)):
        for _, entry in children(value_at(top, *path)):
            if isinstance(entry, dict):
                inputs[as_text(entry.get("id"))] = entry
    return inputs


def _with_switches(server: ClientServer, top: Mapping) -> ClientServer:
    """Apply the lists with which Gemini CLI, Claude Code and OpenCode turn off a server or its tools."""
    name, is_off = server.name, switches_off(top, server.name)
    hides_all, tool_filter = False, None
    for key in ("tools", "permission") if server.client is CLIENTS["opencode"] else ():
        for pattern, setting in children(top.get(key)):
            is_denied = setting is False or setting == "deny"
            if fnmatchcase(f"{name}_\0", str(pattern)):  # no pattern but a wildcard matches that tool
                hides_all = is_denied
            elif str(pattern).startswith((f"{name}_", "*")) and (is_denied or hides_all):
                tool_filter = key
    return server._replace(is_off=is_off or hides_all, tool_filter=tool_filter)


def _with_projects(servers: list[ClientServer], document: _Document, cwd: Path) -> list[ClientServer]:
    """Add the servers that Claude Code keeps for single projects. This project's replace their namesakes."""
    projects: Mapping = document.value["projects"]
    around = [folder for folder in projects if cwd.is_relative_to(folder)]
    here = max(around, key=len, default=None)
    own: list[ClientServer] = []
    others: list[ClientServer] = []
    for folder, settings in projects.items():
        for name, fields in children(value_at(settings, "mcpServers")):
            place = partial(document.place, "projects", folder, "mcpServers", name)
            server = ClientServer(str(name), fields, place, CLIENTS["claude-code"], document.file, Path(folder))
            if folder == here:
                own.append(server)
            else:
                others.append(_with_switches(server._replace(other_project=folder), settings))
    names = {server.name for server in own}
    servers = [server for server in servers if server.name not in names] + own
    if here is not None and isinstance(projects[here], dict):
        servers = [server if server.is_off else _with_switches(server, projects[here]) for server in servers]
    return servers + others
