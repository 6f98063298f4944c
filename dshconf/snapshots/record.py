"""Record a profile, with a fingerprint for each secret."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from dshconf.analysis.expressions.decide import expressions_in
from dshconf.analysis.mounting.model import Mount
from dshconf.analysis.secrets.masking import Secrets
from dshconf.analysis.skips import skipped_events
from dshconf.comparison.tools import tool_names
from dshconf.composition.layers import TELEMETRY_SWITCH
from dshconf.composition.rows import Row, steps
from dshconf.findings import Finding, Location, listing, notice
from dshconf.inspection import Inspection
from dshconf.installation.files import Texts
from dshconf.installation.home.environment import read_env_file
from dshconf.installation.home.profiles import SETTINGS_FILE
from dshconf.installation.home.stack import Selection
from dshconf.installation.runtime.roles import ENDPOINTS
from dshconf.snapshots.conceal import Concealer
from dshconf.snapshots.fingerprints import fingerprint, stands_for
from dshconf.snapshots.load import Snapshot, summary_record
from dshconf.snapshots.other_files import OtherFiles, other_files
from dshconf.snapshots.portable import PortableNames, isolated
from dshconf.snapshots.row_records import Record, Recorder
from dshconf.snapshots.summary import summarize
from dshconf.syntax.values import KeyPath, Value, dotted, leaves
from dshconf.syntax.writer import to_flow

_READ_BY_PLUGINS = (TELEMETRY_SWITCH, *(endpoint.variable for endpoint in ENDPOINTS.values() if endpoint.variable))


@dataclass(frozen=True, eq=False)
class Recording:
    inspection: Inspection
    names: PortableNames
    concealer: Concealer

    @staticmethod
    def of(selection: Selection, earlier: Snapshot | None = None, texts: Texts | None = None) -> Recording:
        """Load a profile to record it, with the variables of the earlier snapshot; `selection.env` wins.

        Expressions see a secret variable as its fingerprint, since that is all that a later `diff` will have.
        """
        secrets, recorded = Secrets(), earlier.summary.env if earlier else {}
        secrets.learn_variables(selection.env, written=True)
        given = {
            name: secrets.redact(value, (name,), partial(fingerprint, "", ("env", name)))
            for name, value in selection.env.items()
            if not (name in recorded and stands_for(recorded[name], value, "", ("env", name)))
        }
        inspection = isolated(replace(selection, env={**recorded, **given}), texts)
        names = PortableNames(inspection)
        for layer in names.layers:
            for source in () if layer.is_shipped else layer.sources:
                secrets.learn(source.document.value)
        if file := read_env_file(selection.home, frozenset(), inspection.stack.texts):
            secrets.learn_variables(file.values)
        return Recording(inspection, names, Concealer(names, secrets, earlier))

    @cached_property
    def other_files(self) -> OtherFiles:
        return other_files(self.inspection.strict())

    def record(self, booted: Mount | None = None) -> Record:
        """Make the record, with the tools of a `booted` mount."""
        inspection, concealer = self.inspection.strict(), self.concealer

        def conceal(value: Value, address: str, path: KeyPath, origin: Location) -> Value:
            return value if inspection.mount.inputs.is_shipped(origin) else concealer.value(value, address, path)

        recorder = Recorder(self.names.place, self.names.relocate, conceal)
        tops: dict[str | None, list[Row]] = {}
        for row in inspection.rows:
            if row.parent is None:
                tops.setdefault(row.preset, []).append(row)
        tree: Record = {"layers": self._layers(), "rows": recorder.records(tops.pop(None, []))}
        folders = [{"preset": name, "rows": recorder.records(rows, f"{name}:")} for name, rows in tops.items()]
        tree |= {"preset-folders": folders} if folders else {}
        settings, skipped = dict(self._settings()), dict(self._skipped())
        compared = concealer.earlier and {key: value for key, value in concealer.earlier.record.items() if key != "env"}
        fill = concealer.fingerprints.start(compared)  # they are hashed while the summary is worked out
        summary = replace(summarize(inspection), settings=settings, skipped=skipped)
        if concealer.earlier and concealer.as_format_1:
            known = {name.removesuffix("?") for names in concealer.earlier.summary.tools.values() for name in names}
            summary = replace(summary, tools=tool_names(inspection.mount, known))
        else:
            others = self.other_files
            summary = replace(summary, files=others.files, dependencies=others.dependencies, unseen=(*others.unseen,))
            summary = replace(summary, booted_tools=tool_names(booted) if booted else None)
        record: Record = fill(
            {"profile": inspection.stack.profile.name, **summary_record(concealer.summary(summary)), **tree}
        )
        return record

    def _settings(self) -> Iterator[tuple[str, str]]:
        """Yield the values of settings.yaml. What only the UI reads does not change the agent."""
        saved = self.inspection.saved_settings
        sections = {name: item for name, item in saved.file.sections.items() if name[:3] != "ui-"} if saved else {}
        self.concealer.secrets.learn(sections)
        for path, value in leaves(self.concealer.value(sections, SETTINGS_FILE)) if sections else ():
            yield dotted(path), to_flow(value)

    def _skipped(self) -> Iterator[tuple[str, str]]:
        patches = [e.patch for e in skipped_events(self.inspection.composition) if not e.patch.layer.is_shipped]
        data = [self.names.relocate(patch.data, patch.location) for patch in patches]
        for target, patch in steps(data):
            yield self.concealer.secrets.scrub(target), to_flow(self.concealer.value(patch, f"skipped/{target}"))

    def ignored(self, ambient: Mapping[str, str]) -> list[Finding]:
        """Return a notice, if variables that are set here would have mattered."""
        decider = self.inspection.decider
        sources = (value for row in self.inspection.rows if not row.parent for _, value in expressions_in(row.data))
        read = {*_READ_BY_PLUGINS, *(name for source in sources for name in decider.decide(source).variables)}
        if not (names := sorted(name for name in read if name in ambient and name not in decider.target.env)):
            return []
        message = f"a snapshot ignores the environment and .env files, and with them {listing(names)}"
        return [notice("ignored-environment", message, "give it those of the deployment with --env")]

    def _layers(self) -> list[Record]:
        """A patch file that dsh has yet to create, and its empty starter file, are the same configuration."""
        return [
            {"name": self.names.layer(layer), "kind": layer.kind, "patches": layer.patch_count}
            | ({"files": [self.names.files[layer.name, file] for file in layer.files]} if layer.files else {})
            for layer in self.names.layers
            if layer.patch_count and layer.status == "loaded"
        ]
