"""Find the default that a copy was made from: in the old runtime, or else among the outlines of the tested versions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dshconf.analysis.rebase import Outline, distance, outline
from dshconf.composition.layers import Layer
from dshconf.editing.copies import as_config
from dshconf.inspection import Inspection
from dshconf.installation.data import shipped_rows
from dshconf.installation.runtime.catalog import Catalog
from dshconf.installation.runtime.former import Former
from dshconf.syntax.values import ABSENT, Mapping, Value

_GENERAL_PRESET = "standard"


class OldPreset(NamedTuple):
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


@dataclass(frozen=True, eq=False)
class OldDefaults:
    current: Inspection
    old: Inspection | None = None  # the same profile on the runtime that the user names

    @cached_property
    def former(self) -> Former:
        return Former(self.current.stack.runtime)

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
        def counts(layer: Layer) -> bool:
            return bool(layer.bundle) if self.old else layer.is_shipped

        return inspection.with_layers(filter(counts, inspection.stack.layers))

    @cached_property
    def _outlines(self) -> list[Mapping]:
        """For each old version, the newest first: the outline of each row's config in this profile."""
        if self.old:
            return [
                {key: each for rows in config_outlines(self._lower(self.old)).values() for key, each in rows.items()}
            ]
        bundles = [layer.name for layer in self.current.stack.layers if layer.is_shipped]
        shipped = (self.former.defaults[version]["bundles"] for version in self.former.versions)
        return [{key: each for name in bundles for key, each in known.get(name, {}).items()} for known in shipped]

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

    def of_config(self, row_id: str, mine: Value, theirs: Value) -> Outline:
        """Return the outline that a restated config was made from, or ABSENT if that is today's default.

        Among the old versions only the keys decide, since a value of one of them may well be the user's own choice.
        """
        own, known = outline(mine), [rows[row_id] for rows in self._outlines if row_id in rows]
        base = min(known, key=lambda each: distance(each, own, by_value=False), default=ABSENT)
        return base if self.old or base is ABSENT or distance(base, own) < distance(outline(theirs), own) else ABSENT

    def of_preset(self, rows: Value) -> OldPreset | None:
        """Return the shipped preset folder that these rows are most like."""
        versions = [(self.old.catalog, preset_outlines(self.old))] if self.old else []
        if not any(presets for _, presets in versions):
            versions = [(catalog, self.former.defaults[v]["presets"]) for v, catalog in self.former.catalogs.items()]
        known = [
            OldPreset(name, each, catalog, True) for catalog, presets in versions for name, each in presets.items()
        ]
        if not isinstance(own := outline(rows), list):
            return None
        copied = [preset for preset in known if 2 * len(dict(preset.rows).keys() & dict(own)) > len(preset.rows)]
        if copied:
            return min(copied, key=lambda preset: distance(preset.rows, own))
        return next((preset._replace(is_copied=False) for preset in known if preset.name == _GENERAL_PRESET), None)
