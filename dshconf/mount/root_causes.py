"""Follow a missing service up the chain of providers, to the line that took it away."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from dshconf.base import rules
from dshconf.base.findings import Related
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, either, listing, msg
from dshconf.composition.rows import Row
from dshconf.mount.copied_packages import blame_copy
from dshconf.mount.lost_rows import Lost, lost_rows
from dshconf.mount.resolve_services import lack
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, Stop, realm_of, stop_at
from dshconf.plugins.entry_points import package_of
from dshconf.runtime.plugin_facts import Need, Provision
from dshconf.syntax.values import Mapping, as_text, dotted


@frozen
class Chain:
    """A chain of causes: `links` lead from the row that was asked about to `root`, which is what to change."""

    links: tuple[Stop, ...]
    root: Stop

    @property
    def related(self) -> list[Related]:
        return [Related(link.location, link.message) for link in reversed(self.links)]


class Tracer:
    """A finder of root causes. It gives one and the same root for all rows that suffer from it."""

    def __init__(self, mount: Mount) -> None:
        self.mount = mount
        self._known: dict[object, Chain] = {}

    @cached_property
    def lost(self) -> list[Lost]:
        return lost_rows(self.mount)

    @cached_property
    def _renamable(self) -> list[tuple[Mounted, str]]:
        """Rows whose config names what they provide, each with that key."""
        keys = ((m, next((p.named_by for p in m.provides if p.named_by), None)) for m in self.mount.rows.values())
        return [(mounted, key) for mounted, key in keys if key]

    def chain(self, row: Row, stop: Stop, seen: tuple[object, ...] = ()) -> Chain:
        if stop.service is None or stop.rule is rules.UNDECIDED:
            return Chain((), stop)
        key = stop.service, realm_of(row, stop.service)
        if key in seen or len(seen) > 100:
            message = msg("{need}, which in turn waits for it", need=stop.message)
            return Chain((), replace(stop, message=message, hint=msg("break the circle")))
        above = self._known.get(key) or self._without(row, stop.service, (*seen, key))
        if above is None:
            return Chain((), self._unprovided(row, stop))
        self._known[key] = above
        # If the runtime's own bundles leave a service off, the line to change is the one that asks for it.
        if self.mount.inputs.is_shipped(above.root.location) and not self.mount.inputs.is_shipped(stop.location):
            related = (*reversed(above.related), Related(above.root.location, above.root.message))
            return Chain((), replace(stop, hint=either([above.root.hint, stop.hint]), related=related))
        return Chain((stop, *above.links), above.root)

    def _without(self, row: Row, service: str, seen: tuple[object, ...]) -> Chain | None:
        mount, inputs = self.mount, self.mount.inputs
        offers = mount.providers.get(service, [])
        realm = realm_of(row, service)
        in_reach = [(mounted, provision) for mounted, provision in offers if mounted.row.preset in (None, row.preset)]
        near = [(mounted, provision) for mounted, provision in in_reach if realm_of(mounted.row, service) == realm]
        chains = [chain for mounted, provision in near if (chain := self._silent(mounted, provision, seen))]
        chains += self._renamed(service)
        chains += [
            Chain((), lost.stop())
            for lost in self.lost
            if lost.holder.defines_preset in (None, row.preset) and self._offers(lost.data, service)
        ]
        for mounted, _ in in_reach:
            if mounted.state == "on" and realm_of(mounted.row, service) != realm:
                chains.append(Chain((), self._walled_off(row, mounted, service)))
        return min(
            chains,
            key=lambda chain: (inputs.is_shipped(chain.root.location), chain.root.rule is rules.CONDITION),
            default=None,
        )

    def _silent(self, mounted: Mounted, provision: Provision, seen: tuple[object, ...]) -> Chain | None:
        """Why a row that could provide a service does not."""
        row, name = mounted.row, provision.service
        if mounted.stop:
            return self.chain(row, mounted.stop, seen)
        if key := provision.off_by:
            message = msg('config.{key} of {row} switches "{service}" off', key=key, row=named(row), service=name)
            command = self.mount.inputs.command("set", row, f"config.{key}", "true")
            hint = msg("change it with {command}", command=command)
            return Chain((), stop_at(row, "switched-off", message, hint, "config", key))
        missing = next((service for service in provision.needs if not self.mount.has(row, service)), None)
        if missing:
            return self.chain(row, lack(row, Need(missing, "fails")), seen)
        if mounted.package.kind == "copy":
            failure = msg('it lacks the service "{service}"', service=name)
            if stop := blame_copy(self.mount, row, package_of(row.name or ""), failure):
                return Chain((), stop)
        return None

    def _offers(self, data: Mapping, service: str) -> bool:
        plugin = self.mount.inputs.package(as_text(data.get("name"))).plugin
        return any(provision.service == service for provision in plugin.provides(data.get("config")))

    def _renamed(self, service: str) -> Iterator[Chain]:
        """Rows that provided the service before a patch gave them another config."""
        for mounted, key in self._renamable:
            row = mounted.row
            versions = self.mount.inputs.row_history.key_history(row, "config")[:-1]
            if all(p.service != service for p in mounted.provides) and any(
                self._offers({**row.data, "config": v}, service) for v, _ in versions
            ):
                message = msg(
                    'config.{key} of {row} no longer gives it the name "{name}"', key=key, row=named(row), name=service
                )
                hint = msg("restore the name, or change it where it is used too")
                yield Chain((), stop_at(row, "switched-off", message, hint, "config", key))

    def _walled_off(self, row: Row, provider: Mounted, service: str) -> Stop:
        walls = (member for side in (row, provider.row) for member in (side, *side.ancestors()))
        wall = next(
            member
            for member in walls
            if realm_of(member, service) != (member.parent and realm_of(member.parent, service))
        )
        message = msg(
            '{row} provides "{service}" in another realm: {group} isolates it',
            row=named(provider.row),
            service=service,
            group=named(wall),
        )
        hint = msg("put both rows on the same side of that group, or take {name} out of its `isolate`", name=service)
        related = [Related(provider.row.origin, msg("the provider"))]
        return stop_at(wall, "other-realm", message, hint, "isolate", service, related=related)

    def _unprovided(self, row: Row, stop: Stop) -> Stop:
        inputs, service = self.mount.inputs, stop.service or ""
        plugins = inputs.catalog.packages_with_service(service)
        bundles = [bundle for plugin in plugins for bundle in inputs.catalog.bundles_with(plugin)]
        if bundles:
            command = inputs.add_bundle(bundles[0])
            hint = msg("the shipped bundle {bundle} has it: {command}", bundle=bundles[0], command=command)
        elif plugins:
            hint = msg("insert a row of {plugins}, or use a profile that has one", plugins=listing(plugins, "or", 3))
        else:
            hint = msg("no plugin of dsh provides it; check its spelling, or install the plugin that does")
        message = msg("{need}, which no row provides", need=stop.message)
        withdrawal = self._withdrawal(row, stop)
        steps = [hint, withdrawal] if stop.key == ("inject",) else [withdrawal or stop.hint, hint]
        return replace(stop, message=message, hint=either(steps))

    def _withdrawal(self, row: Row, stop: Stop) -> Message:
        """Say how to take back the key with which the user made a row ask for a service."""
        inputs = self.mount.inputs
        if not row.id or inputs.is_shipped(stop.location) or inputs.third_party_at(stop.location):
            return EMPTY
        if stop.key[:1] == ("config",):
            command = inputs.command("unset", row, dotted(stop.key), place=stop.location)
            return msg("remove {key} with {command}", key=dotted(stop.key), command=command)
        if stop.key != ("inject",) or not inputs.is_shipped(row.origin):
            return EMPTY
        if inputs.catalog.packages_with_service(stop.service or ""):
            return EMPTY
        # The list replaces the shipped one, so that comes back too.
        lists = [row.data["inject"], inputs.row_history.key_history(row, "inject")[0].value]
        names = [as_text(name) for each in lists if isinstance(each, list | dict) for name in each]
        kept = ", ".join(dict.fromkeys(name for name in names if name != stop.service))
        command = inputs.command("set", row, "inject", f"[{kept}]", place=stop.location)
        return msg("take it out of `inject` with {command}", command=command)
