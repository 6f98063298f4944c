"""List what may be done about a finding, the gentlest first."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from dshconf.base import rules
from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.base.remedies import MIGRATE, Command, Option, TextFix
from dshconf.check.fix_planner import plan_fixes
from dshconf.check.rules import RULES
from dshconf.check.verdict import fails_turns
from dshconf.composition.rows import Row
from dshconf.editing.plan import Plan
from dshconf.editing.rows.targets import choose_row
from dshconf.home.stack import Selection
from dshconf.mount.state import Mounted
from dshconf.mount.taken_rows import bundle_of, rows_of, taken_for
from dshconf.rescue.doctor.corrections import corrections
from dshconf.rescue.doctor.examination import Examination, Standing, fault_of
from dshconf.rescue.doctor.leftovers import is_leftover, tidy_up
from dshconf.rescue.doctor.setting_aside import comment_out, move_aside
from dshconf.rescue.doctor.side_files import side_file_treatments
from dshconf.rescue.doctor.steps import Kind, Planner, Treatment
from dshconf.rescue.doctor.switching_off import loses_by_switching_off, remove_bundle, switch_off
from dshconf.review.comparison.widening import Widening
from dshconf.runtime import roles

# Gives the planner of a suggested command, or None if only the user can run it.
PlannerOf: TypeAlias = Callable[[Command, Selection], Planner | None]
_MEND = msg("mend the text")
_KEEP_EVERYTHING = ("set", "unset", "enable", "bundle add", "bundle move", "preset default", MIGRATE.name)


def treatments(now: Examination, finding: Finding, planner_of: PlannerOf) -> Iterator[Treatment]:
    if is_leftover(now, finding):
        yield from tidy_up(now, finding)
        return
    yield from _text_fixes(now, finding)
    yield from corrections(now, finding)
    yield from side_file_treatments(now, finding)
    yield from move_aside(now, finding)
    yield from _edits(now, finding, planner_of)
    yield from _without_the_plugin(now, finding)
    yield from _without_an_id(now, finding)
    # Where a turn fails on the user's own words, only they know which model or prompt they want in its place.
    if finding.severity == "error" and now.standing is not Standing.USABLE and not fails_turns(finding):
        yield from comment_out(now, finding, finding.location)


def _text_fixes(now: Examination, finding: Finding) -> Iterator[Treatment]:
    rule = RULES.get(finding.rule_id)
    if not (rule and rule.is_fixable):
        return
    if now.is_unreadable(finding):
        # dsh may be made to start only once it heeds every restriction, which can take the other fixes too.
        subject = now.unreadable_places
        yield Treatment("mend", _MEND, finding, partial(_plan_every_fix, now=now), None, subject=subject)
    yield _text_fix(finding)


def _plan_every_fix(selection: Selection, now: Examination) -> Plan:
    spared = {fault.rule_id for fault in now.faults if is_leftover(now, fault)}
    return plan_fixes(selection, unsafe=True, ignore=spared)


def _text_fix(finding: Finding) -> Treatment:
    planner = partial(plan_fixes, unsafe=True, only=[finding])
    return Treatment("mend", _MEND, finding, planner, None, subject=fault_of(finding))


def alike_fixes(now: Examination) -> dict[Treatment, list[Treatment]]:
    """Map each fix of a text that dsh can read to all the fixes of its rule in its file."""
    groups: dict[Hashable, list[Treatment]] = {}
    found = {}
    for fault in now.faults:
        if not (now.is_unreadable(fault) or is_leftover(now, fault)):
            for fix in _text_fixes(now, fault):
                if fix not in found:
                    found[fix] = groups.setdefault((fault.rule, fault.location and fault.location.file), [])
                    found[fix].append(fix)
    return found


def joined_fixes(fixes: Sequence[Treatment]) -> Treatment:
    """Make one treatment of several fixes, for which the profile is read as often as for one."""
    planner = partial(plan_fixes, unsafe=True, only=[fix.finding for fix in fixes])
    return replace(fixes[0], planner=planner, joined=tuple(fixes))


def _commands(finding: Finding) -> list[Command]:
    commands = (remedy for remedy in finding.remedies if isinstance(remedy, Command))
    return [command for command in commands if not (command.has_blanks or isinstance(command, TextFix))]


def _edits(now: Examination, finding: Finding, planner_of: PlannerOf) -> Iterator[Treatment]:
    """Yield the suggested edits that switch nothing off."""
    mounted = now.row_of(finding)
    kind: Kind = "override" if finding.package or (mounted and mounted.is_foreign) else "mend"
    for command in (*_commands(finding), *_lacking_inject(finding, mounted)):
        planner = planner_of(command, now.inspection.stack.selection) if command.name in _KEEP_EVERYTHING else None
        if planner:
            what = msg("make the edit `{command}`", command=command)
            yield Treatment(kind, what, finding, planner, _may_revive(now, finding))


def _lacking_inject(finding: Finding, mounted: Mounted | None) -> Iterator[Command]:
    """A row can inject the tools for a plugin that has forgotten to."""
    if finding.rule is rules.MISSING_INJECT and mounted and mounted.row.id and "inject" not in mounted.row.data:
        options = (Option("preset", mounted.row.preset),) if mounted.row.preset else ()
        yield Command("set", (mounted.row.id, "inject", "[tools]"), options)


def _may_revive(now: Examination, finding: Finding) -> Callable[[Widening], bool]:
    """Allow one of dsh's rows that has no tool to come back, if dsh or its page cannot do without it.

    Where only tools wait for that row, switching it off was a way to take those tools away.
    """
    waiting = [mounted for mounted in now.mount.scopes[None] if mounted.state == "waiting"]
    stops_agents = any(mounted.row.name == roles.AGENT_LOOP for mounted in waiting)
    is_needed = finding.severity == "error" and (stops_agents or not any(mounted.tools for mounted in waiting))

    def may_revive(widening: Widening) -> bool:
        return is_needed and widening.kind == "row" and widening.key == ("disabled",)

    return may_revive


def _without_the_plugin(now: Examination, finding: Finding) -> Iterator[Treatment]:
    """Yield the ways to do without a plugin that does not run, or that harms the rest."""
    mount, is_error = now.mount, finding.severity == "error"
    own = now.row_of(finding)
    if finding.rule is rules.INCOMPATIBLE_VERSION and not is_error and not (own and taken_for(mount, own.row)):
        return  # dsh does without it at no cost, and a waiver or another release may bring it back
    row_sets, bundles = _suggested_rows(now, finding), _suggested_bundles(finding)
    is_plugin = own and own.row.id and own.package.kind in ("installed", "local", "missing")
    if own and is_plugin and (is_error or bundles) and not any(own.row in rows for rows in row_sets):
        row_sets.append([own.row])
    bundles += [bundle for rows in row_sets if (bundle := bundle_of(mount, rows[0]))]
    is_harmful, is_guess = is_error or finding.rule.harms_others, fails_turns(finding)
    incomplete = []  # these leave something lost that only taking the bundle off gives back
    for rows in row_sets:
        is_running = any(mount.rows[row].may_run for row in rows)
        if is_harmful or not is_running:
            way = switch_off(mount, finding, rows, is_suspicion=is_running and is_guess)
            if loses_by_switching_off(mount, rows[0]):
                incomplete.append(way)
            else:
                yield way
    for bundle in dict.fromkeys(bundles):
        is_running = any(mounted.may_run for mounted in rows_of(mount, bundle))
        if (is_harmful or incomplete or not is_running) and not _only_lacks_an_install(now, finding, bundle):
            yield remove_bundle(mount, finding, bundle, is_suspicion=is_running and is_guess)
    yield from incomplete


def _without_an_id(now: Examination, finding: Finding) -> Iterator[Treatment]:
    """No patch reaches a row without an id, so its own lines have to go."""
    own = now.row_of(finding)
    if not own or own.row.id or own.package.kind not in ("installed", "local"):
        return
    if finding in now.failures:
        for way in comment_out(now, finding, own.row.origin):
            yield replace(way, is_suspicion=own.may_run and fails_turns(finding))


def _suggested_rows(now: Examination, finding: Finding) -> list[list[Row]]:
    found = []
    for command in _commands(finding):
        if command.name == "disable" and command.arguments:
            preset = dict(command.options).get("preset")
            try:
                found.append([choose_row(list(now.mount.rows), name, preset) for name in command.arguments])
            except DshconfError:
                continue  # a log may name a row that is gone
    return found


def _suggested_bundles(finding: Finding) -> list[str]:
    return [command.arguments[0] for command in _commands(finding) if command.name == "bundle remove"]


def _only_lacks_an_install(now: Examination, finding: Finding, bundle: str) -> bool:
    """A profile that was copied without its packages needs one install, and no bundle taken off a dsh that starts."""
    profile = now.inspection.stack.profile
    if finding.rule is not rules.BUNDLE_NOT_INSTALLED or finding.is_fatal or not profile.dependency_key(bundle):
        return False
    return sum(fault.rule is finding.rule for fault in now.faults) > 1
