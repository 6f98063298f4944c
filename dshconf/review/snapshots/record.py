"""Record a profile, with a fingerprint for each value that is hidden."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from dshconf.base.findings import Finding, Location, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, listing, msg
from dshconf.composition.layers import TELEMETRY_SWITCH
from dshconf.composition.rows import Row, steps
from dshconf.explain.skips import skipped_events
from dshconf.fs.cache import Cache
from dshconf.home.environment import read_env_file
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.mount.expressions.decide import SecretStandIn, expressions_in
from dshconf.mount.state import Mount
from dshconf.mount.unset_variables import STORED_SECRET
from dshconf.review.comparison.tools import tool_names
from dshconf.review.snapshots.conceal import Concealer
from dshconf.review.snapshots.disclosure import Disclosure, learn_other_secrets
from dshconf.review.snapshots.fingerprints import ALONE, Fingerprints
from dshconf.review.snapshots.former_fingerprints import FormerFingerprints
from dshconf.review.snapshots.hidden_names import with_hidden_names
from dshconf.review.snapshots.load import LoadedSnapshot, summary_record
from dshconf.review.snapshots.portable import PortableNames, isolated
from dshconf.review.snapshots.publish import PublicConcealer
from dshconf.review.snapshots.reached_files import OtherFiles, other_files
from dshconf.review.snapshots.row_records import Record, Recorder
from dshconf.review.snapshots.summary import summarize
from dshconf.review.snapshots.variables import recorded_variables, with_needed_values
from dshconf.runtime.files import Texts
from dshconf.runtime.roles import ENDPOINTS
from dshconf.secrets.masking import Secrets
from dshconf.secrets.names import is_secret_name
from dshconf.syntax.values import KeyPath, Value, dotted, leaves
from dshconf.syntax.writer import to_flow

_READ_BY_PLUGINS = (TELEMETRY_SWITCH, *(endpoint.variable for endpoint in ENDPOINTS.values() if endpoint.variable))


def needed_again(names: Message) -> Finding:
    message = msg("the snapshot depends on the values of {names}, and keeps only their fingerprints", names=names)
    return notice("ignored-environment", message, msg("give `diff` the same --env"))


@frozen(eq=False)
class Recording:
    inspection: Inspection
    names: PortableNames
    concealer: Concealer
    variables: Mapping[str, str]  # as they are recorded
    needed: Sequence[str] = ()  # the hidden variables whose values a later `diff` must be given again

    @staticmethod
    def of(
        selection: Selection, earlier: LoadedSnapshot | None = None, texts: Texts | None = None, *, public: bool = False
    ) -> Recording:
        """Load a profile to record it, with the variables of the earlier snapshot; `selection.env` wins.

        A `public` record shows only what is plainly harmless, and any other hides only what a screen would mask.
        """
        is_former = earlier is not None and earlier.summary.format < 3
        cache = Cache(selection.runtime.machine, "fingerprints-3", 50)
        fingerprints = FormerFingerprints(earlier.record) if earlier and is_former else Fingerprints(cache)
        secrets = Secrets(masks_ids=is_former)
        secrets.learn_variables(selection.env, written=True)
        disclosure = Disclosure(secrets) if (earlier.is_public if earlier else public) else None
        stored = earlier.summary.env if earlier else {}
        variables = recorded_variables(selection, stored, texts, secrets, fingerprints, disclosure)
        inspection = isolated(replace(selection, env=variables.seen), texts)
        needed: list[str] = []
        if disclosure:
            inspection, needed = with_needed_values(inspection, selection, secrets)
        names = PortableNames(inspection)
        for layer in names.layers:
            if not layer.is_shipped:
                secrets.learn(layer.patches)
        if file := read_env_file(selection.home, frozenset(), inspection.stack.texts):
            secrets.learn_variables(file.values)
        if disclosure is None:
            return Recording(inspection, names, Concealer(names, secrets, earlier, fingerprints), variables.recorded)
        disclosure.values.variables = variables.recovered
        disclosure.learn_profile(inspection)
        concealer = PublicConcealer(names, secrets, earlier, fingerprints, disclosure)
        return Recording(inspection, names, concealer, variables.recorded, needed)

    @cached_property
    def other_files(self) -> OtherFiles:
        return other_files(self.inspection.strict())

    def record(self, booted: Mount | None = None) -> Record:
        """Make the record, with the tools of a `booted` mount."""
        inspection, concealer = self.inspection.strict(), self.concealer

        def conceal(value: Value, address: str, path: KeyPath, origin: Location, row: Row) -> Value:
            if inspection.mount.inputs.is_shipped(origin):
                return value
            return concealer.of_row(value, address, path, row)

        recorder = Recorder(self.names.place, self.names.relocate, conceal)
        tops: dict[str | None, list[Row]] = {}
        for row in inspection.rows:
            if row.parent is None:
                tops.setdefault(row.preset, []).append(row)
        tree: Record = {"layers": self._layers(), "rows": recorder.records(tops.pop(None, []))}
        folders = [{"preset": name, "rows": recorder.records(rows, f"{name}:")} for name, rows in tops.items()]
        if folders:
            tree["preset-folders"] = folders
        settings, skipped = dict(self._settings()), dict(self._skipped())
        fill = concealer.fingerprints.start()  # they are hashed while the summary is worked out
        summary = replace(summarize(inspection), env=self.variables, settings=settings, skipped=skipped)
        if concealer.earlier and concealer.as_format_1:
            known = {name.removesuffix("?") for names in concealer.earlier.summary.tools.values() for name in names}
            summary = replace(summary, tools=tool_names(inspection.mount, known))
        else:
            others = self.other_files
            summary = replace(summary, files=others.files, dependencies=others.dependencies, unseen=(*others.unseen,))
            summary = replace(summary, booted_tools=tool_names(booted) if booted else None)
        if isinstance(concealer, PublicConcealer):
            concealer.disclosure.learn_plugins(inspection)
        else:
            tree["private"] = True
        outline = summary_record(concealer.summary(summary))
        record: Record = fill({"profile": inspection.stack.profile.name, **outline, **tree})
        return record

    def published(self, record: Record, secrets: Secrets) -> Record:
        """Hide the names of a public record that are among these `secrets`, or that look like one."""
        assert isinstance(self.concealer, PublicConcealer)
        learn_other_secrets(self.inspection, secrets)
        return with_hidden_names(record, self.concealer.disclosure.secret_words(secrets, record["profile"]))

    def _settings(self) -> Iterator[tuple[str, str]]:
        """Yield the values of settings.yaml. What only the UI reads does not change the agent."""
        saved = self.inspection.saved_settings
        sections = {name: item for name, item in saved.file.sections.items() if name[:3] != "ui-"} if saved else {}
        self.concealer.secrets.learn(sections)
        for path, value in leaves(self.concealer.of_settings(sections)) if sections else ():
            yield dotted(path), to_flow(value)

    def _skipped(self) -> Iterator[tuple[str, str]]:
        patches = [e.patch for e in skipped_events(self.inspection.composition) if not e.patch.layer.is_shipped]
        data = [self.names.relocate(patch.data, patch.location) for patch in patches]
        for target, patch in steps(data):
            name, shown = self.concealer.of_patch(patch, target)
            yield name, to_flow(shown)

    def variable_notices(self, ambient: Mapping[str, str]) -> Iterator[Finding]:
        """Yield notices of the variables that are set here and would have mattered, or whose values are hidden."""
        decider = self.inspection.decider
        sources = (value for row in self.inspection.rows if not row.parent for _, value in expressions_in(row.data))
        decisions = [decider.decide(source) for source in sources]
        read = {*_READ_BY_PLUGINS, *(name for decision in decisions for name in decision.variables)}
        read = {name for name in read if not STORED_SECRET.fullmatch(name)}  # those belong on no command line
        if names := listing(sorted(name for name in read if name in ambient and name not in decider.target.env)):
            message = msg("a snapshot ignores the environment and .env files, and with them {names}", names=names)
            yield notice("ignored-environment", message, msg("give it those of the deployment with --env"))
        if self.concealer.earlier:
            seen = self.inspection.stack.selection.env
            hidden = [name for name in {*read, "NODE_OPTIONS"} if ALONE.search(seen.get(name, ""))]
            if names := listing(sorted(name for name in hidden if not is_secret_name(name))):
                message = msg("the snapshot has only fingerprints of {names}, and expressions see those", names=names)
                hint = msg("if tools or risks differ, give the values with --env")
                yield notice("ignored-environment", message, hint)
            return
        # A later `diff` knows a secret only by its name.
        undecided = {name for decision in decisions if decision.outcome == "unknown" for name in decision.variables}
        hidden = [name for name in undecided if isinstance(decider.target.env.get(name), SecretStandIn)]
        if names := listing(sorted({*self.needed, *(name for name in hidden if not is_secret_name(name))})):
            yield needed_again(names)

    def _layers(self) -> list[Record]:
        """A patch file that dsh has yet to create, and its empty starter file, are the same configuration."""
        return [
            {"name": self.names.layer(layer), "kind": layer.kind, "patches": layer.patch_count}
            | ({"files": [self.names.files[layer.name, file] for file in layer.files]} if layer.files else {})
            for layer in self.names.layers
            if layer.patch_count and layer.status == "loaded"
        ]
