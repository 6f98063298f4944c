"""The tools that plugins and MCP servers add. No sandbox binds them, and those of a host row reach every preset."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.analysis.audit.deployment import Deployment
from dshconf.analysis.audit.model import Fact, Risk, Topic
from dshconf.analysis.mounting.model import Mounted, named
from dshconf.composition.rows import Row
from dshconf.findings import counted
from dshconf.messages import listing

_TELLING_WORDS: dict[Topic, re.Pattern[str]] = {
    "shell": re.compile(r"(?:^|_)(?:bash|shell|exec|execute|terminal|command|spawn)(?:_|$)"),
    "files": re.compile(r"(?:^|_)(?:write|edit|move|delete|remove|create|save)_(?:\w+_)?(?:files?|dir|directory)$"),
}


def is_foreign(mounted: Mounted) -> bool:
    """Tell whether a row's tools are not dsh's own."""
    return mounted.package.kind not in ("shipped", "group") or bool(mounted.package.plugin.tool_prefix(mounted.config))


def plugin_tools(deployment: Deployment) -> Iterator[Fact | Risk]:
    known: dict[Row, set[str]] = {}
    open_ended: set[Row] = set()
    for found in deployment.surfaces.values():
        for name, row in (*found.tools, *found.withheld):
            if row and is_foreign(deployment.mount.rows[row]):
                known.setdefault(row, set()).add(name)
    for mounted in filter(is_foreign, deployment.enabled):
        if deployment.unlisted_tools(mounted):
            open_ended.add(mounted.row)
    rows = [row for row in deployment.mount.rows if row in known or row in open_ended]
    has_presets = None not in deployment.surfaces
    for preset in dict.fromkeys(row.preset for row in rows):
        members = [row for row in rows if row.preset == preset]
        names = sorted({name for row in members for name in known.get(row, ())})
        scope = f"{preset}: " if preset else "every preset: " if has_presets else ""
        amount = _amount(len(names), bool(open_ended & set(members)))
        yield Fact("tools", f"{scope}{amount}, from {counted(len(members), 'row')}, outside the sandbox", True)
        for topic, words in _TELLING_WORDS.items():
            if telling := [name for name in names if words.search(name)]:
                yield Fact(topic, f"{scope}by their names also {listing(telling, limit=5)}", True)
            elif open_ended & set(members):
                yield Fact(topic, f"{scope}perhaps more, among the other tools")
    for row in (row for row in rows if has_presets and not row.preset):
        title = f"the tools of {named(row)} reach every preset"
        detail = f", since it is a host row: {listing(sorted(known.get(row, ())), limit=4) or 'only a boot lists them'}"
        hint = "to keep them from a preset, move the row into the presets that need it"
        yield Risk("host-tools", title, row.origin, hint, row, detail, package=deployment.mount.owner(row))


def _amount(known: int, has_more: bool) -> str:
    if not has_more:
        return counted(known, "tool")
    return f"{counted(known, 'tool')} and those that only a boot lists" if known else "tools that only a boot lists"
