"""Find what breaks a profile: the files that dsh cannot read, and among the rest a smallest set that fails."""

from __future__ import annotations

from collections.abc import Collection
from typing import Literal

from dshconf.base import rules
from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, notice, passes
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.boot.homes.damaged_files import not_included
from dshconf.check.plugin_states import plugin_states
from dshconf.explain.plugins import PluginStatus
from dshconf.home.profiles import rewrite_problems
from dshconf.inspection import Inspection
from dshconf.mount.observed import with_boot
from dshconf.rescue.bisect.search import Culprit, SearchResult, doubts, search
from dshconf.rescue.bisect.trials import Trials
from dshconf.rescue.bisect.verdict import Verdict
from dshconf.rescue.partial.pieces import Piece
from dshconf.rescue.partial.readable_parts import ReadableParts
from dshconf.review.comparison.compare import compare
from dshconf.review.comparison.running_rows import is_off, runs_code
from dshconf.review.comparison.widening import Kind

_SEARCH_THOSE = msg("add --yes to search those too")


@frozen
class Bisection:
    unreadable: tuple[Finding, ...]
    refusal: Verdict | None  # what dsh says about those files
    rest: Verdict | None  # of everything else, if it was tried
    stock: Verdict | None  # set if it fails too
    culprits: tuple[Culprit, ...]
    trials: int
    notices: tuple[Finding, ...]
    failing: tuple[PluginStatus, ...] = ()  # the plugins that fail in whole or in part, though the rest passes

    @property
    def outcome(self) -> Literal["found", "passes", "stock-fails", "untested"]:
        if self.unreadable or self.culprits:
            return "found"
        if self.stock:
            return "stock-fails"
        return "untested" if self.rest and self.rest.untested else "passes"


def bisect(full: Inspection, trials: Trials, *, unprotected: bool = False) -> Bisection:
    """Find what breaks a profile. A test of the user's may run an agent, so keeps protections unless `unprotected`."""
    parts, goal = trials.parts, trials.goal
    unreadable = tuple(dict.fromkeys([*parts.mended, *parts.whole.boot_errors, *parts.fatal_damage]))
    if beyond := [problem for problem in unreadable if problem.rule.is_limit]:
        raise DshconfError(*beyond)
    if not passes(unwritable := rewrite_problems(full.stack.profile)):
        raise DshconfError(*unwritable)
    # A file that cannot be opened cannot be copied for dsh to try.
    can_copy = all(problem.rule is not rules.UNREADABLE_FILE for problem in unreadable)
    refusal = trials.of_originals(full) if unreadable and can_copy else None
    careful = bool(goal.command) and not unprotected
    notices = [*full.stack.notices, *full.stack.skipped, *unwritable]
    found = SearchResult()
    if parts.sound.boot_errors:
        notices.append(notice("not-searched", msg("every boot reads that .env, so nothing else could be tried")))
    elif careful and unreadable:
        message = msg(
            "your test was not run: what cannot be read may be what confines the agent or names your endpoint"
        )
        notices.append(notice("not-searched", message, msg("correct that first, or add --yes")))
    else:
        pinned = protecting(parts) if careful else []
        if pinned:
            pieces = listing(piece.label for piece in pinned)
            message = msg("every trial kept {pieces}, for your sandbox or endpoint", pieces=pieces)
            notices.append(notice("protections-kept", message, _SEARCH_THOSE))
        if goal.command:
            message = msg("your test runs without a seal, so plugins can change your files and reach hosts")
            notices.append(notice("unsealed", message))
        found = search(trials, parts.pieces.all, pinned=pinned)
        if found.stock and (goal.tool or goal.command) and parts.keeps_off and _has_disabled_code(parts):
            message = msg("no trial ran the plugins that you have disabled")
            notices.append(notice("protections-kept", message, _SEARCH_THOSE))
    notices += [*found.notices, *doubts(trials), *not_included(full.stack)]
    refusal = refusal if refusal and refusal.symptoms else None
    count, failing = len(trials.steps), _failing_plugins(full, trials, found)
    return Bisection(unreadable, refusal, found.rest, found.stock, found.culprits, count, tuple(notices), failing)


def _failing_plugins(full: Inspection, trials: Trials, found: SearchResult) -> tuple[PluginStatus, ...]:
    """Judge the plugins as `plugins --live` does, in the trial of all but the culprits."""
    if found.rest is None:
        return ()
    kept = frozenset(trials.parts.pieces.all) - {culprit.dropped for culprit in found.culprits}
    rest = trials.parts.for_trial(kept, trials.goal.tool)
    mount = with_boot(rest.mount, found.rest.boot) if found.rest.boot else rest.mount
    failing = {status.name: status for status in plugin_states(rest, mount) if status.cause}
    skipped = {layer.name for layer in full.stack.layers if layer.bundle and layer.status == "skipped"}
    if skipped - failing.keys():  # no trial lists these
        failing |= {status.name: status for status in plugin_states(full, full.mount) if status.name in skipped}
    return tuple(failing.values())


def _has_disabled_code(parts: ReadableParts) -> bool:
    mount = parts.sound.mount
    return any(runs_code(each) and is_off(mount, each) for each in mount.rows.values())


def protecting(parts: ReadableParts, kinds: Collection[Kind] = ("host", "permission")) -> list[Piece]:
    """Return the pieces without which the profile would widen in one of these ways."""
    lost = compare(parts.sound, parts.with_pieces(()), boots=True).widens
    found = parts.pieces.at(each.location for each in lost if each.kind in kinds)
    return [piece for piece in parts.pieces.all if piece in found]
