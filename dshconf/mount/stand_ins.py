"""Tell whether a plugin whose services cannot be read from its source may stand in for one of dsh's own."""

from __future__ import annotations

from collections.abc import Sequence

from dshconf.mount.state import Mounted, Realm, realm_of
from dshconf.syntax.values import leaves


def without_stand_in(rows: Sequence[Mounted], services: set[tuple[str, Realm]]) -> set[tuple[str, Realm]]:
    """Return those of `services` that a row of dsh's would provide, and that no plugin shows a sign of taking over."""
    opaque = [mounted for mounted in rows if mounted.may_run and mounted.package.hides_services]
    own, taken_over = set(), set()
    for provider in rows:
        if provider.is_foreign:
            continue
        for provision in provider.provides:
            key = provision.service, realm_of(provider.row, provision.service)
            if key not in services:
                continue
            own.add(key)
            if any(_may_stand_in(plugin, provider, provision.service) for plugin in opaque):
                taken_over.add(key)
    return own - taken_over


def _may_stand_in(plugin: Mounted, provider: Mounted, service: str) -> bool:
    package = plugin.package
    if not package.may_provide(service) or any(need.service == service for need in plugin.needs):
        return False
    if package.possible_services is not None:  # its source names the service as one that it may provide
        return True
    if provider.state != "off":  # two providers would clash, so whoever brings another switches dsh's off
        return False
    if package.words is None or service in package.words:
        return True
    if any(service == value or service in path for path, value in leaves(plugin.config)):
        return True
    # The class that it would extend lies in the provider's package, or in one whose name starts alike.
    if any((provider.row.name or "").startswith(name) for name in package.imports):
        return True
    is_same_layer = provider.stop is not None and provider.stop.location.layer == plugin.row.origin.layer
    return is_same_layer and package.kind == "installed"
