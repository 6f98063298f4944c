"""Name the cause of a session or a turn that failed in a dsh that had started."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.base.messages import Message, joined, msg
from dshconf.mount import web_keys
from dshconf.mount.error_words import BAD_REFERENCE, NOT_INJECTED, ROUTE_KEYS
from dshconf.mount.provider_configs import ADD_KEY
from dshconf.rescue.logs.starts import LoggedStart, quote
from dshconf.rescue.logs.steps import examine, or_mend
from dshconf.runtime.roles import DEFAULT_KEY, RENAMED_PRESETS

_FAILURE = re.compile(
    r'dsh: (?P<code>[A-Z][A-Z_]+): |failed to create session "[^"]*": |(?=preset "[^"]+" not found|format v\d+ message)'
    r"|(?=DeepSeek search has no API key|[Nn]o API key for|no adapter registered|unknown prompt variable)"
)
_NO_PRESET = re.compile(r'preset "([^"]+)" not found(?: \(available: ([^)]*)\))?')
_NO_ADAPTER = re.compile(r'no adapter registered for provider "([^"]+)"')
_NO_KEY = re.compile(r"No API key for provider: ([\w.-]+)")
_BAD_SKILL = re.compile(r'skill provider "([^"]+)" returned')
_DEVELOPER_ROLE = re.compile(r"(?i)\brole\b.{0,80}\bdeveloper\b|\bdeveloper\b.{0,80}\brole\b")
_BY_SERVER = {
    "AUTH": msg("check the key, and that it belongs to this server"),
    "QUOTA": msg("check the balance of the account"),
    "RATE_LIMIT": msg("wait, and try again"),
    "SERVER": msg("wait, and try again"),
    "TRANSPORT": msg("check the server's address, the network and any proxy"),
    "TIMEOUT": msg("check the server's address, the network and any proxy"),
    "CONTEXT_WINDOW_EXCEEDED": msg("start a new session, or correct the model's `contextWindow`"),
    "INVALID_REQUEST": msg("check the model's name, and the provider's `api` and `compat`"),
}

Cause = tuple[str, Message, Message]  # a rule, what is wrong, and the next step


def turn_faults(start: LoggedStart) -> Iterator[Finding]:
    for at, found in start.matches(_FAILURE):
        code, error = found["code"] or "", found.string[found.end() :]
        cause = _in_settings(start, code, error) or _at_server(code, error) or _by_plugin(start, code, error)
        yield start.finding(at, *cause)


def _in_settings(start: LoggedStart, code: str, error: str) -> Cause | None:
    if found := _NO_PRESET.search(error):
        message = msg('the preset "{name}" does not exist, so no session can start with it', name=quote(found[1]))
        step = msg("choose another default preset")
        if new_name := RENAMED_PRESETS.get(found[1]):
            step = msg('it is now called "{name}"; write that in settings.yaml', name=new_name)
        elif found[2]:
            step = msg("make one of these the default preset: {names}", names=quote(found[2]))
        return rules.UNKNOWN_PRESET.id, message, or_mend(start, step)
    if "search has no API key" in error:
        message = msg("web_search goes to DeepSeek whichever model you use, and {name} is not set", name=DEFAULT_KEY)
        return web_keys.RULE, message, msg("set that key, or choose another search provider")
    if found := _NO_ADAPTER.search(error):
        message = msg('the chosen model is of provider "{name}", which this profile lacks', name=quote(found[1]))
        hint = msg(
            "choose another default model, or add the plugin with that provider to this profile; "
            "the choice may come from settings.yaml, which all profiles share"
        )
        return rules.BAD_MODEL_ROUTE.id, message, hint
    if found := _NO_KEY.search(error):
        return rules.BAD_MODEL_ROUTE.id, msg('provider "{name}" has no API key', name=quote(found[1])), ADD_KEY
    if "CREDENTIAL" in code or "no API key" in error:
        message = msg("the model's provider has no usable API key: {error}", error=quote(error))
        return rules.BAD_MODEL_ROUTE.id, message, msg("enter the key on the Models page, or set its variable")
    if code in ROUTE_KEYS or code == "INVALID_CONFIG":
        hint = msg("correct the provider's config")
        if code in ROUTE_KEYS:
            hint = msg("choose another {key}", key=ROUTE_KEYS[code])
        return rules.BAD_MODEL_ROUTE.id, msg("the chosen model cannot be used: {error}", error=quote(error)), hint
    if BAD_REFERENCE.search(error):
        message = msg("a persona or a plugin adds prompt text that dsh cannot fill in: {error}", error=quote(error))
        hint = joined([msg("take the double braces out, or name a variable that is registered"), examine(start)], "; ")
        return rules.BAD_PROMPT_VARIABLE.id, message, hint
    return None


def _at_server(code: str, error: str) -> Cause | None:
    if _DEVELOPER_ROLE.search(error):
        message = msg("the server refuses the role `developer`, which dsh uses for a model with reasoning efforts")
        return "developer-role", message, msg("add `compat: {{supportsDeveloperRole: false}}` to that provider")
    if code in _BY_SERVER:
        message = msg("the request to the model failed with {code}: {error}", code=code, error=quote(error))
        return "request-failed", message, _BY_SERVER[code]
    return None


def _by_plugin(start: LoggedStart, code: str, error: str) -> Cause:
    rule, said = rules.TURN_FAILS.id, quote(error)
    if "source kind" in error:
        message = msg("a plugin that the log does not name adds a message with a source kind that this dsh refuses")
    elif found := NOT_INJECTED.search(error):
        message = msg('a plugin that the log does not name reads "{name}" without inject', name=found[1])
    elif code == "REQUEST_EXTENSION":
        rule = "missing-version"
        message = msg("a request cannot be prepared, probably since a plugin's package.json has no name or version")
    elif found := _BAD_SKILL.search(error):
        message = msg("a plugin gives dsh a skill that it refuses: {error}", error=said)
    else:
        message = msg("a turn fails, probably in a plugin that the log does not name: {error}", error=said)
    return rule, message, examine(start)
