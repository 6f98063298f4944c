"""Treat one profile: plan the gentlest remedy of each finding, try them together, and keep those that help."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding
from dshconf.editing.consent import idle_restrictions, widenings
from dshconf.editing.plan import Plan
from dshconf.editing.rows.shared_files import others_after
from dshconf.home.stack import Selection
from dshconf.rescue.bisect.trials import Watch
from dshconf.rescue.doctor.comebacks import comebacks
from dshconf.rescue.doctor.examination import Examination, Standing, fault_of
from dshconf.rescue.doctor.steps import LOSSES, Kind, Planned, Treatment, after_steps, is_shared
from dshconf.rescue.doctor.treatments import PlannerOf, alike_fixes, joined_fixes, treatments
from dshconf.rescue.doctor.unexplained import asks_for_bisect, find_culprits

Examine = Callable[[Selection, bool], Examination]  # the flag asks for a trial, where one can be had


@dataclass(eq=False)
class _Batch:
    """The steps that one trial is to try."""

    alike: dict[Treatment, list[Treatment]]  # the fixes that can be planned as one
    size: int  # the most parts that it may have
    steps: list[Planned] = field(default_factory=list)
    parts: set[Treatment] = field(default_factory=set)

    @property
    def room(self) -> int:
        return self.size - len(self.parts)


@dataclass(eq=False)
class Search:
    selection: Selection
    examine: Examine  # it should remember, since some states are asked about again
    examine_afresh: Examine
    planner_of: PlannerOf
    timeout: float
    watch: Watch
    unshared: tuple[Kind, ...] = ()  # the treatments that may write only files of this profile
    steps: list[Planned] = field(default_factory=list)
    withheld: list[Treatment] = field(default_factory=list)  # they would widen what the user's files allow
    _tried: set[Treatment] = field(default_factory=set)
    _failed: list[Finding] = field(default_factory=list)  # a remedy of each was tried in vain
    _of_stopped_rows: set[Treatment] = field(default_factory=set)  # their rows did not run anyway
    _batch_size: int = sys.maxsize  # how many treatments are tried at once

    @property
    def now(self) -> Examination:
        return self._with(self.steps)

    def run(self) -> None:
        earlier = list(comebacks(self.now.inspection))
        self._follow_findings()
        if self._is_unexplained():
            self._follow_trials()
            self._follow_findings()
        self._drop_false_suspicions()
        self._spare_victims()
        if self.now.works:
            self._bring_back(earlier)

    def _with(self, steps: Iterable[Planned], *, live: bool = True) -> Examination:
        return self.examine(after_steps(self.selection, steps), live)

    def _follow_findings(self) -> None:
        while batch := self._next_batch():
            after, parts = self._with([*self.steps, *batch]), [part for step in batch for part in step.treatment.parts]
            if not after.is_worse_than(self.now):
                useless = [step for step in batch if not _has_helped(step.treatment, after)]
                self._failed += [step.treatment.finding for step in useless]
                self.steps = self._without([*self.steps, *batch], useless)
                self._batch_size = max(self._batch_size, 2 * len(parts))
            elif len(parts) > 1:
                self._batch_size = len(parts) // 2
                self._tried -= set(parts)
            else:
                self._failed.append(parts[0].finding)
                if after.starves_a_guard_of(self.now):
                    self.withheld.append(parts[0])

    def _next_batch(self) -> list[Planned]:
        """Plan the next treatment of each finding. Nothing is switched off while something can still be mended."""
        now = self.now
        faults, batch = now.faults, _Batch(alike_fixes(now), self._batch_size)
        if unreadable := [fault for fault in faults if now.is_unreadable(fault)]:
            faults = unreadable  # the others rest on files that were read in part
        for may_lose in (False, True):
            for fault in faults:
                if batch.room:
                    self._add_step(now, fault, batch, may_lose=may_lose)
            if batch.steps:
                break
        return batch.steps

    def _add_step(self, now: Examination, fault: Finding, batch: _Batch, *, may_lose: bool) -> None:
        for treatment in treatments(now, fault, self.planner_of):
            if treatment.kind in LOSSES and (not may_lose or now.may_only_lack_a_port(fault)):
                return
            if treatment in batch.parts:
                return  # one remedy cures both
            if treatment in self._tried:
                continue
            alike = [each for each in batch.alike.get(treatment, ()) if each not in self._tried][: batch.room]
            whole = joined_fixes(alike) if len(alike) > 1 else treatment
            self._tried.update(whole.parts)
            if (mounted := now.row_of(fault)) and mounted.is_broken:
                self._of_stopped_rows.add(treatment)
            if step := self._plan(whole, [*self.steps, *batch.steps]):
                batch.steps.append(step)
                batch.parts.update(whole.parts)
                return

    def _plan(self, treatment: Treatment, earlier: Sequence[Planned]) -> Planned | None:
        """Plan a treatment after some steps. None if it changes nothing, is refused or would widen."""
        selection = after_steps(self.selection, earlier)
        try:
            plan = treatment.planner(selection)
        except DshconfError:
            return None
        if treatment.kind in self.unshared and is_shared(plan):
            return None
        if treatment.joined:
            unfixed = set(map(fault_of, plan.unfixed))
            self.withheld += (part for part in treatment.joined if fault_of(part.finding) in unfixed)
        elif (plan.undecided and not plan.writes) or (plan.writes and _widens(treatment, plan)):
            self.withheld.append(treatment)
            return None
        return Planned(treatment, plan.without_facts()) if plan.writes else None

    def _without(self, steps: list[Planned], dropped: Sequence[Planned]) -> list[Planned]:
        """Leave some steps out, and plan those after them again."""
        kept: list[Planned] = []
        is_stale = False
        for step in steps:
            if any(step is each for each in dropped):
                is_stale = True
            elif again := self._plan(step.treatment, kept) if is_stale else step:
                kept.append(again)
        return kept

    def _is_unexplained(self) -> bool:
        """Tell whether a trial has failed, and no finding says why or its remedies did not help."""
        now = self.now
        if now.standing is Standing.USABLE or not now.mount.boot or now.may_only_lack_a_port():
            return False
        in_vain = set(map(fault_of, self._failed))
        errors = [fault for fault in now.faults if fault.severity == "error"]
        return all(asks_for_bisect(error) or fault_of(error) in in_vain for error in errors)

    def _follow_trials(self) -> None:
        """Take every culprit out for sure, and then see for each whether a gentler treatment is enough."""
        before = self.now
        culprits = [ways for ways in find_culprits(before, self.timeout, self.watch) if ways]
        surest = [ways[-1] if len(ways) > 2 else ways[0] for ways in culprits]
        best = self._planned(surest, self.steps)
        for number, ways in enumerate(culprits):
            for way in ways:
                chosen = [*surest[:number], way, *surest[number + 1 :]]
                steps = self._planned(chosen, self.steps)
                if any(step.treatment is way for step in steps) and self._with(steps).gets_further_than(before):
                    surest, best = chosen, steps
                    break
        if self._with(best).gets_further_than(before):
            self.steps = best

    def _planned(self, wanted: Iterable[Treatment], earlier: Sequence[Planned]) -> list[Planned]:
        steps = list(earlier)
        for treatment in wanted:
            if step := self._plan(treatment, steps):
                steps.append(step)
        return steps

    def _drop_false_suspicions(self) -> None:
        """A plugin that was only suspected stays on, if dsh does as well with it."""
        for treatment in [step.treatment for step in self.steps if step.treatment.is_suspicion]:
            fewer = self._without(self.steps, [step for step in self.steps if step.treatment is treatment])
            with_it = self._with(fewer)
            if not (
                self.now.standing > with_it.standing or with_it.has(treatment.finding) or _is_new(with_it, self.now)
            ):
                self.steps = fewer

    def _spare_victims(self) -> None:
        """A plugin stays on if it runs in a further trial. It had failed by chance, or beside one that is now off."""
        losses = [step for step in self.steps if step.treatment.kind in LOSSES]
        stopped = [step for step in losses if step.treatment in self._of_stopped_rows]
        by_files = self._with(self._without(self.steps, stopped), live=False)
        doubtful = [step for step in stopped if by_files.runs(step.treatment.finding)]
        if not doubtful:
            return
        again = self.examine_afresh(after_steps(self.selection, self._without(self.steps, doubtful)), True)
        victims = [step for step in doubtful if again.runs(step.treatment.finding)]
        fewer = self._without(self.steps, victims)
        if not _does_harm(again if len(victims) == len(doubtful) else self._with(fewer), self.now):
            self.steps = fewer

    def _bring_back(self, candidates: list[Treatment]) -> None:
        """Try them together, first by their files and then in a trial, and drop those that a finding names."""
        for live in (False, True):
            while candidates:
                steps = self._planned(candidates, self.steps)
                candidates = [step.treatment for step in steps[len(self.steps) :]]
                after, before = self._with(steps, live=live), self._with(self.steps, live=live)
                if not _does_harm(after, before):
                    break
                blamed = [each for each in candidates if _is_blamed(each, after)]
                candidates = [each for each in candidates if each not in blamed]
                if not blamed:
                    candidates = self._harmless(candidates, live=live)
                    break
        self.steps = self._planned(candidates, self.steps)

    def _harmless(self, candidates: list[Treatment], *, live: bool) -> list[Treatment]:
        before, kept = self._with(self.steps, live=live), list[Treatment]()
        for candidate in candidates:
            after = self._with(self._planned([*kept, candidate], self.steps), live=live)
            if not _does_harm(after, before):
                kept.append(candidate)
        return kept


def _widens(treatment: Treatment, plan: Plan) -> bool:
    if (may_widen := treatment.may_widen) is None:
        return False
    profiles = [(plan.before, plan.after), *others_after(plan.before, plan.writes)]
    return bool(widenings(profiles, lambda _, widening: not may_widen(widening)) or idle_restrictions(profiles))


def _has_helped(treatment: Treatment, after: Examination) -> bool:
    """A fix of the text has been proved by its planner. An override has helped only if its plugin now runs."""
    if treatment.kind in ("mend", "move-aside") and treatment.may_widen is None:
        return True
    mounted = after.row_of(treatment.finding)
    still_fails = treatment.kind == "override" and mounted is not None and mounted.is_foreign and mounted.is_broken
    return not (still_fails or after.has(treatment.finding))


def _is_new(after: Examination, before: Examination) -> bool:
    """Tell whether one examination has a failure, or a row that it could not judge, which another lacks."""
    has_doubt = len(after.mount.not_judged) > len(before.mount.not_judged)
    return has_doubt or not all(before.has(fault) for fault in after.failures)


def _does_harm(after: Examination, before: Examination) -> bool:
    return _is_new(after, before) or after.is_worse_than(before)


def _is_blamed(comeback: Treatment, after: Examination) -> bool:
    row, package = comeback.finding.row, comeback.finding.package
    return any((row and fault.row == row) or (package and fault.package == package) for fault in after.failures)
