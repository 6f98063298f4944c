"""Translate a server in another client's fields to the config of dsh's MCP client."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple, NoReturn

from dshconf.errors import refusal
from dshconf.findings import close_matches, question
from dshconf.installation.mcp_files import ADDRESS_KEYS, Server
from dshconf.syntax.values import Mapping, Value, as_text, is_js

_LOCAL, _REMOTE = "stdio", "streamable-http"
_TRANSPORTS = {"stdio": _LOCAL, "local": _LOCAL, "http": _REMOTE, "streamablehttp": _REMOTE, "remote": _REMOTE}
_SPELLINGS = {"environment": "env", "type": "transport", **dict.fromkeys(ADDRESS_KEYS, "url")}
_KEYS = {_LOCAL: ("command", "args", "env", "cwd"), _REMOTE: ("url", "headers")}


class Translated(NamedTuple):
    config: Mapping
    is_off: bool
    ignored: list[str]  # the fields that dsh has nothing for


def translate(server: Server, name: str, own_keys: Collection[str]) -> Translated:
    """Translate a server. `own_keys` are all that dsh's client takes; those that other clients lack pass as given."""

    def refuse(problem: str, hint: str, *path: str | int) -> NoReturn:
        raise refusal("bad-mcp-server", f'the MCP server "{server.name}" {problem}', hint, server.place(*path))

    def text(value: Value, *path: str | int) -> Value:
        if is_js(value) or (value is not None and not isinstance(value, dict | list)):
            return value if is_js(value) else as_text(value)
        refuse(f"has no text in {'.'.join(map(str, path))}", "write the value in quotes", *path)

    if not isinstance(server.fields, dict):
        refuse("is not an object", 'give it a "command" or a "url" between braces')
    given: Mapping = server.fields
    written = {_SPELLINGS.get(key, key): key for key, value in given.items() if value is not None}
    fields = {key: server.fields[original] for key, original in written.items()}
    if isinstance(command := fields.get("command"), list) and command and "args" not in fields:
        fields["command"], fields["args"], written["args"] = command[0], command[1:], "command"
    kind = re.sub(r"[-_]", "", as_text(fields.pop("transport", "stdio" if "command" in fields else "http")).lower())
    if not (transport := _TRANSPORTS.get(kind)):
        hint = (
            "use its streamable HTTP address, which often ends in /mcp, or run it through a bridge such as mcp-remote"
        )
        refuse(f'uses the transport "{kind}", and dsh has only stdio and streamable HTTP', hint, written["transport"])
    needed = _KEYS[transport][0]
    if not fields.get(needed):
        meant = [key for key in ("command", "url") if close_matches(key, fields)]
        lacks = f'"{needed}"' if "transport" in written else '"command" and no "url"'
        refuse(f"has no {lacks}", question(meant) or "add it")
    config: Mapping = {"serverName": name, "transport": transport}
    for key in (key for key in _KEYS[transport] if key in fields):
        value, at = fields.pop(key), written[key]
        if key == "args":
            if not isinstance(value, list):
                refuse('has "args" that are no list', "write each argument in quotes, between [ and ]", at)
            config[key] = [text(item, at, index) for index, item in enumerate(value)]
        elif key in ("env", "headers"):
            if not isinstance(value, dict):
                refuse(f'has no names and values in "{at}"', 'write it as {"NAME": "value"}', at)
            config[key] = {each: text(item, at, each) for each, item in value.items()}
        else:
            config[key] = text(value, at)
    if isinstance(url := config.get("url"), str) and not re.match(r"https?://\S|\$\{", url):
        refuse("has an address that does not start with http:// or https://", "give it whole", written["url"])
    is_off = [fields.pop("disabled", None) is True, fields.pop("enabled", None) is False]
    general = set(own_keys) - {"serverName", *_KEYS[_LOCAL], *_KEYS[_REMOTE]}
    config |= {key: value for key, value in fields.items() if key in general}
    ignored = [written[key] for key in fields if key not in general]
    return Translated({key: value for key, value in config.items() if value not in ([], {})}, any(is_off), ignored)
