"""The variables of a snapshot: what it records of them, and what the profile's expressions see."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from dshconf.snapshots.fingerprints import ALONE, Fingerprints, stands_for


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

    A later `diff` has only the fingerprint of a hidden value, so expressions see only that. But if the value is one
    of their own `literals`, as in `process.env.STAGE === 'blue'`, it can be found again, and they see it.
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
