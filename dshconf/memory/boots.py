"""Keep what a boot showed, and apply it to a later answer."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from dshconf.analysis.mounting.boot_report import Boot
from dshconf.analysis.mounting.model import Mount
from dshconf.analysis.secrets.masking import Secrets
from dshconf.findings import Finding
from dshconf.inspection import Inspection
from dshconf.memory.boot_cache import boot_cache, profile_key
from dshconf.memory.fingerprint import Fingerprint, fingerprint, row_digests, shared_digest
from dshconf.memory.records import from_record, to_record
from dshconf.memory.used_files import Stamps, rows_with_changed_files, used_files


class Recalled(NamedTuple):
    """A mount that rests on an earlier boot: all of it if `mount.boot` is set, else the rows that say so."""

    mount: Mount
    seconds_ago: float
    had_turn: bool
    notices: tuple[Finding, ...]  # those of that boot


@dataclass(frozen=True)
class BeforeBoot:
    """A profile as it was when a boot began, so that an edit during the boot is not taken for tried."""

    inspection: Inspection
    state: Fingerprint
    files: dict[str, Stamps]

    @staticmethod
    def of(inspection: Inspection) -> BeforeBoot:
        return BeforeBoot(inspection, fingerprint(inspection), used_files(inspection.mount))

    def remember(self, observed: Mount, secrets: Secrets) -> None:
        """Keep the boot of an observed mount, in place of any earlier one of the same state."""
        from dshconf.analysis.mounting.remembered import is_accounted_for
        from dshconf.memory.tool_owners import remember_owners

        boot, boots, turn = observed.boot, boot_cache(self.inspection.stack), self.inspection.stack.selection.turn
        if boot is None:
            return
        remember_owners(observed, secrets)
        if not turn and self._hides_a_failed_turn(boot):
            return
        record = {"time": time.time(), "turn": turn, "rows": self.state.rows, "files": self.files}
        record |= {
            "accounted_for": is_accounted_for(self.inspection.mount, observed),
            **to_record(boot, observed, secrets),
        }
        # A boot that ran out of time says more about the timeout and the machine than about the profile.
        boots.put(self.state.whole, None if boot.ran_out_of_time else record)
        boots.put(self.state.shared, self.state.whole)
        boots.put(profile_key(self.inspection.stack), True)

    def _hides_a_failed_turn(self, boot: Boot) -> bool:
        earlier = boot_cache(self.inspection.stack).get(self.state.whole)
        is_same = earlier and earlier["turn"] and earlier["files"] == self.files
        return bool(is_same and boot.started and not earlier["accounted_for"] and from_record(earlier).started)


def recall(inspection: Inspection) -> Recalled | None:
    """Apply the boot of this very state, or else the last one to the rows that have not changed since."""
    boots = boot_cache(inspection.stack)
    if inspection.boot_errors or not (last := boots.get(shared := shared_digest(inspection))):
        return None
    from dshconf.analysis.mounting.remembered import with_remembered_boot, with_remembered_rows

    state = Fingerprint(shared, row_digests(inspection))
    record: dict[str, Any] | None = boots.get(state.whole) or boots.get(last)
    if not record:
        return None
    boot, then = from_record(record), record["rows"]
    changed = rows_with_changed_files(record["files"]) | {a for a, row in state.rows.items() if then.get(a) != row}
    if not changed and list(then) == list(state.rows):
        mount = with_remembered_boot(inspection.mount, boot)
    elif record["accounted_for"]:
        mount = with_remembered_rows(inspection.mount, boot, changed, list(then))
    else:
        return None
    if not (mount.boot or any(mounted.seen_in for mounted in mount.rows.values())):
        return None
    return Recalled(mount, time.time() - record["time"], record["turn"], boot.notices)
