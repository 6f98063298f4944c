"""Choose a fix for each finding, and apply one after another until none is left."""

from __future__ import annotations

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Related, with_further_step
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import SAFE_FIX, UNSAFE_FIX, Option
from dshconf.check.accepted import is_ignored
from dshconf.check.rules import RULES
from dshconf.check.run import check
from dshconf.editing.fixes.context import FixContext
from dshconf.editing.fixes.file_text import FileText
from dshconf.editing.plan import Fix, Plan, foresee, to_bytes, to_text
from dshconf.editing.rows.shared_files import others_after
from dshconf.editing.rows.targets import is_installed
from dshconf.editing.text.line_edits import LineEdits
from dshconf.editing.writes import Write, change_mode, planned_bytes
from dshconf.fs.entries import read_mode
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.review.comparison.new_findings import new_findings
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.repairs import Mend, Repair

if TYPE_CHECKING:
    from dshconf.editing.consent import Agrees, Consent

_Proposal = tuple[Finding, Repair]
_MAKE_PRIVATE = Repair("", msg("makes it private"))
# A trial reads its file again, and for some rules composes the rows again. A row costs as much as this many characters.
_MOST_TRIALS, _MOST_CHARACTERS, _ROW_CHARACTERS = 50, 300_000, 50


@frozen(eq=False)
class _State:
    inspection: Inspection
    writes: dict[Path, Write]
    file_texts: dict[Path, FileText | None] = field(default_factory=dict)

    @cached_property
    def findings(self) -> list[Finding]:
        return check(self.inspection)

    @cached_property
    def faults(self) -> set[Hashable]:
        return set(map(_fault, self.findings))


def _proposals(inspection: Inspection, findings: Iterable[Finding]) -> Iterator[tuple[Finding, Repair]]:
    """Yield the fixes that `plan_fixes` would try on the files on disk.

    One that costs too much to prove is left out.
    """
    state, budget = _State(inspection, {}), _MOST_CHARACTERS
    # `check --live` adds findings of its own to those of the rules.
    fixable = [finding for finding in findings if finding.rule_id in RULES and RULES[finding.rule_id].is_fixable]
    for finding in fixable[:_MOST_TRIALS]:
        if _is_too_open(finding):
            yield finding, _MAKE_PRIVATE
        elif (cost := _cost(inspection, finding)) <= budget:
            budget -= cost
            if repair := _propose(state, finding):
                yield finding, repair


def _cost(inspection: Inspection, finding: Finding) -> int:
    file, stack = str(_file_of(finding)), inspection.stack
    cost = len(stack.texts.seen.get(file, ""))
    aliased = any(s.document.aliased for layer in stack.layers for s in layer.sources if s.file == file)
    recomposes = RULES[finding.rule_id].recomposes
    if recomposes == "always" or (aliased and recomposes == "with aliases"):
        cost += _ROW_CHARACTERS * len(inspection.rows)
    return cost


def with_fixes(inspection: Inspection, findings: Sequence[Finding]) -> list[Finding]:
    """Add the fix of its rule to the hint of each finding that has one, which makes it a remedy of the finding."""
    offered = {}
    for finding, repair in _proposals(inspection, findings):
        step = msg("`{command}` {effect}", command=SAFE_FIX if repair.safe else UNSAFE_FIX, effect=repair.what)
        offered[finding] = with_further_step(finding, step)
    return [offered.get(finding, finding) for finding in findings]


def plan_fixes(
    selection: Selection,
    *,
    unsafe: bool = False,
    ignore: Collection[str] = (),
    only: Collection[Finding] | None = None,
    agrees: Agrees | None = None,
) -> Plan:
    """Plan the fixes of a profile's findings, or `only` of some, and of those that they hid in their files.

    One that widens what the text allows is left out, unless `agrees`. Fixes are checked against the files as those
    before them left them, so a second run finds nothing to do.
    """
    from dshconf.editing.secret_copies import kept_private

    before = Inspection.load(replace(selection, thorough=True))
    state = first = _State(before, {})

    named, files = set(map(_fault, only or ())), set(map(_file_of, only or ()))

    def is_wanted(finding: Finding) -> bool:
        if is_ignored(finding, ignore):
            return False
        if only is None or _fault(finding) in named:
            return True
        return _file_of(finding) in files and _fault(finding) not in first.faults

    # Fixes that got a yes are tried again without those that did not, and that must not ask again.
    planner = _Planner(is_wanted, cache(agrees) if agrees else None)
    fixes: list[Fix] = []
    unreadable, count = state, 0  # the last state that dsh cannot read, and the number of fixes until then
    while step := planner.step(state, False) or (unsafe and planner.step(state, True)):
        state = step[0]
        fixes += (Fix(finding, repair.what, repair.safe) for finding, repair in step[1])
        if state.inspection.stack.fatal:
            unreadable, count = state, len(fixes)
    starts_again = before.stack.fatal and not state.inspection.stack.fatal
    if starts_again and not planner.may_start(before, state, fixes[count]):
        state, fixes = unreadable, fixes[:count]
    writes = tuple(write for write in state.writes.values() if write.before != write.after)
    too_open = {_file_of(f): f for f in state.findings if _is_too_open(f) and is_wanted(f)}
    writes += tuple(change_mode(file, 0o600) for file in too_open)
    fixes += (Fix(finding, _MAKE_PRIVATE.what, safe=True) for finding in too_open.values())
    rules = listing(dict.fromkeys(fix.finding.rule_id for fix in fixes))
    plan = Plan(
        f"fix {rules!s}".strip(),
        before,
        state.inspection,
        writes,
        tuple(planner.agreed),
        fixes=tuple(fixes),
        undecided=tuple(part.refusal for part in planner.declined.values()),
        unfixed=tuple(part.finding for part in planner.declined.values()),
    )
    return kept_private(plan)


def _is_too_open(finding: Finding) -> bool:
    if os.name != "posix" or not RULES[finding.rule_id].makes_private:
        return False
    file = Path(os.path.realpath(_file_of(finding)))
    return file.is_file() and bool((read_mode(file) or 0) & 0o077)


class _Declined(NamedTuple):
    finding: Finding
    refusal: Finding  # it says what the fix would widen


@dataclass(eq=False, repr=False)
class _Planner:
    is_wanted: Callable[[Finding], bool]
    agrees: Agrees | None
    seen: set[tuple[Path, str]] = field(default_factory=set)  # so that no two fixes take turns for ever
    agreed: list[Finding] = field(default_factory=list)
    declined: dict[Hashable, _Declined] = field(default_factory=dict)  # by `_fault`

    def step(self, state: _State, unsafe: bool) -> tuple[_State, list[_Proposal]] | None:
        """Apply the first fix that works, and with it those of its rule that are about other rows and other lines."""
        for first in self._usable(state, state.findings, unsafe):
            declined = len(self.declined)
            step = self._step_from(first, state, unsafe)
            while not step and len(self.declined) > declined and _fault(first[0]) not in self.declined:
                declined = len(self.declined)  # only others were declined, so it is tried without them
                step = self._step_from(first, state, unsafe)
            if step:
                return step
        return None

    def _step_from(self, first: _Proposal, state: _State, unsafe: bool) -> tuple[_State, list[_Proposal]] | None:
        file, rule, declined = _file_of(first[0]), first[0].rule, len(self.declined)
        later = state.findings[state.findings.index(first[0]) + 1 :]
        by_row = {f.row or f: f for f in reversed(later) if (f.rule, _file_of(f)) == (rule, file)}
        by_row.pop(first[0].row or "", None)
        file_text = state.file_texts[file]
        assert file_text
        edits, batch = LineEdits(file_text.text), []
        for finding, repair in chain([first], self._usable(state, reversed(by_row.values()), unsafe)):
            if not edits.add(repair.text):
                break
            batch.append((finding, repair._replace(text="")))  # or it would hold the whole file once for each fix
        found = state.writes[file].before if file in state.writes else _as_judged(state.inspection, file)
        while batch and len(self.declined) == declined:
            write = Write(file, found, to_bytes(text := edits.text(len(batch))))
            with contextlib.suppress(DshconfError):
                after = _State(foresee(state.inspection, [write]), state.writes | {file: write})
                if _is_better(state, after, batch) and self._is_allowed(file_text, text, after, batch):
                    self.seen.update([(file, text), (file, first[1].text)])
                    return after, batch
            del batch[len(batch) // 2 :]  # fixes on lines apart can still be at odds, as when they leave no entry
        return None

    def _usable(self, state: _State, findings: Iterable[Finding], unsafe: bool) -> Iterator[_Proposal]:
        for finding in findings:
            if not self.is_wanted(finding) or _fault(finding) in self.declined:
                continue
            repair = _propose(state, finding)
            if repair and (repair.safe or unsafe) and (_file_of(finding), repair.text) not in self.seen:
                yield finding, repair

    def _is_allowed(self, file_text: FileText, text: str, after: _State, batch: list[_Proposal]) -> bool:
        """Tell whether some fixes widen nothing, or the user agrees to each one that does.

        Of several fixes, each answers for what widens in its own row. If anything else does, they have to be split.
        """
        repairs, before = [repair for _, repair in batch], file_text.inspection
        are_mends = all(isinstance(repair, Mend) for repair in repairs)
        if are_mends and (before.stack.fatal or all(repair.safe for repair in repairs)):
            return True  # they only make dsh read what is written
        from dshconf.editing.consent import is_side_effect, widenings_by_row
        from dshconf.editing.secret_copies import copied_secrets

        profiles = [(before, after.inspection), *file_text.readers.changed_by(text)]
        widened = widenings_by_row(profiles, is_side_effect if are_mends else None)
        copied = copied_secrets(before, after.inspection, file_text.file)
        if not (widened or copied):
            return True
        if len(batch) == 1:
            answers = [self._ask_for(batch[0], list(chain(*widened.values())), copied)]
        elif copied or not widened.keys() <= {finding.row for finding, _ in batch if finding.row}:
            return False
        elif not are_mends and any(isinstance(fix, Mend) and each.row in widened for each, fix in batch):
            return False  # less of what a mend widens needs a yes
        else:
            answers = [self._ask_for(each, widened[each[0].row], []) for each in batch if each[0].row in widened]
        if not all(answer.is_agreed for answer in answers):
            return False
        self.agreed += (answer.finding for answer in answers)
        return True

    def _ask_for(self, proposal: _Proposal, widened: list[Related], copied: list[Related]) -> Consent:
        finding, repair = proposal
        rule, effect = finding.rule_id, repair.what
        if widened:
            message = msg("the fix of {rule} ({effect}) widens what your files allow", rule=rule, effect=effect)
        else:
            message = msg("the fix of {rule} ({effect}) copies a secret from another layer", rule=rule, effect=effect)
        return self._ask(finding, message, [*widened, *copied])

    def may_start(self, before: Inspection, after: _State, fix: Fix) -> bool:
        """Tell whether dsh may be made to start by this fix: it then heeds every restriction, or the user agrees."""
        from dshconf.editing.consent import idle_restrictions

        widened = idle_restrictions([(before, after.inspection), *others_after(before, list(after.writes.values()))])
        rule = fix.finding.rule_id
        message = msg("after the fix of {rule} dsh starts, and ignores lines that restrict it", rule=rule)
        if not widened:
            return True
        answer = self._ask(fix.finding, message, widened)
        if answer.is_agreed:
            self.agreed.append(answer.finding)
            return True
        hint = msg("it is not written; correct those lines and run this again, or add {option}", option=Option("yes"))
        self.declined[_fault(fix.finding)] = _Declined(fix.finding, replace(answer.finding, hint=hint))
        self.agreed.clear()  # those fixes came after it
        return False

    def _ask(self, finding: Finding, message: Message, widened: list[Related]) -> Consent:
        from dshconf.editing.consent import decide

        answer = decide(self.agrees, message, finding.location, widened)
        if not answer.is_agreed:
            self.declined[_fault(finding)] = _Declined(finding, answer.finding)
        return answer


def _fault(finding: Finding) -> Hashable:
    """Return what a finding is about, wherever other fixes move its line."""
    return finding.rule, _file_of(finding), finding.row, finding.key, finding.subject


def _is_better(before: _State, after: _State, batch: list[_Proposal]) -> bool:
    """The findings are gone, and no file that could be read has become unreadable."""
    stacks, (finding, repair) = (before.inspection.stack, after.inspection.stack), batch[0]
    broken = [{_file_of(problem) for problem in (*stack.fatal, *stack.skipped)} for stack in stacks]
    if _file_of(finding) in broken[1] - broken[0]:
        return False
    if batch[1:]:
        gone = Counter((each.rule, each.row) for each in new_findings(after.findings, before.findings))
        return gone >= Counter((each.rule, each.row) for each, fix in batch if not fix.leaves_finding)
    # An equal finding may have moved up into its line.
    was, now = (stack.texts.seen[str(_file_of(finding))] for stack in stacks)
    return repair.leaves_finding or finding not in after.findings or len(now) < len(was)


def _propose(state: _State, finding: Finding) -> Repair | None:
    inspection, file = state.inspection, _file_of(finding)
    rule = RULES[finding.rule_id]
    fixers = rule.fixes if inspection.stack.fatal else (*rule.fixes, *rule.row_fixes)
    if not (fixers and (file_text := _file_text(state, file, finding))):
        return None
    context = FixContext(file_text, finding)
    for fixer in fixers:
        with contextlib.suppress(UnreadableError, DshconfError):
            repair = fixer(context)
            # A note is harmless, and an unsafe fix could change what the user meant.
            if repair and repair.text != context.text and (repair.safe or finding.severity != "note"):
                return repair
    return None


def _file_text(state: _State, file: Path, finding: Finding) -> FileText | None:
    if file not in state.file_texts:
        data = None
        if _is_users(file, state.inspection, finding):
            data = state.writes[file].after if file in state.writes else _as_judged(state.inspection, file)
        state.file_texts[file] = None if data is None else FileText(state.inspection, file, to_text(data))
    return state.file_texts[file]


def _file_of(finding: Finding) -> Path:
    return Path((finding.location and finding.location.file) or "")


def _as_judged(inspection: Inspection, file: Path) -> bytes | None:
    """A file's bytes, as the finding saw them. If it has changed since, the transaction will notice the difference."""
    data, judged = planned_bytes(file, inspection.stack.selection.pending), inspection.stack.texts.seen[str(file)]
    return data if data is None or decode(data) == judged else judged.encode()


def _is_users(file: Path, inspection: Inspection, finding: Finding) -> bool:
    """The profile's manifest, the user's patches, and those of a bundle that its author is checking."""
    stack = inspection.stack
    own = {str(stack.profile.manifest_file)}
    if RULES[finding.rule_id].fixes_any_file and finding.location and finding.location.layer in (None, str(file)):
        own.add(str(file))
    for layer in stack.layers:
        if layer.is_users or (layer.bundle and layer.bundle.is_unpublished):
            own.update(layer.files)
    return str(file) in own and str(file) in stack.texts.seen and not is_installed(file, stack.selection)
