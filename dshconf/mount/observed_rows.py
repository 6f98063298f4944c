"""Pair the rows of a mount with those that a boot showed. Without a boot, nothing that reads one is loaded."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dshconf.base import rules
from dshconf.composition.rows import Row
from dshconf.mount.state import Mount

if TYPE_CHECKING:
    from dshconf.mount.boot_report import Observation, ObservedRow
    from dshconf.mount.culprits import Culprits


def culprits_of(mount: Mount) -> Culprits | None:
    """Return the means to blame a row for an error of the mount's boot, if it has one."""
    observation = mount.observation
    if not observation:
        return None
    from dshconf.mount.culprits import Culprits

    return Culprits(mount, observation, match_rows(mount, observation))


def match_rows(mount: Mount, observation: Observation) -> dict[Row, ObservedRow]:
    """Pair each row with the one that the boot showed, by id.

    dsh makes up an id for a row without one, so such a row is matched by its plugin. A row that was not judged is
    left out.
    """
    by_id = {(observed.preset, observed.id): observed for observed in observation.rows}
    taken = {(row.preset, row.id) for row in mount.rows}
    spare = [observed for key, observed in by_id.items() if key not in taken]
    seen: dict[Row, ObservedRow] = {}
    for row, mounted in mount.rows.items():
        if row.id is None:
            found = next((each for each in spare if (each.preset, each.package) == (row.preset, row.name)), None)
            if found:
                spare.remove(found)
        else:
            displaced = mounted.stopped_by is rules.DUPLICATE_ID and mounted.state != "unknown"
            found = None if displaced else by_id.get((row.preset, row.id))
        if found and not (mounted.not_judged and mounted.state == "unknown"):
            seen[row] = found
    return seen
