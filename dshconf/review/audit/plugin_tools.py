"""The tools that plugins and MCP servers add. No sandbox binds them, and those of a host row reach every preset."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.base.messages import EMPTY, Message, joined, listing, msg, plural
from dshconf.base.patterns import lazy_pattern
from dshconf.composition.rows import Row
from dshconf.mount.row_names import named
from dshconf.mount.state import Mounted
from dshconf.review.audit.deployment import Deployment
from dshconf.review.audit.model import Fact, Risk, Topic

_TELLING_WORDS: dict[Topic, re.Pattern[str]] = {
    "shell": lazy_pattern(r"(?:^|_)(?:bash|shell|exec|execute|terminal|command|spawn)(?:_|$)"),
    "files": lazy_pattern(r"(?:^|_)(?:write|edit|move|delete|remove|create|save)_(?:\w+_)?(?:files?|dir|directory)$"),
}


def has_outside_tools(mounted: Mounted) -> bool:
    """Tell whether a row's tools are not dsh's own."""
    return mounted.is_foreign or bool(mounted.tool_prefix)


def plugin_tools(deployment: Deployment) -> Iterator[Fact | Risk]:
    known: dict[Row, set[str]] = {}
    for found in deployment.surfaces.values():
        for name, row in (*found.tools, *found.withheld):
            if row and has_outside_tools(deployment.mount.rows[row]):
                known.setdefault(row, set()).add(name)
    open_ended = {m.row for m in deployment.enabled if has_outside_tools(m) and deployment.unlisted_tools(m)}
    rows = [row for row in deployment.mount.rows if row in known or row in open_ended]
    has_presets = None not in deployment.surfaces
    host_scope = msg("every preset") if has_presets else EMPTY
    for preset in dict.fromkeys(row.preset for row in rows):
        members = [row for row in rows if row.preset == preset]
        names = sorted({name for row in members for name in known.get(row, ())})
        scope = preset or host_scope
        has_more = not open_ended.isdisjoint(members)
        text = plural(
            "{tools}, from {count} row, outside the sandbox",
            "{tools}, from {count} rows, outside the sandbox",
            len(members),
            tools=_amount(len(names), has_more),
        )
        yield Fact("tools", joined([scope, text], ": "), True)
        for topic, words in _TELLING_WORDS.items():
            if telling := [name for name in names if words.search(name)]:
                text = msg("by their names also {tools}", tools=listing(telling, limit=5))
                yield Fact(topic, joined([scope, text], ": "), True)
            elif has_more:
                yield Fact(topic, joined([scope, msg("perhaps more, among the other tools")], ": "))
    for row in (row for row in rows if has_presets and not row.preset):
        title = msg("the tools of {row} reach every preset", row=named(row))
        tools = listing(sorted(known.get(row, ())), limit=4) or msg("only a boot lists them")
        message = msg("{risk}, since it is a host row: {tools}", risk=title, tools=tools)
        hint = msg("to keep them from a preset, move the row into the presets that need it")
        yield Risk("host-tools", title, row.origin, hint, row, message, package=deployment.mount.owner(row))


def _amount(known: int, has_more: bool) -> Message:
    tools = plural("{count} tool", "{count} tools", known)
    if not has_more:
        return tools
    if known:
        return msg("{tools} and those that only a boot lists", tools=tools)
    return msg("tools that only a boot lists")
