"""Record a profile. A fingerprint stands for each secret, so that a change of one shows and the secret does not."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from dshconf.analysis.audit.model import RiskIdentity
from dshconf.analysis.expressions.decide import expressions_in
from dshconf.analysis.secrets.masking import Secrets
from dshconf.composition.layers import TELEMETRY_SWITCH
from dshconf.composition.rows import Row
from dshconf.findings import Finding, Location, listing, notice
from dshconf.inspection import Inspection
from dshconf.installation.files import Texts
from dshconf.installation.home.environment import read_env_file
from dshconf.installation.home.stack import Selection
from dshconf.installation.runtime.roles import ENDPOINTS
from dshconf.snapshots.load import summary_record
from dshconf.snapshots.portable import PortableNames, isolated
from dshconf.snapshots.row_records import Record, Recorder
from dshconf.snapshots.summary import summarize
from dshconf.snapshots.summary_diff import RecordedRisk, Summary
from dshconf.syntax.values import KeyPath, Value, is_leaf

_READ_BY_PLUGINS = (TELEMETRY_SWITCH, *(endpoint.variable for endpoint in ENDPOINTS.values() if endpoint.variable))


@lru_cache(maxsize=1024)
def fingerprint(address: str, path: KeyPath, secret: str) -> str:
    """Hash a secret, slowly to make guessing dear, and salted by its place. Changing it changes the format."""
    salt = json.dumps(["dshconf-snapshot", address, *path]).encode()
    digest = hashlib.scrypt(secret.encode("utf-8", "surrogatepass"), salt=salt, n=1 << 13, r=8, p=1, dklen=8)
    return f"<secret-{digest.hex()}>"


@dataclass(frozen=True, eq=False)
class Recording:
    inspection: Inspection
    names: PortableNames
    secrets: Secrets

    @staticmethod
    def of(selection: Selection, recorded: Mapping[str, str] | None = None, texts: Texts | None = None) -> Recording:
        """Load a profile to record it. `recorded` are an earlier snapshot's variables; `selection.env` wins.

        Expressions see a secret variable as its fingerprint, since that is all that a later `diff` will have.
        """
        secrets = Secrets()
        secrets.learn_variables(selection.env)
        given = {
            name: secrets.redact(value, (name,), partial(fingerprint, "", ("env", name)))
            for name, value in selection.env.items()
        }
        inspection = isolated(replace(selection, env={**(recorded or {}), **given}), texts)
        names = PortableNames(inspection)
        for layer in names.layers:
            for source in () if layer.is_shipped else layer.sources:
                secrets.learn(source.document.value)
        if file := read_env_file(selection.home, frozenset(), inspection.stack.texts):
            secrets.learn_variables(file.values)
        return Recording(inspection, names, secrets)

    def record(self) -> Record:
        inspection = self.inspection.strict()
        recorder = Recorder(self.names.place, self.names.relocate, self._conceal)
        tops: dict[str | None, list[Row]] = {}
        for row in inspection.rows:
            if row.parent is None:
                tops.setdefault(row.preset, []).append(row)
        record = {
            "profile": inspection.stack.profile.name,
            **summary_record(self._concealed(summarize(inspection))),
            "layers": self._layers(),
            "rows": recorder.records(tops.pop(None, [])),
        }
        folders = [{"preset": name, "rows": recorder.records(rows, f"{name}:")} for name, rows in tops.items()]
        return record | ({"preset-folders": folders} if folders else {})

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

    def _concealed(self, found: Summary) -> Summary:
        """The hash of a small bundle would be a fast way to test guesses at a secret in it."""
        telling = {
            layer.name
            for layer in self.names.layers
            for source in (layer.sources if layer.bundle and not layer.is_shipped else ())
            if repr(self.secrets.redact(source.document.value)) != repr(source.document.value)
        }
        return replace(
            found,
            bundles=tuple(
                part._replace(digest=f"scrypt:{fingerprint(part.name, (), part.digest)[8:-1]}")
                if part.name in telling and part.digest
                else part
                for part in found.bundles
            ),
            tools={preset: tuple(map(self.secrets.scrub, names)) for preset, names in found.tools.items()},
            risks=tuple(map(self._scrubbed, found.risks)),
        )

    def _scrubbed(self, risk: RecordedRisk) -> RecordedRisk:
        assert risk.identity
        scrub, (rule, row, preset, values) = self.secrets.scrub, risk.identity
        identity = RiskIdentity(rule, row and scrub(row), preset and scrub(preset), tuple(map(scrub, values)))
        return risk._replace(title=scrub(risk.title), identity=identity)

    def _conceal(self, value: Value, address: str, path: KeyPath, origin: Location) -> Value:
        if self.inspection.mount.inputs.is_shipped(origin):
            return value
        if is_leaf(value):
            return self.secrets.redact(value, path, partial(fingerprint, address, path))
        if isinstance(value, list):
            return [self._conceal(item, address, (*path, n), origin) for n, item in enumerate(value)]
        hide_key = partial(self.secrets.scrub, replace=partial(fingerprint, address, path))
        return {
            hide_key(key) if isinstance(key, str) else key: self._conceal(item, address, (*path, key), origin)
            for key, item in value.items()
        }
