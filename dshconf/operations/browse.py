"""Browsing: one profile, less the layers that are switched off, with every answer made on first use."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location
from dshconf.base.frozen import frozen
from dshconf.composition.diff import TreeChange, diff
from dshconf.composition.rows import Row, own_data
from dshconf.explain.rows import ExplainedRow, RowKey, explain_rows, row_key
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.mount.blockers import preset_blockers
from dshconf.mount.boot_report import Boot
from dshconf.mount.root_causes import Tracer
from dshconf.mount.skills import FoundSkill, readers, skills
from dshconf.mount.state import Mount
from dshconf.mount.tools import Surface, choose_preset, surfaces
from dshconf.mount.unverified import Unverified, doubt, unverified
from dshconf.operations.check import judge, with_fixes
from dshconf.operations.mounting import last_boot_hints
from dshconf.operations.plugins import PluginList, plugins_of
from dshconf.operations.session import Session
from dshconf.operations.tools import answer_why
from dshconf.review.audit.run import audit
from dshconf.review.comparison.new_findings import new_findings
from dshconf.runtime.files import is_packed_name
from dshconf.runtime.roles import PREFIX
from dshconf.syntax.values import is_js

if TYPE_CHECKING:
    from dshconf.explain.why.answer import Answer


def _load(session: Session, profile: str) -> Inspection:
    """A layer that cannot even be composed is marked as broken and emptied, so that the rest can be shown."""
    inspection = session.inspect(profile, thorough=True)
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


@frozen(eq=False)
class ProfileView:
    """The answers about a profile, under a what-if and as a boot has shown it."""

    session: Session
    loaded: Inspection
    off: frozenset[str] = frozenset()  # names of layers
    boot: Boot | None = None

    key_of, own_data, is_packed = staticmethod(row_key), staticmethod(own_data), staticmethod(is_packed_name)

    @classmethod
    def open(cls, session: Session, profile: str) -> Self:
        return cls(session, _load(session, profile))

    def reopened(self, profile: str | None = None, platform: str | None = None) -> Self:
        """Read the files again, for another profile or platform if one is given. The profile decides the runtime."""
        options = self.session.options
        session = replace(self.session, options=options._replace(platform=platform or options.platform))
        loaded = _load(session, profile or self.selection.profile)
        off = frozenset() if profile else self.off & {layer.name for layer in loaded.stack.layers}
        return replace(self, session=session, loaded=loaded, off=off, boot=None)

    @property
    def selection(self) -> Selection:
        return self.loaded.stack.selection

    @cached_property
    def inspection(self) -> Inspection:
        if not self.off:
            return self.loaded
        return self.loaded.with_layers(layer for layer in self.loaded.stack.layers if layer.name not in self.off)

    @cached_property
    def actual(self) -> Self:
        """The same view without the what-if."""
        return replace(self, off=frozenset(), boot=None) if self.off else self

    @cached_property
    def mount(self) -> Mount:
        if self.boot is None:
            return self.inspection.mount
        from dshconf.mount.observed import with_boot

        return with_boot(self.inspection.mount, self.boot)

    @cached_property
    def surfaces(self) -> dict[str | None, Surface]:
        return surfaces(self.mount)

    @property
    def default_preset(self) -> str | None:
        preset = choose_preset(self.mount, None)
        return preset if preset in self.surfaces else next(iter(self.surfaces))

    @cached_property
    def findings(self) -> list[tuple[str, Finding]]:
        """The findings of `check` and `audit`, each with the name of its command."""
        checked = with_fixes(self.inspection, judge(self.inspection, self.mount).findings)
        audited = audit(self.mount).findings
        return [*(("check", finding) for finding in checked), *(("audit", finding) for finding in audited)]

    @cached_property
    def added_findings(self) -> list[tuple[str, Finding]]:
        """The findings that only the what-if has."""
        return self._findings_beyond(self.actual)

    @cached_property
    def solved_findings(self) -> list[tuple[str, Finding]]:
        """The findings that the what-if takes away."""
        return self.actual._findings_beyond(self)

    def _findings_beyond(self, other: Self) -> list[tuple[str, Finding]]:
        new = set(new_findings((each for _, each in other.findings), (each for _, each in self.findings)))
        return [(source, finding) for source, finding in self.findings if finding in new]

    @cached_property
    def hints(self) -> list[Finding]:
        """What the last boot showed of the rows that only a boot can judge."""
        return last_boot_hints(self.mount)

    @cached_property
    def unverified(self) -> list[Unverified]:
        return unverified(self.mount)

    @cached_property
    def plugins(self) -> PluginList:
        return plugins_of(self.inspection, self.mount)._replace(live=self.boot is not None)

    def skills(self, preset: str | None) -> list[FoundSkill]:
        """List what the running rows of a session find in folders of skills."""
        return list(skills(self.mount, [reader for reader in readers(self.mount, preset) if reader.may_run]))

    def tools_of(self, row: Row) -> list[str]:
        """Name the tools that a row has or may have, whether or not they are sent."""
        mounted = self.mount.rows[row]
        return list(dict.fromkeys((*(tool.name for tool in mounted.tools), *mounted.package.possible_tools)))

    @cached_property
    def changes(self) -> list[TreeChange]:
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
        """Find a row's key without the what-if, which may renumber the rows of an id. Its line decides."""
        written = (each for each in self.loaded.rows if each.id == row.id and each.origin == row.origin)
        keys = [row_key(each) for each in written]
        return keys[0] if keys and row_key(row) not in keys else row_key(row)

    def last_touch(self, row: Row) -> Location:
        return self.mount.inputs.row_history.last_change(row) or row.origin

    def is_users(self, row: Row) -> bool:
        """Return whether the user's layers touch it, or the what-if does."""
        places = (row.origin, *(event.origin for event in row.composition.replacements.get(id(row.data), ())))
        layers = (self.session.layers.get(place.layer) for place in places)
        return row in self.marks or any(layer and layer.is_users for layer in layers)

    def layer_label(self, name: str | None) -> str:
        """Name a layer in few enough letters for a column."""
        layer = self.session.layers.get(name)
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
        if doubt(mounted):
            return "unverified"
        return f"{mounted.state} if" if is_js(row.data.get("disabled")) else mounted.state

    def explain(self, row: Row) -> ExplainedRow:
        (explanation,) = explain_rows(
            self.inspection.composition, self.inspection.rows, [row], self.inspection.saved_settings
        )
        return explanation

    def root_cause(self, row: Row) -> tuple[Finding, Location] | None:
        """Trace why a row does not run, unless its own `disabled` says it all."""
        mounted = self.mount.rows[row]
        if not mounted.stop or (mounted.state == "off" and mounted.stop.location == row.origin_of("disabled")):
            return None
        chain = Tracer(self.mount).chain(row, mounted.stop)
        return chain.root.finding(related=chain.related), chain.root.location

    def why(self, tool: str, preset: str | None) -> Answer:
        return answer_why(self.inspection, self.mount, tool, preset)

    def with_remedies(self, cause: Finding) -> Finding:
        """Return what `check` says of the line of a cause that `why` gave, if that has a remedy for it."""
        labels = {row.label for row in self.mount.rows}
        for source, finding in self.findings:
            is_about_it = finding.location == cause.location and (finding.rule is cause.rule or not cause.remedies)
            # One line may hold several rows. A patch that missed its row names none of them.
            is_of_another = cause.row and finding.row != cause.row and finding.row in labels
            if source == "check" and is_about_it and finding.remedies and not is_of_another:
                return finding
        return cause

    def row_at(self, finding: Finding) -> Row | None:
        """Return the row that a finding is about: the one that was written nearest above its line."""
        for place in filter(None, (finding.location, *(related.location for related in finding.related))):
            starts = [
                (start.line or 0, finding.row == row.label, row)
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
