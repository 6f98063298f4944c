"""Find the defaults that a copy may have been made from: in the old runtime, or among those of the tested versions."""

from __future__ import annotations

from functools import cached_property

from dshconf.base.errors import refusal
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.editing.copies import as_config
from dshconf.editing.migration.ancestry import is_ruled_out, shared_marks, without_rows
from dshconf.editing.rebase import Outline, distance, outline
from dshconf.inspection import Inspection
from dshconf.runtime.catalog import Catalog
from dshconf.runtime.older_versions import Former
from dshconf.runtime.shipped_data import shipped_rows
from dshconf.syntax.values import ABSENT, Mapping, Value

_GENERAL_PRESET = "standard"
NO_PARENT = "none"  # the parent of a preset that is no copy


class OldPreset(NamedTuple):
    version: str
    name: str
    rows: Outline
    catalog: Catalog
    is_copied: bool  # else the user's preset only shares some rows with it


def config_outlines(inspection: Inspection) -> dict[str, Mapping]:
    """Outline the configs of a profile's rows, by the layer that sets each, and then by id."""
    found: dict[str, Mapping] = {}
    for row in inspection.composed_rows:
        if row.id and not row.preset:
            layer = found.setdefault(row.origin_of("config").layer or "", {})
            layer[row.id] = outline(as_config(row.data.get("config")))
    return found


def preset_outlines(inspection: Inspection) -> Mapping:
    """Outline the rows of each preset folder that the runtime ships."""
    layers = {folder.id: folder.layer for folder in inspection.preset_folders if not folder.layer.is_users}
    return {name: outline(layer.sources[0].document.value[0]["insert"]) for name, layer in layers.items()}


@frozen(eq=False)
class OldDefaults:
    current: Inspection
    old: Inspection | None = None  # the same profile on the runtime that the user names
    version: str | None = None  # the tested version that the user names instead

    @cached_property
    def former(self) -> Former:
        return Former(self.current.stack.runtime)

    @cached_property
    def _versions(self) -> list[str]:
        """The tested versions that the user may come from, the newest first."""
        return [self.version] if self.version else self.former.versions

    @cached_property
    def catalogs(self) -> list[Catalog]:
        return [*([self.old.catalog] if self.old else []), *self.former.catalogs.values()]

    @cached_property
    def configs(self) -> Mapping:
        """Today's default config of each row. A plugin's bundle counts only where its old part is known too."""
        return {
            row.label: as_config(row.data.get("config")) for row in self._lower(self.current).rows if not row.preset
        }

    def _lower(self, inspection: Inspection) -> Inspection:
        if self.old:
            return inspection.with_layers(layer for layer in inspection.stack.layers if layer.bundle)
        return inspection.with_layers(layer for layer in inspection.stack.layers if layer.is_shipped)

    @cached_property
    def _outlines(self) -> dict[str, Mapping]:
        """For each old version, the newest first: the outline of each row's config in this profile."""
        if self.old:
            layers = config_outlines(self._lower(self.old)).values()
            return {self.old.stack.runtime.version: {key: each for rows in layers for key, each in rows.items()}}
        bundles = [layer.name for layer in self.current.stack.layers if layer.is_shipped]
        found = {}
        for version in self._versions:
            known = self.former.defaults[version]["bundles"]
            found[version] = {key: each for name in bundles for key, each in known.get(name, {}).items()}
        return found

    @cached_property
    def plugins(self) -> dict[str, set[str]]:
        """The plugins that each id had in an older version."""
        versions = shipped_rows()
        found: dict[str, set[str]] = {}
        pairs = [(key, row.plugin) for version in self.former.versions for key, row in versions[version].items()]
        pairs += [(row.label, row.name or "") for row in self._lower(self.old).composed_rows] if self.old else []
        for key, plugin in pairs:
            found.setdefault(key, set()).add(plugin)
        return found

    def of_config(self, row_id: str, mine: Value, theirs: Value) -> dict[str, Outline]:
        """Return, by version, each outline that a restated config may have been made from.

        An outline is ABSENT where the config is at least as close to today's default.
        """
        known = {version: rows[row_id] for version, rows in self._outlines.items() if row_id in rows}
        if self.old or self.version:
            return known
        own, found = outline(mine), {}
        rivals = [shared_marks(mine, base) for base in known.values()]
        for (version, base), marks in zip(known.items(), rivals, strict=True):
            if is_ruled_out(marks, rivals):
                continue
            if distance(base, own) < distance(outline(theirs), own):
                found[version] = base
            else:
                found[version] = ABSENT
        return found

    @cached_property
    def _presets(self) -> list[OldPreset]:
        """The preset folders that the old versions shipped, the newest first."""
        if self.old and (shipped := preset_outlines(self.old)):
            version = self.old.stack.runtime.version
            return [OldPreset(version, name, rows, self.old.catalog, True) for name, rows in shipped.items()]
        return [
            OldPreset(version, name, rows, catalog, True)
            for version, catalog in self.former.catalogs.items()
            if version in self._versions
            for name, rows in self.former.defaults[version]["presets"].items()
        ]

    def of_preset(self, rows: Value, parent: str | None) -> list[OldPreset]:
        """Return each shipped preset that these rows may have been copied from, the newest first.

        `parent` is the name that the user gives it. Rows that are no copy get the general preset of each version.
        """
        own = outline(rows)
        if not isinstance(own, list):
            return []
        if parent is None:
            found = [preset for preset in self._presets if self._may_be_copy(dict(own), preset)]
        else:
            found = [preset for preset in self._presets if preset.name == parent]
            if not found and parent != NO_PARENT:
                names = listing([*dict.fromkeys(preset.name for preset in self._presets), NO_PARENT], "or")
                message = msg('the older dsh has no preset "{preset}"', preset=parent)
                raise refusal("bad-option", message, msg("name {presets}", presets=names))
        if not found:
            found = [preset._replace(is_copied=False) for preset in self._presets if preset.name == _GENERAL_PRESET]
        if unchanged := [preset for preset in found if preset.rows == own]:
            return unchanged
        # A row that only a special preset has can also be added to the general one, so it proves nothing.
        rivals = [without_rows(shared_marks(rows, preset.rows), self._special_rows(preset)) for preset in found]
        return [preset for preset, marks in zip(found, rivals, strict=True) if not is_ruled_out(marks, rivals)]

    def _may_be_copy(self, own: Mapping, preset: OldPreset) -> bool:
        """A copy has most of a preset's rows, and one of those that set it apart from the general preset."""
        special = self._special_rows(preset)
        if special and not special & own.keys():
            return False
        return 2 * len(dict(preset.rows).keys() & own.keys()) > len(preset.rows)

    def _special_rows(self, preset: OldPreset) -> set[str]:
        """Name the rows that a preset has, and the general preset of its version lacks."""
        for general in self._presets:
            if (general.version, general.name) == (preset.version, _GENERAL_PRESET):
                return set(dict(preset.rows)) - set(dict(general.rows))
        return set()
