"""What the web page of one profile loads: dsh's own browser halves, and those of third parties."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from dshconf.base.findings import Finding, Location, Related
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, joined, msg, plural, quoted
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row
from dshconf.mount.plugin_advice import plugin_advice
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted
from dshconf.plugins.browser_half import BrowserHalf, Extras, find_extras
from dshconf.plugins.web_page import WebPage, web_page

UPDATE = msg("install a version of the package that is made for this dsh")
PAGE_FAILS = msg('the page shows only "Failed to load plugins"')


def is_loaded(mounted: Mounted) -> bool:
    """Tell whether the loader surely has a row. Its half is then served, even if it waits for a service."""
    lacks_service = bool(mounted.stop and mounted.stop.service)
    return not mounted.row.preset and (mounted.state == "on" or lacks_service)


class PagePlugin(NamedTuple):
    mount: Mount
    mounted: Mounted
    extras: Extras

    def finding(self, rule: str, message: Message, effect: Message, step: Message, file: object, line: int) -> Finding:
        row, inputs, name = self.mounted.row, self.mount.inputs, self.extras.name
        hint = plugin_advice(self.mount, row, step)
        place = Location(name if inputs.is_third_party(name) else None, str(file), line)
        related = (Related(row.origin, msg("{row} mounts it", row=named(row))),)
        text = joined([message, effect], "; ")
        return Finding(rule, "error", text, hint, place, related, row=row.label, package=name, cause=message)


@frozen(eq=False)
class LoadedPage:
    """What the page of this profile may have. Every doubt counts for the plugin."""

    mount: Mount

    @cached_property
    def plugins(self) -> list[PagePlugin]:
        """List the rows of packages that dsh does not ship, unless they are off."""
        found = []
        for mounted in self.mount.rows.values():
            name, folder = mounted.row.name, mounted.package.directory
            if (
                mounted.state != "off"
                and folder
                and name
                and (extras := find_extras(self.mount.inputs.stack, name, folder))
            ):
                found.append(PagePlugin(self.mount, mounted, extras))
        return found

    @cached_property
    def loaded(self) -> list[PagePlugin]:
        return list({each.mounted.row.name: each for each in self.plugins if is_loaded(each.mounted)}.values())

    @cached_property
    def halves(self) -> list[BrowserHalf]:
        """List those of third parties."""
        return [plugin.extras.half for plugin in self.plugins if plugin.extras.half]

    @cached_property
    def shipped(self) -> WebPage | None:
        return web_page(self.mount.inputs.stack.runtime)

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

    def waits(self, title: Message, services: list[str]) -> tuple[Message, Message]:
        """Say that a half waits for services that the page lacks, and give the next step."""
        first = services[0]
        source = next((self.absent[name] for name in self.offering(first) if name in self.absent), None)
        names = [first] if source else services
        need = plural(
            "{half} waits for the browser service {names}",
            "{half} waits for the browser services {names}",
            len(names),
            half=title,
            names=quoted(names),
        )
        if source:
            return self.unserved(need, source)
        version = self.mount.inputs.stack.runtime.version
        fault = msg("{need}, which nothing provides in the page of dsh {version}", need=need, version=version)
        if first in ("required", "optional"):
            return fault, msg("update the package to one whose `inject` is a list of names")
        return fault, UPDATE

    def offering(self, service: str) -> list[str]:
        """List the shipped halves that provide a service."""
        return self._offers.get(service, [])

    @cached_property
    def _offers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, services in self.shipped.halves.items() if self.shipped else ():
            for service in dict.fromkeys(services):
                found[service].append(name)
        return found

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

    def lacks_service(self, name: str, asker: BrowserHalf | None = None) -> bool:
        """A half that waits for a service never gets to provide it."""
        offers = (half.may_provide(name) and name not in dict(half.facts.get("inject", ())) for half in self.halves)
        return not (self.has_service(name) or any(offers) or (asker and asker.may_mend(name)))
