"""Translate a server in another client's fields to the config of dsh's MCP client."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import close_matches, question
from dshconf.base.messages import Message, msg
from dshconf.editing.mcp.clients import ClientServer
from dshconf.editing.mcp.files import ADDRESS_KEYS, Number
from dshconf.plugins.command_lines import split_command_line
from dshconf.syntax.values import JS_KEY, Mapping, Value, as_text, children, dotted, is_js, map_strings, number

LOCAL, _REMOTE = "stdio", "streamable-http"
_TRANSPORTS = {"stdio": LOCAL, "local": LOCAL, "http": _REMOTE, "streamablehttp": _REMOTE, "remote": _REMOTE}
_SPELLINGS = {
    "environment": "env",
    "http_headers": "headers",
    "type": "transport",
    "transportType": "transport",
    **dict.fromkeys(ADDRESS_KEYS, "url"),
}
_KEYS = {LOCAL: ("command", "args", "env", "cwd"), _REMOTE: ("url", "headers")}
_ALLOW_LISTS = ("includeTools", "enabled_tools", "enabledTools", "allowedTools", "tools")
_RESTRICTIONS = ("excludeTools", "disabled_tools", "disabledTools", "sandboxEnabled")


@dataclass
class Translated:
    config: Mapping
    is_off: bool
    ignored: list[str] = field(default_factory=list)  # the fields that dsh has nothing for
    restrictions: list[str] = field(default_factory=list)  # those of them that limit what the server may do
    env_file: str | None = None
    forwarded: list[str] = field(default_factory=list)  # the variables that it is to get from dsh's environment
    header_variables: dict[str, tuple[str, str]] = field(default_factory=dict)  # a header's prefix and variable


def unusable(server: ClientServer, message: Message, hint: Message, *path: str | int) -> DshconfError:
    return refusal("bad-mcp-server", message, hint, server.place(*path))


def translate(server: ClientServer, name: str, own_keys: Collection[str], *, as_given: bool) -> Translated:
    """Translate a server. `own_keys` are all that dsh's client takes; those that other clients lack pass as given.

    With `as_given` the fields come from a program: they may hold expressions, and name no file or variable.
    """
    if not isinstance(server.fields, dict):
        message = msg('the MCP server "{server}" is not an object', server=server.name)
        raise unusable(server, message, msg('give it a "command" or a "url" between braces'))
    fields, written = _usual_fields(server.fields)
    is_off = _take_switches(fields) or server.is_off
    transport = _take_transport(server, fields, written, as_given=as_given)
    _split_command(fields, written, as_given=as_given)
    config: Mapping = {"serverName": name, "transport": transport}
    nulls = _take_nulls(fields) if transport == LOCAL and not as_given else []
    for key in _KEYS[transport]:
        if key in fields:
            config[key] = _texts(server, key, fields.pop(key), written[key], as_given=as_given)
    translated = Translated(config, is_off, ignored=nulls)
    if not as_given:
        _take_timeout(server, fields, config)
        _take_variables(fields, translated)
    general = set(own_keys) - {"serverName", *_KEYS[LOCAL], *_KEYS[_REMOTE]}
    for key, value in fields.items():
        if key in general and (as_given or JS_KEY not in str(value)):
            config[key] = map_strings(value, _number_or_text)
        elif not as_given and _restricts(key, value):
            translated.restrictions.append(key)
        elif as_given or key == "oauth" or value not in ([], {}, "", False):
            translated.ignored.append(written[key])
    if server.tool_filter:
        translated.restrictions.append(server.tool_filter)
    translated.config = {key: value for key, value in config.items() if value not in ([], {})}
    return translated


def _usual_fields(given: Mapping) -> tuple[Mapping, dict[str, str]]:
    """Return the fields under dsh's names, and the name that each had."""
    given = dict(given)
    if isinstance(given.get("transport"), dict):  # Cline
        given |= given.pop("transport")
    if isinstance(given.get("command"), dict) and "path" in given["command"]:  # Zed
        given |= given.pop("command")
        given["command"] = [given.pop("path")]
    written = {_SPELLINGS.get(key, key): key for key, value in given.items() if value is not None}
    for key in ("type", *ADDRESS_KEYS):
        if given.get(key):
            written[_SPELLINGS[key]] = key
    return {key: given[original] for key, original in written.items()}, written


def _take_switches(fields: Mapping) -> bool:
    """Return whether the server is off. A switch that does not plainly say "on" counts as off."""
    is_off = as_text(fields.pop("disabled", False)).lower() not in ("false", "0")
    for key in ("enabled", "isActive"):
        if as_text(fields.pop(key, True)).lower() not in ("true", "1"):
            is_off = True
    return is_off


def _take_nulls(fields: Mapping) -> list[str]:
    """Take out and name the variables that are null, by which VS Code keeps a server from inheriting one."""
    env = fields.get("env")
    if not isinstance(env, dict):
        return []
    fields["env"] = {name: value for name, value in env.items() if value is not None}
    return [f"env.{name}" for name, value in env.items() if value is None]


def _take_transport(server: ClientServer, fields: Mapping, written: dict[str, str], *, as_given: bool) -> str:
    if "transport" in fields:
        kind = re.sub(r"[-_]", "", as_text(fields.pop("transport")).lower())
    elif fields.get("command"):
        kind = "stdio"
    elif not as_given and written.get("url") != "httpUrl" and _is_sse(server, fields.get("url")):
        kind = "sse"
    else:
        kind = "http"
    if kind not in _TRANSPORTS:
        message = msg(
            'the MCP server "{server}" uses {transport}, and dsh has only stdio and streamable HTTP',
            server=server.name,
            transport=kind.upper(),
        )
        hint = msg(
            'give its streamable HTTP address with "type": "http", or run it through a bridge such as mcp-remote'
        )
        raise unusable(server, message, hint, written.get("transport", "url"))
    needed = _KEYS[_TRANSPORTS[kind]][0]
    if not fields.get(needed):
        meant = [key for key in ("command", "url") if close_matches(key, fields)]
        message = msg('the MCP server "{server}" has no "command" and no "url"', server=server.name)
        if "transport" in written:
            message = msg('the MCP server "{server}" has no "{key}"', server=server.name, key=needed)
        raise unusable(server, message, question(meant) or msg("add it"))
    return _TRANSPORTS[kind]


def _is_sse(server: ClientServer, url: Value) -> bool:
    """Most clients try both transports on an address without a type, so its last part has to tell."""
    if not isinstance(url, str):
        return False
    path = url.partition("?")[0].rstrip("/")
    return path.endswith("/sse") or (server.client.defaults_to_sse and not path.endswith("/mcp"))


def _split_command(fields: Mapping, written: dict[str, str], *, as_given: bool) -> None:
    """Move the arguments out of a command that is a list, or a whole command line as Cursor allows."""
    words = fields.get("command")
    if isinstance(words, str) and not as_given:
        words = split_command_line(words)
    if isinstance(words, list) and words and isinstance(fields.get("args", []), list):
        fields["command"], fields["args"] = words[0], words[1:] + fields.get("args", [])
        written.setdefault("args", "command")


def _texts(server: ClientServer, key: str, value: Value, at: str, *, as_given: bool) -> Value:
    """Return the text, the list of texts or the named texts that dsh takes under `key`."""

    def text(item: Value, *path: str | int) -> Value:
        if as_given and is_js(item):
            return item
        where = dotted((at, *path))
        if not isinstance(item, str | int | float):
            message = msg('the MCP server "{server}" has no text in {key}', server=server.name, key=where)
            raise unusable(server, message, msg("write the value in quotes"), at, *path)
        result = str(item) if type(item) is int else str(as_text(item))
        if re.search("[\0\ud800-\udfff]", result):
            message = msg(
                '{key} of the MCP server "{server}" holds a character that no program can be given',
                key=where,
                server=server.name,
            )
            raise unusable(server, message, msg("remove the NUL, or the half of a surrogate pair"), at, *path)
        if key == "headers" and re.search(r"[^\t\x20-\x7e\x80-\xff]", result):
            message = msg(
                '{key} of the MCP server "{server}" holds a character that a header cannot carry',
                key=where,
                server=server.name,
            )
            raise unusable(server, message, msg("keep to one line of Latin letters, digits and punctuation"), at, *path)
        return result

    if key == "args":
        if not isinstance(value, list):
            message = msg('the MCP server "{server}" has "args" that are no list', server=server.name)
            raise unusable(server, message, msg("write each argument in quotes, between [ and ]"), at)
        return [text(item, index) for index, item in enumerate(value)]
    if key in ("env", "headers"):
        is_named = isinstance(value, dict) and all(re.fullmatch("[^=\0\ud800-\udfff]+", name) for name in value)
        if not is_named or (JS_KEY in value and not as_given):
            message = msg('the MCP server "{server}" has no names and values in "{key}"', server=server.name, key=at)
            raise unusable(server, message, msg('write it as {{"NAME": "value"}}'), at)
        return {name: text(item, name) for name, item in value.items()}
    result = text(value)
    if key == "url" and isinstance(result, str):
        _check_address(server, result, at)
    return result


def _check_address(server: ClientServer, url: str, at: str) -> None:
    if not (re.match(r"(?i)https?://\S", url) or re.match(server.client.placeholders, url)):
        message = msg(
            'the MCP server "{server}" has an address that does not start with http:// or https://', server=server.name
        )
        raise unusable(server, message, msg("give it whole"), at)
    if re.match(r"\w+://[^/?#]*@", url):
        message = msg('the MCP server "{server}" has a login in its address, which dsh cannot send', server=server.name)
        raise unusable(server, message, msg("give the login in an Authorization header"), at)


def _take_timeout(server: ClientServer, fields: Mapping, config: Mapping) -> None:
    for key, unit in (("timeout", server.client.timeout_unit), ("tool_timeout_sec", 1000)):
        if unit and re.fullmatch(r"\d{1,9}(?:\.\d+)?", as_text(fields.get(key))):
            milliseconds = round(float(fields[key]) * unit)
            if 0 < milliseconds < 2**31:
                config["toolCallTimeoutMs"] = milliseconds
                del fields[key]


def _take_variables(fields: Mapping, translated: Translated) -> None:
    """Take the fields that name variables: `envFile` of VS Code and Cursor, and those of Codex."""
    if translated.config["transport"] == LOCAL:
        if isinstance(fields.get("envFile"), str):
            translated.env_file = fields.pop("envFile")
        for _, entry in children(fields.pop("env_vars", None)):
            translated.forwarded.append(as_text(entry.get("name") if isinstance(entry, dict) else entry))
        return
    for header, variable in children(fields.pop("env_http_headers", None)):
        translated.header_variables[str(header)] = ("", as_text(variable))
    if "bearer_token_env_var" in fields:
        translated.header_variables["Authorization"] = ("Bearer ", as_text(fields.pop("bearer_token_env_var")))


def _restricts(key: str, value: Value) -> bool:
    if key in _ALLOW_LISTS:
        return isinstance(value, list) and value != ["*"]
    return key in _RESTRICTIONS and bool(value)


def _number_or_text(text: str) -> Value:
    if not isinstance(text, Number):
        return text
    return number(float(text))
