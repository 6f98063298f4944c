"""The words for a name that a row takes in one of dsh's registries, and for two rows that want the same one."""

from __future__ import annotations

from dshconf.base.messages import Message, msg

KINDS = {
    "tool": msg("tool"),
    "command": msg("command"),
    "skill": msg("skill"),
    "store": msg("store"),
    "name": msg("name"),
    "web route": msg("web route"),
    "terminal backend": msg("terminal backend"),
    "model provider": msg("model provider"),
    "search provider": msg("search provider"),
    "fetch provider": msg("fetch provider"),
    "skill provider": msg("skill provider"),
    "subagent provider": msg("subagent provider"),
    "inspect provider": msg("inspect provider"),
    "prompt section": msg("prompt section"),
    "prompt context": msg("prompt context"),
    "prompt variable": msg("prompt variable"),
}


def both_take(first: Message, second: Message, kind: str, name: str) -> Message:
    if kind == "service":
        return msg('{first} and {second} both provide the service "{name}"', first=first, second=second, name=name)
    if kind == "preset":
        return msg('{first} and {second} both define the preset "{name}"', first=first, second=second, name=name)
    noun = KINDS.get(kind, kind)
    return msg(
        '{first} and {second} both register the {kind} "{name}"', first=first, second=second, kind=noun, name=name
    )


def clash_rule(kind: str) -> str:
    return f"duplicate-{kind}" if kind in ("service", "tool", "preset") else "duplicate-name"
