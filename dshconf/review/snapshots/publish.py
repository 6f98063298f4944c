"""Keep all that is not plainly harmless out of a snapshot that may be committed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial

from dshconf.base.frozen import frozen
from dshconf.base.messages import verbatim
from dshconf.composition.layers import Layer
from dshconf.composition.rows import Row
from dshconf.review.audit.model import RiskIdentity
from dshconf.review.snapshots.conceal import Concealer
from dshconf.review.snapshots.disclosure import Disclosure, settings_owner
from dshconf.review.snapshots.fingerprints import fingerprint
from dshconf.review.snapshots.load import HOME
from dshconf.review.snapshots.reached_files import HIDDEN_PREFIX, MANIFEST_PREFIX
from dshconf.review.snapshots.summary_diff import RecordedRisk
from dshconf.secrets.harmless_forms import FINGERPRINT
from dshconf.secrets.masking import MASK, replace_spans
from dshconf.syntax.values import KeyPath, Value, map_strings


@frozen(eq=False)
class PublicConcealer(Concealer):
    disclosure: Disclosure

    def of_row(self, value: Value, address: str, path: KeyPath, row: Row) -> Value:
        values = self.disclosure.values
        return values.conceal(self._from_home(value), values.owner(row.data), path, self.fingerprints.placeholder)

    def of_patch(self, patch: Value, target: str) -> tuple[str, Value]:
        values = self.disclosure.values
        owner, hide = values.owner(patch), self.fingerprints.placeholder
        name = values.conceal(self._portable(target), owner, ("id",), hide)
        return name, values.conceal(self._from_home(patch), owner, (), hide)

    def of_settings(self, sections: Mapping[str, Value]) -> Value:
        values, hide = self.disclosure.values, self.fingerprints.placeholder
        shown = {}
        for name, section in sections.items():
            owner = settings_owner(name)
            key = values.key(name, owner, (), hide, is_bare=section is None)
            shown[key] = values.conceal(self._from_home(section), owner, ("config",), hide)
        return shown

    def _from_home(self, value: Value) -> Value:
        """What is secret in a text stays so once the home's path in it has been replaced."""
        portable = map_strings(value, self._portable)
        if portable != value:
            self.secrets.learn(portable)
        return portable

    def _holds_a_secret(self, layer: Layer) -> bool:
        values = self.disclosure.values
        shown = [values.conceal(patch, values.owner(patch), (), lambda *_: "") for patch in layer.patches]
        return repr(shown) != repr(layer.patches)

    def _file_name(self, name: str) -> str:
        """Hide the folders of a file, unless they lie in the home, in a project, or below the script that loads it."""
        found = re.fullmatch(rf"((?:{MANIFEST_PREFIX})?(?:[^/:]+: )?)(.*)(/[^/]*)", name)
        if not found or name.startswith(HIDDEN_PREFIX):
            return self.secrets.scrub(name)
        lead, folder, rest = found.groups()
        top, machine = folder.partition("/")[0], self.names.machine
        if lead.endswith(": "):
            is_harmless = top != ".." or not folder.strip("./")
        else:
            is_project = not machine.user_home.is_relative_to(machine.cwd)
            is_harmless = top == HOME or folder == "." or (top == "." and is_project)
        return self.secrets.scrub(name) if is_harmless else lead + fingerprint("", ("files",), folder) + rest

    def _risk(self, risk: RecordedRisk) -> RecordedRisk:
        assert risk.identity
        rule, row, preset, values = risk.identity

        def shown(text: str, *, is_title: bool = False) -> str:
            text = self._portable(text)
            spans = [(a, b) for a, b in self.disclosure.words.spans(text) if not FINGERPRINT.fullmatch(text, a, b)]
            hide = partial(fingerprint, row or "", (rule,))
            return replace_spans(text, spans, (lambda _: MASK) if is_title else hide)

        # The first of several values is our own word for the kind of risk, whatever else the user has hidden.
        kind = values[:1] if len(values) > 1 and self.disclosure.words.is_own(values[0]) else ()
        hidden = (*kind, *map(shown, values[len(kind) :]))
        identity = RiskIdentity(rule, row and shown(row), preset and shown(preset), hidden)
        return risk._replace(title=verbatim(shown(str(risk.title), is_title=True)), identity=identity)
