"""The third-party packages of a profile."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from dshconf.analysis.mounting.model import row_label
from dshconf.analysis.plugins import PluginState, PluginStatus
from dshconf.composition.rows import Row
from dshconf.findings import counted
from dshconf.hints import Command, Option, phrase
from dshconf.operations.plugins import PluginList
from dshconf.report.findings import finding_json, finding_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, shorten, table
from dshconf.syntax.values import Mapping

_STYLES: dict[PluginState, Style] = {"running": "green", "failed": "red", "unknown": "yellow", "off": "dim"}
_MOST_NAMES, _WIDEST, _LONGEST_REASON = 3, 32, 200


def plugins_json(found: PluginList, show: Presenter) -> Mapping:
    return {
        "live": found.live,
        "plugins": [
            {
                "name": show.text(plugin.name),
                "version": plugin.version and show.text(plugin.version),
                "local": plugin.is_local,
                "state": plugin.state,
                "reason": show.text(plugin.reason) or None,
                "source": plugin.source,
                "tools": [show.text(name) for name in plugin.tools],
                "all_tools_known": plugin.all_tools_known,
                "rows": _labels((*plugin.adds, *plugin.patches), show),
                "adds": _labels(plugin.adds, show),
                "patches": _labels(plugin.patches, show),
            }
            for plugin in found.plugins
        ],
        "blocked": found.blocked and finding_json(found.blocked, show),
    }


def plugins_text(found: PluginList, show: Presenter) -> list[Line]:
    blocked: list[Line] = [[], *finding_text(found.blocked, show)] if found.blocked else []
    if not found.plugins:
        return [[Span(f"{found.profile} has no third-party plugins.", "bold")], *blocked]
    counts = Counter(plugin.state for plugin in found.plugins)
    states = ", ".join(f"{counts[state]} {state}" for state in _STYLES if counts[state])
    lines: list[Line] = [
        [Span(f"{found.profile} has {counted(len(found.plugins), 'third-party plugin')}: {states}.", "bold")],
        [],
        *plugin_table(found.plugins, show),
    ]
    if stopped := [plugin for plugin in found.plugins if plugin.reason and plugin.state != "unknown"]:
        reasons = (shorten(show.text(plugin.reason), _LONGEST_REASON) for plugin in stopped)
        lines += [[], *table([[_name(p, show), reason] for p, reason in zip(stopped, reasons, strict=True)])]
    steps = [phrase(Command("check", options=(Option("live"),) * found.live), " shows the lines at fault")]
    steps *= bool(counts["failed"])
    if counts["unknown"] and not (found.live or found.blocked):
        steps.append(phrase(Command("plugins", options=(Option("live"),)), " boots the unknown ones"))
    if steps:
        lines += [[], *([Span(f"next: {show.hint(step)}", "dim")] for step in steps)]
    return [*lines, *blocked]


def plugin_table(plugins: Iterable[PluginStatus], show: Presenter) -> list[Line]:
    """Return a header, and a line for each plugin."""
    header: Line = [Span(title, "dim") for title in ("plugin", "version", "state", "tools", "rows")]
    return table([header, *(_cells(plugin, show) for plugin in plugins)])


def _cells(plugin: PluginStatus, show: Presenter) -> Line:
    in_part = plugin.state == "running" and bool(plugin.reason)
    style = "yellow" if in_part else _STYLES[plugin.state]
    tools = _few(show.text(name) for name in plugin.tools)
    if not plugin.all_tools_known:
        tools = f"{tools}, ?" if tools else "?"
    rows = (("adds", plugin.adds), ("patches", plugin.patches))
    return [
        _name(plugin, show),
        show.text(plugin.version or "-"),
        Span(plugin.state + " in part" * in_part, style),
        tools or "-",
        Span("; ".join(f"{verb} {_few(_labels(each, show))}" for verb, each in rows if each) or "-", "dim"),
    ]


def _name(plugin: PluginStatus, show: Presenter) -> Span:
    return Span(show.text(show.path(plugin.name) if plugin.is_local else plugin.name), "bold")


def _few(names: Iterable[str]) -> str:
    """List as many names as fit a column, and at least one."""
    every = list(names)
    limit = next((n for n in range(_MOST_NAMES, 1, -1) if len(", ".join(every[:n])) <= _WIDEST), 1)
    return ", ".join(every[:limit]) + (f" +{len(every) - limit}" if len(every) > limit else "")


def _labels(rows: Iterable[Row], show: Presenter) -> list[str]:
    return list(dict.fromkeys(show.text(row_label(row)) for row in rows))
