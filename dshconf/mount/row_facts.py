"""Work out what a row needs, provides and registers, where its config may hold keys that only a boot can decide."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.composition.rows import Row
from dshconf.mount.state import ANY, Mounted
from dshconf.plugins.packages import Package
from dshconf.runtime.plugin_facts import Need, Plugin
from dshconf.syntax.values import Value, as_text, is_js


def with_facts(row: Row, package: Package, config: Value) -> Mounted:
    """Return the row as mounted, with its needs, services and tools.

    The catalog would take an undecided key for its default, so such a key is set to ANY, which meets no condition and
    shows in a name.
    """
    # A row may also use the services of the plugins above it, such as that of its preset.
    if package.given_tools and (row.preset or any("tools" in own_inject(up) for up in (row, *row.ancestors()))):
        package = package.given_tools
    plugin = package.plugin
    undecided = tuple(plugin.undecided(config))
    known = ({} if is_js(config) else config) | dict.fromkeys(undecided, ANY) if undecided else config
    needs, provides, tools = plugin.abilities(known)
    if undecided or "inject" in row.data:
        injected = (Need(service, "waits") for service in own_inject(row))
        needs = (*needs, *_possible_needs(plugin, undecided), *injected)
    return Mounted(row, "on", None, package, config, needs, provides, tools, undecided)


def own_inject(row: Row) -> list[str]:
    inject = row.data.get("inject")
    return [as_text(name) for name in inject] if isinstance(inject, list | dict) else []


def _possible_needs(plugin: Plugin, undecided: tuple[str, ...]) -> Iterator[Need]:
    for key in undecided:
        for fact in plugin.record.get("needs", ()):
            if key in fact.get("when", ()):
                yield Need(fact["name"], fact["effect"], key)


def decided_by_boot(mounted: Mounted, registered: list[str]) -> Mounted:
    """Return the facts of a row that was seen in a boot, less what rested on its undecided keys."""

    def known(services: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(service for service in services if ANY not in service)

    if not mounted.undecided:
        return mounted
    tools = (
        replace(tool, needs=known(tool.needs), off_by=None if tool.name in registered else tool.off_by)
        for tool in mounted.tools
        if tool.named_by not in mounted.undecided
    )
    return replace(
        mounted,
        needs=mounted.certain_needs,
        provides=tuple(replace(provision, needs=known(provision.needs)) for provision in mounted.provides),
        tools=tuple(tools),
        undecided=(),
    )
