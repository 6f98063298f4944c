"""Find the third-party plugins that may put a name into one of dsh's registries, which only a boot shows."""

from __future__ import annotations

from dshconf.base.findings import Related
from dshconf.base.messages import EMPTY, Message, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted
from dshconf.runtime.roles import EXTENSION_POINTS
from dshconf.syntax.values import leaves


class Registrants(NamedTuple):
    """The rows whose source uses a registry."""

    likely: list[Mounted]  # they may run, and may spell the name
    unlikely: list[Mounted]  # they may run, and would have to compute it
    stopped: list[Mounted]  # they spell the name, and do not run

    @property
    def proviso(self) -> Message:
        rows = listing((named(mounted.row) for mounted in self.unlikely), "or", 3)
        return msg("the plugin of {rows} makes up for it, which only a boot can tell", rows=rows) if rows else EMPTY

    @property
    def related(self) -> list[Related]:
        found = []
        for mounted in self.stopped[:2]:
            if stop := mounted.stop:
                row = named(mounted.row)
                message = msg("{row} may be meant to register it, but {cause}", row=row, cause=stop.message)
                found.append(Related(stop.location, message))
        return found


def registrants(mount: Mount, kind: str, name: str | None = None) -> Registrants:
    """Sort the plugins that may register this name, or without one any, as a `kind` such as "search provider"."""
    found, service = Registrants([], [], []), EXTENSION_POINTS[kind][0]
    for mounted in mount.rows.values():
        package = mounted.package
        if package.kind == "group" or (package.kind == "shipped" and package.listed_words is not None):
            continue
        # Code that was not read can use a service only if the plugin gets hold of it.
        may_reach = package.hides_needs or any(need.service == service for need in mounted.needs)
        if kind not in package.extends and not (package.listed_words is None and may_reach):
            continue
        is_spelt = name in (package.words or ()) or any(name in (*path, leaf) for path, leaf in leaves(mounted.config))
        if mounted.may_run:
            (found.likely if is_spelt or name is None or package.words is None else found.unlikely).append(mounted)
        elif is_spelt:
            found.stopped.append(mounted)
    return found
