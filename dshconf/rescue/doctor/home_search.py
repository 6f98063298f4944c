"""Treat the profiles of one home in turn. They share files, so a remedy for one must not harm another."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import get_args

from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.editing.plan import Plan
from dshconf.editing.scaffold import profile_dir
from dshconf.fs.copying import MODULES
from dshconf.home.pending import Pending
from dshconf.home.profiles import PATCH_FILE
from dshconf.home.stack import Selection
from dshconf.mount.tools import surfaces
from dshconf.rescue.doctor.examination import Examination, Standing, fault_of
from dshconf.rescue.doctor.search import Examine, Search
from dshconf.rescue.doctor.steps import LOSSES, Kind, Planned, Treatment, after_steps, as_one, is_shared

SUMMARY = "doctor --fix"  # of its write, in the history


@frozen(eq=False)
class Treated:
    """A profile as it is, and as it would be after the steps of all profiles."""

    before: Examination
    after: Examination
    steps: list[Planned]
    withheld: list[Treatment]

    @property
    def name(self) -> str:
        return self.before.name

    @property
    def is_proven(self) -> bool:
        """Whether dsh has started in a trial with all the steps."""
        return self.after.mount.ready is not None

    def withholds_remedy_of(self, finding: Finding) -> bool:
        return fault_of(finding) in self._withheld_faults

    @cached_property
    def _withheld_faults(self) -> set[Hashable]:
        return {fault_of(treatment.finding) for treatment in self.withheld}

    @cached_property
    def lost_tools(self) -> list[str]:
        """The tools that the model has today, or would have if dsh started, and will not have."""
        if self.after is self.before:
            return []
        before, after = self.before.mount, self.after.mount
        running = self.after.running
        # Behind a fault that stops dsh, a row may seem to run that a later trial shows to fail.
        findings = (part.finding for step in self.steps for part in step.treatment.parts)
        failing = {finding.row for finding in findings if finding.rule.loses_row or finding.rule.is_clash}
        if self.before.standing is Standing.DEAD:
            running |= {row.address for row in before.rows if row.label in failing}
        stopped = (mounted for row, mounted in before.rows.items() if mounted.may_run and row.address not in running)
        had = [tool.name for mounted in stopped for tool in mounted.tools if not tool.off_by]
        if self.before.standing is not Standing.DEAD and bool(before.ready) == bool(after.ready):
            had += [name for surface in surfaces(before).values() for name in surface.names]
        has = {name for surface in surfaces(after).values() for name in surface.names}
        return sorted(set(had) - has) if self.after.standing is not Standing.DEAD else []


def remembering(examine: Examine) -> Examine:
    """Examine no state of a profile twice. The files of other profiles are no part of its state."""
    known: dict[tuple[str, Pending, bool], Examination] = {}

    def remembered(selection: Selection, live: bool) -> Examination:
        key = selection.profile, _own_part(selection), live
        if key not in known:
            known[key] = examine(selection, live)
        return known[key]

    return remembered


def _own_part(selection: Selection) -> Pending:
    own = profile_dir(selection)
    real_files = {file.resolve() for file in (*own.glob("*"), own / PATCH_FILE, selection.home / PATCH_FILE)}

    def is_read(path: Path) -> bool:
        if not path.is_relative_to(own.parent) or path.resolve() in real_files:
            return True
        return path.is_relative_to(own) or path.is_relative_to(own.parent / MODULES)

    pending = selection.pending
    contents = sorted((file, data) for file, data in pending.contents if is_read(file))
    return Pending(tuple(contents), tuple(filter(is_read, pending.private)), tuple(filter(is_read, pending.moved)))


def treat_home(
    selections: Sequence[Selection],
    bystanders: Callable[[], list[Selection]],
    examine: Examine,
    search_of: Callable[[Selection], Search],
) -> list[Treated]:
    """Treat some profiles. `bystanders` gives the others of the home, which are tried only if a shared file changes."""
    befores = [examine(selection, True) for selection in selections]
    steps: list[Planned] = []
    searches = []
    for selection in selections:
        for unshared in ((), LOSSES, get_args(Kind)):
            search = replace(search_of(after_steps(selection, steps)), unshared=unshared)
            search.run()
            shared = [step for step in search.steps if is_shared(step.plan)]
            others = [each for each in (*selections, *bystanders()) if each is not selection] if shared else []
            if not any(_harms(after_steps(other, steps), shared, examine) for other in others):
                break
        steps += search.steps
        searches.append(search)
    return [
        Treated(before, examine(after_steps(selection, steps), True), search.steps, search.withheld)
        for selection, before, search in zip(selections, befores, searches, strict=True)
    ]


def _harms(other: Selection, steps: list[Planned], examine: Examine) -> bool:
    """A text that is mended may switch a row off in every profile, since the user wrote that. `doctor` may not."""
    before, after = examine(other, True), examine(after_steps(other, steps), True)
    switches_off = any(step.treatment.kind in LOSSES for step in steps)
    return after.is_worse_than(before) or (switches_off and after.has_lost_a_row_of(before))


def plan_of(treated: Sequence[Treated]) -> Plan | None:
    """Join all steps into one transaction, which `undo` reverts through any profile that it changes."""
    plans = [step.plan for each in treated for step in each.steps]
    if not plans:
        return None
    plan = as_one(SUMMARY, plans)
    changed = (each.before.inspection.stack.selection for each in treated if each.after is not each.before)
    return replace(plan, also_through=tuple(each for each in changed if each.profile != plan.selection.profile))
