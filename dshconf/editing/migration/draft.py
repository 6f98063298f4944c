"""A migration under way: the files as its steps have left them, and what there is to tell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from dshconf.base.findings import Finding, Location, Related, notice
from dshconf.base.messages import Message
from dshconf.editing.consent import Agrees, Counts, decide, widenings
from dshconf.editing.migration.old_defaults import OldDefaults
from dshconf.editing.migration.questions import OriginQuestion
from dshconf.editing.plan import Base, Fix, Plan, chain, foresee, to_bytes, to_text
from dshconf.editing.rows.shared_files import readers
from dshconf.editing.rows.targets import EditedFile
from dshconf.editing.secret_copies import Holder
from dshconf.editing.store.history import History, undone
from dshconf.editing.text.lines import with_a_list
from dshconf.editing.writes import Write, planned_bytes
from dshconf.home.profiles import SETTINGS_FILE
from dshconf.inspection import Inspection

SUMMARY = "migrate"  # of its write, in the history


@dataclass(eq=False)
class MigrationDraft:
    profile_patch: EditedFile  # as it was found
    defaults: OldDefaults
    plan: Plan  # the writes so far
    agrees: Agrees | None
    holders: list[Holder] = field(default_factory=list)  # the old files that values were taken from
    steps: list[Fix] = field(default_factory=list)
    bases: list[Base] = field(default_factory=list)
    notices: list[Finding] = field(default_factory=list)
    left: list[Finding] = field(default_factory=list)  # to do by hand
    questions: list[OriginQuestion] = field(default_factory=list)
    declined: list[Finding] = field(default_factory=list)  # the parts that would widen

    @property
    def inspection(self) -> Inspection:
        return self.plan.after

    @property
    def version(self) -> str:
        return self.inspection.stack.runtime.version

    @cached_property
    def earlier_results(self) -> list[Inspection]:
        """The profile as each earlier migration left it, but for those that were undone."""
        first = self.profile_patch.inspection
        history = History.of(first.stack.selection)
        records = history.records()
        reverted = undone(records)
        standing = [record for record in records if record.summary == SUMMARY and record.number not in reverted]
        return [foresee(first, history.writes(record)) for record in standing]

    def open(self, file: Path) -> EditedFile:
        """Open one of the user's layers, with the text that it has by now."""
        held = {self.profile_patch.file: self.profile_patch.found} | {w.file: w.after for w in self.plan.writes}
        found = held[file] if file in held else planned_bytes(file, self.inspection.stack.selection.pending)
        text = with_a_list(to_text(found or b""))
        position = max(n for n, layer in enumerate(self.inspection.stack.layers) if layer.name == str(file))
        return EditedFile(self.inspection, position, file, found, text)

    def widened(self, target: EditedFile, allowed: str, text: str, counts: Counts | None = None) -> list[Related]:
        """List what one text of a file gives beyond another, in each profile that reads the file."""
        before, after = (self._with_text(target.file, each) for each in (allowed, text))
        others = readers(self.inspection, target.file, allowed).changed_by(text)
        return widenings([(before, after), *others], counts)

    def _with_text(self, file: Path, text: str) -> Inspection:
        """Saved settings are left out, since they would hide what carrying them over does."""
        writes = [Write(file, None, to_bytes(text))]
        if self.inspection.saved_settings:
            writes.append(Write(self.inspection.stack.selection.home / SETTINGS_FILE, None, b""))
        return foresee(self.inspection, writes)

    def allows(self, message: Message, place: Location, widened: Sequence[Related]) -> bool:
        """Tell whether a part may be written: it widens nothing, or the user says yes."""
        if not widened:
            return True
        decision = decide(self.agrees, message, place, widened)
        if decision.is_agreed:
            self.notices.append(decision.finding)
        else:
            self.declined.append(decision.finding)
        return decision.is_agreed

    def write(self, after: Inspection, *writes: Write) -> None:
        """Add writes that were planned on files from `open`, and that leave the profile as `after`."""
        self.plan = chain(SUMMARY, self.plan.before, [self.plan, Plan(SUMMARY, self.inspection, after, writes)])


def step(rule: str, what: Message, place: Location) -> Fix:
    return Fix(notice(rule, what, location=place), what, safe=True)
