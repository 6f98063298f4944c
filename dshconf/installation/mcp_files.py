"""Read the list of MCP servers that a README gives, or that another client keeps."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dshconf.errors import refusal
from dshconf.findings import Location
from dshconf.installation.files import read_bytes
from dshconf.syntax import limits
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.manifest import json_lines, read_json
from dshconf.syntax.repairs import strict_json
from dshconf.syntax.values import KeyPath, Mapping, Value, value_at

# Most clients, VS Code, its settings in two spellings, Zed, and opencode.
_WRAPPERS = (("mcpServers",), ("servers",), ("mcp", "servers"), ("mcp.servers",), ("context_servers",), ("mcp",), ())
ADDRESS_KEYS = ("url", "serverUrl", "httpUrl")
_FENCE = re.compile(r"(?m)^\ufeff?[ \t]*```\w*[ \t]*(?=\r?$)")
_EXAMPLE = 'it should look like {"mcpServers": {"NAME": {"command": "npx", "args": ["..."]}}}'


class Server(NamedTuple):
    """A server in the fields of another client."""

    name: str
    fields: Value
    place: Callable[..., Location | None] = lambda *_: None  # gives the line of a path into `fields`


def read_servers(file: Path) -> list[Server]:
    """Read JSON with or without its wrapper, comments, trailing commas, a BOM and a Markdown fence."""
    try:
        text = strict_json(_FENCE.sub("", decode(read_bytes(file))))
        if text.lstrip().startswith('"'):  # a piece from the middle of a file
            text = "{" + text.rstrip().removesuffix(",") + "}"
        value = read_json(text, "file")
    except UnreadableError as error:
        raise refusal(error.rule, error.cause, error.hint, Location(None, str(file), error.line)) from None
    lines = json_lines(text)

    def place(*path: str | int) -> Location:
        known = (lines[path[:end]] for end in range(len(path), -1, -1) if path[:end] in lines)
        return Location(None, str(file), next(known))

    if _is_server(value):
        message = "this is one server without its name"
        raise refusal("bad-mcp-server", message, f"give it one: {_EXAMPLE}", place())
    path: KeyPath | None = next((path for path in _WRAPPERS if _holds_servers(value_at(value, *path), path)), None)
    if path is None:
        raise refusal("bad-mcp-server", "this file lists no MCP server", _EXAMPLE, place())
    servers: Mapping = value_at(value, *path)
    if len(servers) > limits.MCP_SERVERS:
        message = f"this file lists more than dshconf's limit of {limits.MCP_SERVERS} servers"
        raise refusal("beyond-dshconf", message, "import them in parts", place(*path))
    return [Server(name, fields, partial(place, *path, name)) for name, fields in servers.items()]


def _is_server(value: Value) -> bool:
    return any(isinstance(value_at(value, key), str | list) for key in ("command", *ADDRESS_KEYS))


def _holds_servers(value: Value, wrapper: KeyPath) -> bool:
    """Under a wrapper anything is meant as a server. Without one, something has to look like a server."""
    return isinstance(value, dict) and bool(value) and (bool(wrapper) or any(map(_is_server, value.values())))
