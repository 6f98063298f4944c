"""The third-party packages of a profile."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from dshconf.base.messages import joined, msg, plural, say
from dshconf.base.remedies import CHECK_LIVE, LIVE, Command
from dshconf.explain.plugins import PluginState, PluginStatus
from dshconf.operations.plugins import PluginList
from dshconf.report.findings import finding_text, state_count
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Label, Line, Span, joint, paragraphs, shorten, table, titled

STATES: dict[PluginState, Label] = {
    "running": Label(msg("running"), "green"),
    "failed": Label(msg("failed"), "red"),
    "unknown": Label(msg("unknown"), "yellow"),
    "off": Label(msg("off"), "dim"),
}
_MOST_NAMES, _WIDEST, _LONGEST_REASON = 3, 32, 200


def plugins_text(found: PluginList, show: Presenter) -> list[Line]:
    blocked = finding_text(found.blocked, show) if found.blocked else []
    plugins = [plugin for plugin in found.plugins if not plugin.is_ours]
    ours: list[Line] = [
        [Span(say("It also has dshconf's own bundle, {name}.", name=plugin.name), "dim")]
        for plugin in found.plugins
        if plugin.is_ours
    ]
    if not plugins:
        none = Span(say("{profile} has no third-party plugins.", profile=found.profile), "bold")
        return paragraphs([[none], *ours], blocked)
    counts = Counter(plugin.state for plugin in plugins)
    counted = [state_count(counts[state], label.message) for state, label in STATES.items() if counts[state]]
    title = plural(
        "{profile} has {count} third-party plugin: {states}.",
        "{profile} has {count} third-party plugins: {states}.",
        len(plugins),
        profile=found.profile,
        states=joined(counted),
    )
    reasons = reasons_table([plugin for plugin in plugins if plugin.state != "unknown"], show)
    steps = []
    if counts["failed"]:
        steps.append(
            msg("`{command}` shows the lines at fault", command=CHECK_LIVE if found.live else Command("check"))
        )
    if counts["unknown"] and not (found.live or found.blocked):
        steps.append(msg("`{command}` boots the unknown ones", command=Command("plugins", options=(LIVE,))))
    closing: list[Line] = [[Span(titled(say("next"), show.hint(step)), "dim")] for step in steps]
    return paragraphs([[Span(title.render(), "bold")], *ours], plugin_table(plugins, show), reasons, closing, blocked)


def reasons_table(plugins: Iterable[PluginStatus], show: Presenter) -> list[Line]:
    cells: list[Line] = [
        [_name(plugin, show), shorten(show.text(plugin.reason), _LONGEST_REASON)] for plugin in plugins if plugin.reason
    ]
    return table(cells)


def plugin_table(plugins: Iterable[PluginStatus], show: Presenter) -> list[Line]:
    """Return a header, and a line for each plugin."""
    titles = say("plugin"), say("version"), say("state"), say("tools"), say("rows")
    return table([[Span(title, "dim") for title in titles], *(_cells(plugin, show) for plugin in plugins)])


def _cells(plugin: PluginStatus, show: Presenter) -> Line:
    state = STATES[plugin.state].span()
    if plugin.state == "running" and plugin.reason:
        state = Span(say("running in part"), "yellow")
    tools = _few(plugin.tools, show)
    if not plugin.all_tools_known:
        tools = f"{tools}, ?" if tools else "?"
    rows = [say("adds {rows}", rows=_few(plugin.adds, show))] if plugin.adds else []
    if plugin.patches:
        rows.append(say("patches {rows}", rows=_few(plugin.patches, show)))
    version = show.text(plugin.version or "-")
    return [_name(plugin, show), version, state, tools or "-", Span(joint("; ").join(rows) or "-", "dim")]


def _name(plugin: PluginStatus, show: Presenter) -> Span:
    return Span(show.text(show.path(plugin.name) if plugin.is_local else plugin.name), "bold")


def _few(names: Iterable[str], show: Presenter) -> str:
    """List as many names as fit a column, and at least one."""
    every = [show.text(name) for name in names]
    limit = next((n for n in range(_MOST_NAMES, 1, -1) if len(", ".join(every[:n])) <= _WIDEST), 1)
    return ", ".join(every[:limit]) + (f" +{len(every) - limit}" if len(every) > limit else "")
