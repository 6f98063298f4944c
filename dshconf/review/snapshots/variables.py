"""The variables of a snapshot: what it records of them, and what the profile's expressions see."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from dshconf.base.named_tuple import NamedTuple
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.mount.expressions.decide import SecretStandIn
from dshconf.review.audit.run import audit
from dshconf.review.comparison.tools import tool_names
from dshconf.review.snapshots.disclosure import Disclosure
from dshconf.review.snapshots.fingerprints import ALONE, Fingerprints, stands_for
from dshconf.review.snapshots.portable import all_layers, isolated
from dshconf.review.snapshots.reached_files import other_files
from dshconf.runtime.files import Texts
from dshconf.secrets.harmless import Owner
from dshconf.secrets.harmless_code import literals
from dshconf.secrets.masking import Secrets
from dshconf.syntax.values import JS_KEY, as_text, is_js, leaves


class RecordedVariables(NamedTuple):
    recorded: dict[str, str]
    seen: dict[str, str]

    @property
    def recovered(self) -> dict[str, str]:
        """Map each hidden value that the expressions see to what is recorded for it."""
        return {value: self.recorded[name] for name, value in self.seen.items() if value != self.recorded[name]}


def recorded_variables(
    selection: Selection,
    earlier: Mapping[str, str],
    texts: Texts | None,
    secrets: Secrets,
    fingerprints: Fingerprints,
    disclosure: Disclosure | None,
) -> RecordedVariables:
    """Add the variables of a selection to those of an earlier snapshot.

    A later `diff` has only the fingerprint of a hidden value, so that stands in for it. But if the value is a
    literal of an expression, as in `process.env.STAGE === 'blue'`, it can be found again.
    """
    given, known = selection.env, set()
    if disclosure and (given or earlier):
        inspection = isolated(selection, texts)
        disclosure.learn_runtime(inspection)
        patches = [layer.patches for layer in all_layers(inspection)]
        known = {text for _, value in leaves(patches) if is_js(value) for text in literals(as_text(value[JS_KEY]))}

    def hide(name: str, text: str) -> str:
        return fingerprints.of("", ("env", name), text)

    def conceal(name: str, value: str) -> str:
        if disclosure:
            return str(disclosure.values.conceal(value, Owner(), (name,), lambda _, __, text: hide(name, text)))
        return str(secrets.redact(value, (name,), partial(hide, name)))

    recorded = dict(earlier)
    for name, value in given.items():
        if not (name in earlier and stands_for(earlier[name], value, partial(hide, name))):
            recorded[name] = conceal(name, value)
    seen = dict(recorded)
    for name, stored in recorded.items():
        if ALONE.search(stored):
            possible = (text for text in known if given.get(name, text) == text)
            seen[name] = next((text for text in possible if stands_for(stored, text, partial(hide, name))), stored)
            if seen[name] == stored and name in given and secrets.redact(given[name], (name,)) != given[name]:
                seen[name] = SecretStandIn(stored)
    return RecordedVariables(recorded, seen)


def with_needed_values(inspection: Inspection, given: Selection, secrets: Secrets) -> tuple[Inspection, list[str]]:
    """Put back the given values if their fingerprints mean something else, as to `FEATURES.includes('web')`.

    Return the profile, and the names of the variables that were put back. A secret never is.
    """
    seen = inspection.stack.selection.env
    hidden = {name: value for name, value in given.env.items() if seen[name] != value}
    values = {name: value for name, value in hidden.items() if secrets.redact(value, (name,)) == value}
    if not values:
        return inspection, []
    real = isolated(replace(given, env={**seen, **values}), inspection.stack.texts)
    if _meaning(real) == _meaning(inspection):
        return inspection, []
    return real, sorted(values)


def _meaning(inspection: Inspection) -> tuple[object, ...]:
    mount = inspection.strict().mount
    states = [mounted.state for mounted in mount.rows.values()]
    risks = [risk.identity for risk in audit(mount).risks]
    return states, tool_names(mount), risks, other_files(inspection).files
