"""Keep secrets and the path of the home out of a record that stays private, or that meets an older snapshot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

from dshconf.base.frozen import frozen
from dshconf.base.messages import verbatim
from dshconf.composition.layers import Layer
from dshconf.composition.rows import Row, own_data
from dshconf.home.profiles import SETTINGS_FILE
from dshconf.review.audit.model import RiskIdentity
from dshconf.review.snapshots.fingerprints import ALONE, Fingerprints, slow_digest, stands_for
from dshconf.review.snapshots.load import HOME, LoadedSnapshot
from dshconf.review.snapshots.portable import PortableNames
from dshconf.review.snapshots.summary_diff import Component, RecordedRisk, Summary
from dshconf.secrets.masking import Secrets
from dshconf.syntax.values import ABSENT, JS_KEY, KeyPath, Value, as_text, is_js, is_leaf, js, value_at


@frozen(eq=False)
class Concealer:
    """`earlier` is the snapshot that the record will be compared with. What is the same is hidden as it is there."""

    names: PortableNames
    secrets: Secrets
    earlier: LoadedSnapshot | None
    fingerprints: Fingerprints

    @property
    def as_format_1(self) -> bool:
        return self.earlier is not None and self.earlier.summary.format == 1

    def of_row(self, value: Value, address: str, path: KeyPath, row: Row) -> Value:
        return self._value(value, address, path)

    def of_patch(self, patch: Value, target: str) -> tuple[str, Value]:
        return self.secrets.scrub(target), self._value(patch, f"skipped/{target}")

    def of_settings(self, sections: Mapping[str, Value]) -> Value:
        return self._value(sections, SETTINGS_FILE)

    def _value(self, value: Value, address: str, path: KeyPath = ()) -> Value:
        """Return a value of the row at `address`, with a placeholder for each secret."""
        hide = partial(self.fingerprints.placeholder, address, path)
        was = value_at(self._earlier_rows.get(address), *path)
        if isinstance(value, list):
            return [self._value(item, address, (*path, n)) for n, item in enumerate(value)]
        if not is_leaf(value):
            shown = {}
            for key, item in value.items():
                is_known = isinstance(key, int) or value_at(was, key) is not ABSENT
                name = key if is_known else self.secrets.scrub(key, hide)
                shown[name] = self._value(item, address, (*path, key))
            return shown
        text, stored = (as_text(each[JS_KEY] if is_js(each) else each) for each in (value, was))
        is_text = isinstance(value, str) or is_js(value)
        is_alike = type(was) is type(value) if is_text else ALONE.fullmatch(stored)
        if is_alike and stands_for(stored, text, partial(self.fingerprints.of, address, path)):
            return was
        if is_text and (portable := self._portable(text)) != text:
            value = js(portable) if is_js(value) else portable
            self.secrets.learn(value, path)
        return self.secrets.redact(value, path, hide)

    def summary(self, found: Summary) -> Summary:
        scrub = self.secrets.scrub

        def tools(by_preset: Value) -> Value:
            return by_preset and {preset: tuple(map(scrub, names)) for preset, names in by_preset.items()}

        return replace(
            found,
            bundles=tuple(map(self._bundle, found.bundles)),
            files=tuple(part._replace(name=self._file_name(part.name)) for part in found.files),
            tools=tools(found.tools),
            booted_tools=tools(found.booted_tools),
            risks=tuple(map(self._risk, found.risks)),
        )

    def _bundle(self, bundle: Component) -> Component:
        """The digest of a bundle whose patches hold a secret is a slow one."""
        was = next((b for b in self.earlier.summary.bundles if b.name == bundle.name), None) if self.earlier else None
        layers = (layer for layer in self.names.layers if layer.name == bundle.name and not layer.is_shipped)
        is_slow = was.digest.startswith("scrypt:") if was and was.digest else any(map(self._holds_a_secret, layers))
        return bundle._replace(digest=slow_digest(bundle.name, bundle.digest)) if is_slow and bundle.digest else bundle

    def _holds_a_secret(self, layer: Layer) -> bool:
        values = [source.document.value for source in layer.sources]
        return repr(self.secrets.redact(values)) != repr(values)

    def _file_name(self, name: str) -> str:
        return self.secrets.scrub(name)

    def _risk(self, risk: RecordedRisk) -> RecordedRisk:
        """Its title becomes the English text that is stored."""

        def scrub(text: str) -> str:
            return self.secrets.scrub(self._portable(text))

        assert risk.identity
        rule, row, preset, values = risk.identity
        identity = RiskIdentity(rule, row and scrub(row), preset and scrub(preset), tuple(map(scrub, values)))
        return risk._replace(title=verbatim(scrub(str(risk.title))), identity=identity)

    def _portable(self, text: str) -> str:
        return text if self.as_format_1 or text.startswith(f"file:{HOME}") else self.names.from_home(text)

    @cached_property
    def _earlier_rows(self) -> dict[str, Value]:
        """The rows of a snapshot of format 1, which masked less than we do."""
        return {row.address: own_data(row) for row in self.earlier.rows} if self.earlier and self.as_format_1 else {}
