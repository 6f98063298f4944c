"""The variables of a snapshot: what it records of them, and what the profile's expressions see."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from dshconf.analysis.audit.run import audit
from dshconf.analysis.secrets.masking import Secrets
from dshconf.comparison.tools import tool_names
from dshconf.inspection import Inspection
from dshconf.installation.home.stack import Selection
from dshconf.snapshots.fingerprints import ALONE, Fingerprints, stands_for
from dshconf.snapshots.other_files import other_files
from dshconf.snapshots.portable import isolated


class RecordedVariables(NamedTuple):
    recorded: dict[str, str]
    seen: dict[str, str]

    @property
    def recovered(self) -> dict[str, str]:
        """Map each hidden value that the expressions see to what is recorded for it."""
        return {value: self.recorded[name] for name, value in self.seen.items() if value != self.recorded[name]}


def recorded_variables(
    given: Mapping[str, str],
    earlier: Mapping[str, str],
    fingerprints: Fingerprints,
    conceal: Callable[[str, str], str],
    literals: Iterable[str] = (),
) -> RecordedVariables:
    """Add the `given` variables to those of an earlier snapshot. `conceal` takes a name and a value.

    A later `diff` has only the fingerprint of a hidden value, so that stands in for it. But if the value is one
    of the `literals` of expressions, as in `process.env.STAGE === 'blue'`, it can be found again.
    """
    recorded, seen = dict(earlier), {}
    for name, value in given.items():
        if not (name in earlier and stands_for(earlier[name], value, partial(fingerprints.of, "", ("env", name)))):
            recorded[name] = conceal(name, value)
    for name, stored in recorded.items():
        seen[name] = stored
        for text in literals if ALONE.search(stored) else ():
            if given.get(name, text) == text and stands_for(stored, text, partial(fingerprints.of, "", ("env", name))):
                seen[name] = text
                break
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
