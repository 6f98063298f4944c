"""What is on show: one loaded profile, less the layers that are switched off, with every answer made on first use."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import cached_property

from dshconf.analysis.blame import RowHistory
from dshconf.analysis.diff import Change, diff
from dshconf.analysis.explain import RowKey, row_key
from dshconf.analysis.mounting.blockers import preset_blockers
from dshconf.analysis.mounting.boot_report import Boot
from dshconf.analysis.mounting.model import Mount
from dshconf.analysis.tools import Surface, choose_preset, surfaces
from dshconf.check.run import check
from dshconf.composition.layers import Layer
from dshconf.composition.rows import Row, own_data
from dshconf.errors import DshconfError
from dshconf.findings import Finding, Location
from dshconf.inspection import Inspection
from dshconf.installation.home.stack import Selection, load_stack
from dshconf.installation.runtime.roles import PREFIX
from dshconf.options import Options
from dshconf.report.presenter import Presenter
from dshconf.report.wording import Wording
from dshconf.syntax.values import dotted, is_js, leaves
from dshconf.syntax.writer import to_flow


def load(selection: Selection) -> Inspection:
    """A layer that cannot even be composed is marked as broken and emptied, so that the rest can be shown."""
    inspection = Inspection(load_stack(selection))
    while True:
        try:
            inspection.composition  # noqa: B018
        except DshconfError as error:
            place = error.findings[0].location
            broken = [
                layer for layer in inspection.stack.layers if place and layer.name == place.layer and layer.sources
            ]
            if not broken:
                raise
            emptied = {layer: replace(layer, status="broken", sources=(), problems=error.findings) for layer in broken}
            inspection = inspection.with_layers(emptied.get(layer, layer) for layer in inspection.stack.layers)
        else:
            return inspection


@dataclass(frozen=True, eq=False)
class View:
    loaded: Inspection
    off: frozenset[str] = frozenset()  # names of layers
    show_secrets: bool = False
    boot: Boot | None = None
    options: Options = Options()  # noqa: RUF009

    @property
    def selection(self) -> Selection:
        return self.loaded.stack.selection

    @cached_property
    def inspection(self) -> Inspection:
        if not self.off:
            return self.loaded
        return self.loaded.with_layers(layer for layer in self.loaded.stack.layers if layer.name not in self.off)

    @cached_property
    def actual(self) -> View:
        """Without the what-if."""
        return replace(self, off=frozenset(), boot=None) if self.off else self

    @cached_property
    def show(self) -> Presenter:
        show = Presenter(
            Wording(self.options._replace(platform=self.selection.platform)), show_secrets=self.show_secrets
        )
        show.register(self.loaded)
        return show

    @cached_property
    def mount(self) -> Mount:
        if self.boot is None:
            return self.inspection.mount
        from dshconf.analysis.mounting.observed import with_boot

        return with_boot(self.inspection.mount, self.boot)

    @property
    def row_history(self) -> RowHistory:
        return self.mount.inputs.row_history

    @cached_property
    def surfaces(self) -> dict[str | None, Surface]:
        return surfaces(self.mount)

    @property
    def default_preset(self) -> str | None:
        preset = choose_preset(self.mount, None)
        return preset if preset in self.surfaces else next(iter(self.surfaces))

    @cached_property
    def findings(self) -> list[tuple[str, Finding]]:
        """Each with the command that reports it."""
        inspection = self.inspection
        checked = check(inspection, self.mount)
        audited = inspection.audit(mount=self.mount).findings
        return [*(("check", finding) for finding in checked), *(("audit", finding) for finding in audited)]

    @cached_property
    def changes(self) -> list[Change]:
        """What the what-if changes, or else what the user's layers do."""
        if self.off:
            return diff(self.loaded.rows, self.inspection.rows)
        stock = self.loaded.with_layers(layer for layer in self.loaded.stack.layers if not layer.is_users)
        return diff(stock.rows, self.loaded.rows)

    @cached_property
    def marks(self) -> dict[Row, str]:
        """For each row that the what-if affects, in its values or only in its state: added, removed or changed."""
        if not self.off:
            return {}
        states = {row_key(row): mounted.state for row, mounted in self.actual.mount.rows.items()}
        marks = {row: "changed" for row, m in self.mount.rows.items() if states.get(row_key(row), m.state) != m.state}
        return marks | {c.row: "changed" if c.path or c.kind == "moved" else c.kind for c in self.changes}

    def key_in_files(self, row: Row) -> RowKey:
        """A what-if that takes a row away renumbers the later ones of its id, so the line that wrote it decides."""
        written = (each for each in self.loaded.rows if each.id == row.id and each.origin == row.origin)
        keys = [row_key(each) for each in written]
        return keys[0] if keys and row_key(row) not in keys else row_key(row)

    def last_touch(self, row: Row) -> Location:
        return self.row_history.last_change(row) or row.origin

    @cached_property
    def _layers(self) -> dict[str | None, Layer]:
        return {layer.name: layer for layer in self.loaded.stack.layers}

    def is_users(self, row: Row) -> bool:
        """Whether the user's layers touch it, or the what-if does."""
        places = (row.origin, *(event.origin for event in row.composition.replacements.get(id(row.data), ())))
        return row in self.marks or any(
            place.layer in self._layers and self._layers[place.layer].is_users for place in places
        )

    def layer_label(self, name: str | None) -> str:
        """Short enough for a column."""
        layer = self._layers.get(name)
        if layer and layer.kind in ("profile", "home", "telemetry"):
            return layer.kind
        text = name or ""
        return os.path.basename(text) if os.path.isabs(text) else text.removeprefix(PREFIX)

    def state(self, row: Row) -> str:
        mounted = self.mount.rows.get(row)
        if mounted is None:
            return "off"
        preset = row.defines_preset if mounted.state == "on" else None
        if mounted.is_broken or (preset and any(preset_blockers(self.mount, preset))):
            return "broken"
        if mounted.state == "unknown":
            return "unknown"
        return f"{mounted.state} if" if is_js(row.data.get("disabled")) else mounted.state

    @cached_property
    def haystacks(self) -> dict[Row, str]:
        """What a search looks through. It is the masked text, so that a search cannot find a secret out."""
        return {
            row: "\n".join(
                f"{dotted(path)}: {value if isinstance(value, str) else to_flow(value)}"
                for path, value in leaves(self.show.value(own_data(row)))
            ).lower()
            for row in self.mount.rows
        }

    def row_at(self, finding: Finding) -> Row | None:
        """The row that a finding is about: the one that was written nearest above its line."""
        for place in filter(None, (finding.location, *(related.location for related in finding.related))):
            starts = [
                (start.line or 0, f'"{row.label}"' in finding.message, row)
                for row in self.mount.rows
                for start in (
                    row.origin,
                    *(e.patch.location for e in row.composition.replacements.get(id(row.data), ())),
                )
                if start.file == place.file and place.line and (start.line or 0) <= place.line
            ]
            nearest = max(starts, key=lambda start: start[:2], default=None)
            if (
                nearest
                and (nearest[1] or not self.inspection.stack.fatal)
                and not self._is_in_skipped_patch(place, nearest[0])
            ):
                return nearest[2]
        return None

    def _is_in_skipped_patch(self, place: Location, since: int) -> bool:
        patches = (event.patch.location for event in self.inspection.composition.events)
        return any(start.file == place.file and since < (start.line or 0) <= (place.line or 0) for start in patches)
