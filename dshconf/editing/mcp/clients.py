"""What differs between the clients whose MCP servers can be imported, and which of them wrote a file."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType

from dshconf.base.findings import Location
from dshconf.base.named_tuple import NamedTuple
from dshconf.syntax.values import KeyPath, Value, as_text, value_at

# Placeholders, by their spelling.
BRACED = r"\$\{(?P<braced>[^{}]{1,2000})\}"  # ${NAME}, ${NAME:-default}, ${env:NAME}, ${workspaceFolder}
_BARE = r"\$(?P<bare>[A-Za-z_][A-Za-z0-9_]*)|%(?P<percent>[A-Za-z_][A-Za-z0-9_]*)%"
_OPENCODE = r"\{(?P<braced>(?:env|file):[^{}]{1,2000})\}"
_INPUTS = r"\$\{(?P<braced>input:[^{}]{1,2000})\}"
_NONE = r"(?!)"


class Client(NamedTuple):
    """How a client reads its list of servers. The default is what READMEs mean."""

    placeholders: str = BRACED
    timeout_unit: int | None = None  # the milliseconds in one unit of `timeout`, if that limits a tool call
    defaults_to_sse: bool = False  # for a `url` without a type
    expands_scripts: bool = True  # whether `${NAME}` in the script of a shell is the client's to fill in


CLIENTS = {
    "claude-code": Client(timeout_unit=1),
    "claude-desktop": Client(_NONE),
    "cline": Client(timeout_unit=1000, defaults_to_sse=True),
    "codex": Client(_NONE),
    "cursor": Client(),
    "gemini": Client(f"{BRACED}|{_BARE}", timeout_unit=1, defaults_to_sse=True),
    "opencode": Client(_OPENCODE),
    "vscode": Client(),
    "zed": Client(_NONE, timeout_unit=1000),
}
REGISTRY = Client(_INPUTS)
COMMAND_LINE = Client(expands_scripts=False)
_GEMINI_FIELDS = {"httpUrl", "trust", "includeTools", "excludeTools"}


class ClientServer(NamedTuple):
    """A server in the fields of another client, with what the rest of its file says about it."""

    name: str
    fields: Value
    place: Callable[..., Location | None] = lambda *_: None  # gives the line of a path into `fields`
    client: Client = COMMAND_LINE
    file: Path | None = None
    project: Path | None = None  # the folder that the file belongs to, unless it is a user's file for all folders
    inputs: Mapping[str, Value] = MappingProxyType({})  # what the client would ask for, by id
    is_off: bool = False
    tool_filter: str | None = None  # the key outside `fields` that hides some of its tools
    may_be_off: bool = False  # its client keeps the switches where they cannot be read
    other_project: str | None = None  # the only folder in which the client starts it, if that is not this one


def client_of(file: Path, document: Value, wrapper: KeyPath) -> Client:
    """Tell the client by the file's name, else by keys that only one client has."""
    servers = [fields for fields in value_at(document, *wrapper).values() if isinstance(fields, dict)]
    keys = {key for fields in servers for key in fields}
    if wrapper == ("mcp_servers",):
        return CLIENTS["codex"]
    if wrapper == ("context_servers",):
        return CLIENTS["zed"]
    if file.name == "claude_desktop_config.json":
        return CLIENTS["claude-desktop"]
    if file.name in (".mcp.json", ".claude.json"):
        return CLIENTS["claude-code"]
    if file.name == "cline_mcp_settings.json" or "transportType" in keys:
        return CLIENTS["cline"]
    if file.parent.name == ".gemini" or file.name == "gemini-extension.json" or keys & _GEMINI_FIELDS:
        return CLIENTS["gemini"]
    if any(isinstance(value_at(document, "mcp", key), list) for key in ("allowed", "excluded")):
        return CLIENTS["gemini"]
    if wrapper == ("mcp",) or "opencode" in as_text(value_at(document, "$schema")):
        return CLIENTS["opencode"]
    if wrapper != ("mcpServers",) and any(_is_opencode_server(fields) for fields in servers):
        return CLIENTS["opencode"]
    return Client()


def _is_opencode_server(fields: Mapping[str, Value]) -> bool:
    return fields.get("type") == "remote" or (fields.get("type") == "local" and isinstance(fields.get("command"), list))


def project_of(file: Path, user_home: Path) -> Path | None:
    """Return the project that a file belongs to by its place."""
    if file.name == ".mcp.json" and not (file.parent / ".claude-plugin").is_dir():
        return file.parent
    if file.parent.name in (".vscode", ".cursor", ".gemini") and file.parent.parent != user_home:
        return file.parent.parent
    return None
