"""What one look at a profile showed, and whether a later look shows it better or worse off."""

from __future__ import annotations

from collections.abc import Hashable
from enum import IntEnum
from functools import cached_property
from pathlib import Path

from dshconf.base import rules
from dshconf.base.findings import Finding, Location
from dshconf.base.frozen import frozen
from dshconf.check.verdict import ProfileVerdict
from dshconf.home.damage import Damage
from dshconf.inspection import Inspection
from dshconf.mount.boot_report import PORT_TAKEN
from dshconf.mount.damaged_state import damaged_files
from dshconf.mount.observed_rows import culprits_of
from dshconf.mount.state import Mount, Mounted
from dshconf.review.comparison.plugin_limits import is_tool_guard


class Standing(IntEnum):
    DEAD = 0  # dsh does not start
    USELESS = 1  # it starts, but no turn works or its page does not load
    USABLE = 2  # as far as is known


@frozen(eq=False)
class Examination:
    inspection: Inspection
    mount: Mount  # as observed, if there was a trial
    findings: list[Finding]  # without those that the user accepts
    verdict: ProfileVerdict
    notices: tuple[Finding, ...]

    @property
    def name(self) -> str:
        return self.inspection.stack.profile.name

    @cached_property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity != "note"]

    @cached_property
    def failures(self) -> list[Finding]:
        """The faults for which a plugin would be switched off: it does not run, or it harms the rest."""
        found = []
        for fault in self.faults:
            mounted = self.row_of(fault)
            is_stopped = mounted is not None and (mounted.is_broken or fault.rule is rules.INCOMPATIBLE_VERSION)
            if is_stopped or fault.severity == "error" or fault.rule.harms_others:
                found.append(fault)
        return found

    @cached_property
    def damaged_files(self) -> list[Damage]:
        return damaged_files(self.mount)

    @property
    def running(self) -> set[str]:
        """The addresses of the rows that may run."""
        return {row.address for row, mounted in self.mount.rows.items() if mounted.may_run}

    @property
    def standing(self) -> Standing:
        if self.verdict.starts == "no":
            return Standing.DEAD
        if self.verdict.turn == "no" or self.verdict.page == "no":
            return Standing.USELESS
        return Standing.USABLE

    @property
    def works(self) -> bool:
        """Whether a trial started and ran a turn, and nothing is known against its page."""
        return self.standing is Standing.USABLE and self.verdict.turn == "yes"

    def changed_file(self) -> Path | None:
        """Return a patch, manifest or settings file that is no longer as it was examined."""
        stack = self.inspection.stack
        now = Inspection.load(stack.selection).mount.inputs.stack.texts.seen  # the mount reads the settings and .env
        files = (*now, *(layer.name for layer in stack.layers if layer.is_users))
        return next((Path(file) for file in files if now.get(file) != stack.texts.seen.get(file)), None)

    def row_of(self, finding: Finding) -> Mounted | None:
        """Return the row that a finding is about. Of rows that share an id, that is the host's last one."""
        return self._rows_by_label.get(finding.row)

    @cached_property
    def _rows_by_label(self) -> dict[str | None, Mounted]:
        found: dict[str | None, Mounted] = {}
        for row, mounted in self.mount.rows.items():
            if not row.preset or row.label not in found:
                found[row.label] = mounted
        return found

    def has(self, finding: Finding) -> bool:
        """Tell whether the fault of another examination is in this one too."""
        return fault_of(finding) in self._known_faults

    @cached_property
    def _known_faults(self) -> set[Hashable]:
        return set(map(fault_of, self.faults))

    def is_unreadable(self, finding: Finding) -> bool:
        """Tell whether a finding is one for which dsh refuses a file. Its hint may have gained a fix since."""
        return fault_of(finding) in self._fatal_faults

    @cached_property
    def _fatal_faults(self) -> set[Hashable]:
        return set(map(fault_of, self.inspection.stack.fatal))

    @cached_property
    def unreadable_places(self) -> frozenset[Location | None]:
        return frozenset(finding.location for finding in self.inspection.stack.fatal)

    def is_worse_than(self, earlier: Examination) -> bool:
        """Tell whether dsh gets less far than it did, or as far but with a row that has stopped working."""
        if self.starves_a_guard_of(earlier):
            return True
        if self.standing != earlier.standing:
            return self.standing < earlier.standing
        if self.standing is Standing.DEAD:
            return False  # the states of its rows say little
        if earlier.works and not self.works:
            return True
        running = {row.address for row, mounted in earlier.mount.rows.items() if mounted.state == "on"}
        return any(mounted.is_broken and row.address in running for row, mounted in self.mount.rows.items())

    def gets_further_than(self, earlier: Examination) -> bool:
        return self.standing > earlier.standing and not self.starves_a_guard_of(earlier)

    def starves_a_guard_of(self, earlier: Examination) -> bool:
        """Tell whether a plugin that can refuse tool calls now waits for a service, so that dsh runs unguarded."""
        running = earlier.running
        waiting = (mounted for mounted in self.mount.rows.values() if mounted.state == "waiting")
        return any(mounted.row.address in running and is_tool_guard(mounted.package) for mounted in waiting)

    def may_only_lack_a_port(self, finding: Finding | None = None) -> bool:
        """Tell whether the trial, or a finding's row, failed at a taken port. The user's running dsh may hold it."""
        boot, culprits = self.mount.boot, culprits_of(self.mount)
        if not (boot and boot.met_a_taken_port):
            return False
        if self.standing is Standing.DEAD or boot.status:
            return True
        if not (culprits and finding):
            return False
        return any(row.label == finding.row and PORT_TAKEN in (seen.error or "") for row, seen in culprits.seen.items())

    def runs(self, finding: Finding) -> bool:
        """Tell whether the row that a finding is about may run."""
        mounted = self.row_of(finding)
        return mounted is not None and mounted.may_run

    def has_lost_a_row_of(self, earlier: Examination) -> bool:
        """Tell whether a row is off that ran in a profile which could be used."""
        return earlier.standing is Standing.USABLE and not self.running.issuperset(earlier.running)


def fault_of(finding: Finding) -> Hashable:
    """Return what a finding is about, wherever an edit moves its line."""
    file = finding.location.file if finding.location else None
    return finding.rule, file, finding.row, finding.key, finding.subject, finding.package
