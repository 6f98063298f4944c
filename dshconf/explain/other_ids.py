"""Find the rows that a patch means when it goes by a package's own id, and the profile has given them another."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from dshconf.composition.patches import inserted_rows
from dshconf.composition.rows import Row
from dshconf.home.stack import Stack
from dshconf.mount.state import MountInputs
from dshconf.plugins.entry_points import package_of
from dshconf.plugins.installed_packages import peek_bundle
from dshconf.syntax.values import Mapping, as_text


class OtherIds:
    """`rows` are those that a patch can reach."""

    def __init__(self, rows: Sequence[Row], inputs: MountInputs) -> None:
        self.rows, self.inputs = [row for row in rows if row.id and row.name], inputs

    @cached_property
    def _plugins(self) -> dict[str, str]:
        """Map the ids in the patches of packages that are mounted, and not listed as bundles, to their plugins."""
        stack = self.inputs.stack
        listed = {layer.name for layer in stack.layers}
        installed = (row.name or "" for row in self.rows if self.inputs.package(row.name or "").kind == "installed")
        found: dict[str, str] = {}
        for package in dict.fromkeys(map(package_of, installed)):
            if package and package not in listed:
                found.update(_own_ids(stack, package))
        return found

    def meant_by(self, patch: Mapping) -> list[Row]:
        """List the rows of the plugin that a patch with an unknown id is for, if it is plainly no new row."""
        plugin = self._plugins.get(as_text(patch.get("id")))
        if plugin is None and patch.keys() == {"id", "name", "disabled"} and patch["disabled"] is True:
            plugin = patch["name"]  # nobody adds a row only to switch it off
        if plugin is None or patch.get("name", plugin) != plugin:
            return []
        return [row for row in self.rows if row.name == plugin]


def _own_ids(stack: Stack, package: str) -> dict[str, str]:
    rows = (row for patch in peek_bundle(stack, package).patches for row in inserted_rows(patch))
    return {as_text(row.get("id")): as_text(row.get("name")) for row in rows if isinstance(row, dict) and "id" in row}
