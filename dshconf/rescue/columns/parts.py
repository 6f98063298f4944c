"""Which pieces of a profile belong to which plugin, so that it can be tried with only some of them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

from dshconf.base.findings import Finding, Location
from dshconf.composition.layers import SCOPE
from dshconf.explain.plugins import plugin_rows
from dshconf.inspection import Inspection
from dshconf.plugins.core_copies import core_copy
from dshconf.rescue.partial.pieces import Piece, Pieces, split
from dshconf.syntax.values import value_at


class PluginParts:
    def __init__(self, whole: Inspection) -> None:
        self.whole = whole
        # A copy that only plugins bring is a part of those.
        rows = plugin_rows(whole.mount, whole.installed)
        self.rows = {name: own for name, own in rows.items() if name not in self._copies}

    @cached_property
    def _pieces(self) -> Pieces:
        return split(self.whole.stack)

    @cached_property
    def _owned(self) -> dict[str, set[Piece]]:
        """Map each plugin to its bundle, and to the pieces that insert its rows."""
        bundles = {piece.layer.name: piece for piece in self._pieces.all if piece.kind == "bundle"}
        found = {}
        for name, rows in self.rows.items():
            places = [
                mounted.row.origin for mounted in rows if not self.whole.mount.inputs.is_shipped(mounted.row.origin)
            ]
            found[name] = self._pieces.at(places) | ({bundles[name]} if name in bundles else set())
        return found

    @cached_property
    def _common(self) -> set[Piece]:
        return set(self._pieces.all).difference(*self._owned.values())

    @cached_property
    def users(self) -> set[Piece]:
        """The user's patches, less those that insert a plugin."""
        return {piece for piece in self._common if piece.layer.is_users}

    @cached_property
    def users_for_dsh(self) -> set[Piece]:
        """Of those, the ones that do not set up a plugin's row."""
        ids = [mounted.row.id for rows in self.rows.values() for mounted in rows if mounted.row.id]
        return {piece for piece in self.users if value_at(piece.value, "id") not in ids}

    @cached_property
    def _copies(self) -> dict[str, set[str]]:
        """Map each second copy of one of dsh's packages to the plugins that bring it, if only plugins do."""
        stack, found = self.whole.stack, {}
        for package in self.whole.installed:
            if package.name.startswith(f"{SCOPE}dsh") and stack.runtime.own_package(package.name):
                bringers = {bringer.name for bringer in core_copy(stack, package.name).bringers}
                if bringers and package.name not in bringers:
                    found[package.name] = bringers
        return found

    def bringers_among(self, names: Collection[str]) -> set[str]:
        return {name for bringers in self._copies.values() for name in bringers if name in names}

    def only(self, names: Collection[str], dropped: Collection[Piece]) -> Inspection:
        """Derive the profile as if only these plugins were installed, and without some of the user's patches."""
        whole, stack = self.whole, self.whole.stack
        modules = stack.profile.directory / "node_modules"
        moved = tuple(modules / copy for copy, bringers in self._copies.items() if bringers.isdisjoint(names))
        if not (moved or dropped or stack.fatal) and set(self.rows) <= set(names):
            return whole
        chosen = self._common.difference(dropped).union(*(self._owned[name] for name in names))
        reduced = whole.with_layers(self._pieces.layers_with(chosen))
        if not moved:
            return replace(reduced, known_packages=whole.packages)
        pending = stack.selection.pending
        selection = replace(stack.selection, pending=replace(pending, moved=(*pending.moved, *moved)))
        return replace(reduced, stack=replace(reduced.stack, selection=selection))

    def users_in(self, fault: Finding) -> set[Piece]:
        """Return the user's patches that a fault points at."""
        return self._pieces.at(_places(fault)) & self.users

    def plugins_in(self, fault: Finding) -> set[str]:
        """Return the plugins that a fault names or points at."""
        pieces = self._pieces.at(_places(fault))
        named = {fault.package, *self._copies.get(fault.package or "", ())}
        return {name for name, owned in self._owned.items() if name in named or owned & pieces}

    def companions(self, name: str) -> set[str]:
        """Return the plugins that cannot be parted from this one, such as a package that its bundle mounts."""
        return {name, *(other for other, owned in self._owned.items() if owned & self._owned[name])}


def _places(fault: Finding) -> Iterable[Location | None]:
    return (fault.location, *(related.location for related in fault.related))
