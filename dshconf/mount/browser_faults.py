"""Find the faults of third-party browser halves and typert manifests, of which a boot shows little or nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from dshconf.base.findings import Finding, Location, Related
from dshconf.base.messages import EMPTY, Message, joined, msg, plural, quoted
from dshconf.composition.rows import Row
from dshconf.mount.plugin_advice import plugin_advice
from dshconf.mount.state import Mount, Mounted, named, unless
from dshconf.plugins.browser_half import BrowserHalf, Extras
from dshconf.plugins.web_page import WebPage
from dshconf.runtime.roles import CLIENT_MODULES, TYPERT_LOADER

_UPDATE = msg("install a version of the package that is made for this dsh")


def browser_faults(
    mount: Mount, find_extras: Callable[[str, str], Extras | None], read_page: Callable[[], WebPage | None]
) -> list[Finding]:
    """List the faults that are certain. `find_extras` takes a row's `name` and its package's folder."""
    host = {m.row.name: m for m in mount.scopes[None] if m.state != "off"}
    if not (CLIENT_MODULES in host or TYPERT_LOADER in host):
        return []
    plugins = [
        _Plugin(mount, mounted, extras)
        for mounted in mount.rows.values()
        if mounted.state != "off" and mounted.package.directory and mounted.row.name
        if (extras := find_extras(mounted.row.name, mounted.package.directory))
    ]
    loaded = list({plugin.mounted.row.name: plugin for plugin in plugins if plugin.is_loaded}.values())
    found: list[Finding] = []
    if modules := host.get(CLIENT_MODULES):
        page = _LoadedPage(mount, read_page, [plugin.extras.half for plugin in plugins if plugin.extras.half])
        by_package: dict[str, list[_Plugin]] = defaultdict(list)
        for plugin in loaded:
            by_package[plugin.extras.name].append(plugin)
        for plugin, *twins in by_package.values():
            if half := plugin.extras.half:
                if refused := _refused(plugin, half, twins, modules):
                    found.append(refused)
                elif half.is_for_web:
                    found += _in_page(plugin, half, page)
    if loader := host.get(TYPERT_LOADER):
        found += filter(None, (_typert(plugin, loader) for plugin in loaded))
    return found


class _Plugin(NamedTuple):
    mount: Mount
    mounted: Mounted
    extras: Extras

    @property
    def is_loaded(self) -> bool:
        """Tell whether the loader surely has it. That is enough for dsh, even if the row waits for a service."""
        mounted = self.mounted
        lacks_service = bool(mounted.stop and mounted.stop.service)
        return not mounted.row.preset and (mounted.state == "on" or lacks_service)

    def finding(self, rule: str, message: Message, effect: Message, step: Message, file: object, line: int) -> Finding:
        row, inputs, name = self.mounted.row, self.mount.inputs, self.extras.name
        hint = plugin_advice(self.mount, row, step)
        place = Location(name if inputs.is_third_party(name) else None, str(file), line)
        related = (Related(row.origin, msg("{row} mounts it", row=named(row))),)
        text = joined([message, effect], "; ")
        return Finding(rule, "error", text, hint, place, related, row=row.label, package=name, cause=message)


def _refused(plugin: _Plugin, half: BrowserHalf, twins: list[_Plugin], modules: Mounted) -> Finding | None:
    """The `modules` row throws on a fault of a plugin that was imported before it, and passes over a later one."""
    key, fault = next(half.manifest_faults(), ((), EMPTY))
    step = msg("update, rebuild or reinstall the package")
    if not fault and twins and half.is_for_web:
        fault = msg(
            '"{name}" has one browser half, but the rows {rows} mount it under different names',
            name=half.name,
            rows=quoted(each.mounted.row.label for each in (plugin, *twins)),
        )
        key, step = ("dsh", "client"), msg("give the rows packages of their own")
    if not fault:
        return None
    is_spared = bool(modules.seen_in) and modules.state == "on"
    effect = msg("{row} fails on it, and dsh will not start", row=named(modules.row))
    if is_spared:
        effect = msg("the page lacks that half, and dsh exits whenever the plugin loads sooner than in the trial boot")
    elif not modules.seen_in:
        effect = unless(effect, msg("the plugin is slow to load: then the page only lacks that half"))
    file = half.folder / "package.json"
    line = plugin.mount.inputs.stack.texts.json_line(file, *key)
    finding = plugin.finding("unserved-browser-half", fault, effect, step, file, line)
    return replace(
        finding, severity="warning" if is_spared else "error", subject=modules.row.label, is_fatal=not is_spared
    )


def _typert(plugin: _Plugin, loader: Mounted) -> Finding | None:
    if not (fault := plugin.extras.typert_fault()):
        return None
    is_fatal = plugin.mount.is_required(loader.row) and not (loader.seen_in and loader.state == "on")
    effect = msg(
        "its remote methods are not registered, and {row} fails unless the plugin is slow to load",
        row=named(loader.row),
    )
    if is_fatal:
        effect = msg("{effect}, so dsh will not start", effect=effect)
    finding = plugin.finding("refused-typert-manifest", fault.message, effect, _UPDATE, fault.file, fault.line)
    return replace(finding, severity="error" if is_fatal else "warning", subject=loader.row.label, is_fatal=is_fatal)


@dataclass(frozen=True, eq=False)
class _LoadedPage:
    """What the page of this profile may have. Every doubt counts for the plugin."""

    mount: Mount
    read: Callable[[], WebPage | None]
    halves: list[BrowserHalf]  # of third parties

    @cached_property
    def shipped(self) -> WebPage | None:
        return self.read()

    @cached_property
    def absent(self) -> dict[str, Row | str]:
        """Map each shipped half that is not served to its row, which is off, or to its bundle, which is not listed.

        One that no bundle has a row for may still be served, since some plugins mount others.
        """
        inputs, rows = self.mount.inputs, defaultdict(list)
        for mounted in self.mount.rows.values():
            rows[mounted.row.name].append(mounted)
        found: dict[str, Row | str] = {}
        for name in self.shipped.halves if self.shipped else ():
            if rows[name] and all(mounted.state == "off" for mounted in rows[name]):
                found[name] = rows[name][-1].row
            elif not rows[name] and (bundles := inputs.catalog.bundles_with(name)):
                found[name] = bundles[0]
        return found

    def unserved(self, need: Message, source: Row | str) -> tuple[Message, Message]:
        """Say that what a half needs comes from one that is `absent`, and give the next step."""
        if isinstance(source, Row):
            fault = msg("{need}, which comes from {row}, and that is off", need=need, row=named(source))
            command = self.mount.inputs.command("enable", source, place=source.origin_of("disabled"))
        else:
            fault = msg("{need}, which comes with the bundle {name}, and that is not listed", need=need, name=source)
            command = self.mount.inputs.add_bundle(source)
        return fault, msg("run {command}", command=command)

    @cached_property
    def services(self) -> set[str]:
        halves = self.shipped.halves if self.shipped else {}
        served = (services for name, services in halves.items() if name not in self.absent)
        return set(self.shipped.services if self.shipped else ()).union(*served)

    def has_module(self, name: str) -> bool:
        """Tell whether the page has a module by itself, or as the half of a package."""
        if not self.shipped or name in self.shipped.modules:
            return True
        name = name.removesuffix("/client")
        return (name in self.shipped.halves and name not in self.absent) or any(h.name == name for h in self.halves)

    def lacks_module(self, name: str, asker: BrowserHalf) -> bool:
        shims = (half.may_register(name.removesuffix("/client")) for half in self.halves)
        return not (self.has_module(name) or any(shims) or asker.may_mend(name))

    def may_register_for(self, half: BrowserHalf) -> bool:
        others = (other.may_register(half.name) for other in self.halves if other.name != half.name)
        return any(others) or bool(half.loader_patches)

    def has_service(self, name: str) -> bool:
        return not self.shipped or name in self.services

    def lacks_service(self, name: str, asker: BrowserHalf) -> bool:
        """A half that waits for a service never gets to provide it."""
        offers = (half.may_provide(name) and name not in dict(half.facts.get("inject", ())) for half in self.halves)
        return not (self.has_service(name) or any(offers) or asker.may_mend(name))


def _in_page(plugin: _Plugin, half: BrowserHalf, page: _LoadedPage) -> Iterator[Finding]:
    """Yield the first fault that the page meets. Only a script whose outline gives cause is parsed."""
    if not (outline := half.outline):
        return
    is_plain = not outline.is_odd and outline.ids == [half.name]
    if is_plain and all(map(page.has_module, outline.requires)) and all(map(page.has_service, outline.inject)):
        return
    facts, version = half.facts, plugin.mount.inputs.stack.runtime.version
    title = msg('the browser half of "{package}"', package=half.name)

    def finding(rule: str, fault: Message, line: int, step: Message) -> Finding:
        half.keep_text()
        return plugin.finding(rule, fault, msg('the page shows only "Failed to load plugins"'), step, half.script, line)

    if line := facts.get("module_syntax"):
        fault = msg(
            "{half} is an ES module, where the page needs a script that calls __ModuleLoader__.load", half=title
        )
        yield finding("unregistered-browser-half", fault, line, msg("rebuild or update the package"))
    elif "ids" in facts and not page.may_register_for(half):
        fault = msg("{half} never calls __ModuleLoader__.load", half=title)
        if ids := dict(facts["ids"]):
            fault = msg("{half} registers as {ids}, not under its name", half=title, ids=quoted(ids))
        step = msg('update the package to one that registers the id "{id}"', id=half.name)
        yield finding("unregistered-browser-half", fault, min(ids.values(), default=1), step)
    elif modules := {name: line for name, line in facts.get("requires", ()) if page.lacks_module(name, half)}:
        first = next(iter(modules))
        source = page.absent.get(first.removesuffix("/client"))
        need = msg("{half} requires {modules}", half=title, modules=quoted([first] if source else modules))
        fault, step = msg("{need}, which the page of dsh {version} lacks", need=need, version=version), _UPDATE
        if source:
            fault, step = page.unserved(need, source)
        yield replace(finding("missing-browser-module", fault, modules[first], step), subject=first)
    elif line := facts.get("no_plugin"):
        fault = msg("{half} has a factory that returns no plugin with an `apply` function", half=title)
        yield finding("unregistered-browser-half", fault, line, msg("update the package to one whose factory does"))
    elif services := {name: line for name, line in facts.get("inject", ()) if page.lacks_service(name, half)}:
        first = next(iter(services))
        owners = (name for name in page.absent if page.shipped and first in page.shipped.halves[name])
        source = page.absent.get(next(owners, ""))
        names = [first] if source else list(services)
        need = plural(
            "{half} waits for the browser service {names}",
            "{half} waits for the browser services {names}",
            len(names),
            half=title,
            names=quoted(names),
        )
        if source:
            fault, step = page.unserved(need, source)
        else:
            fault = msg("{need}, which nothing provides in the page of dsh {version}", need=need, version=version)
            step = _UPDATE
        if first in ("required", "optional"):
            step = msg("update the package to one whose `inject` is a list of names")
        yield replace(finding("missing-browser-service", fault, services[first], step), subject=first)
