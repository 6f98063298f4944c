"""Find which pieces of a backup work beside today's files, by the search that a salvage makes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import get_args

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, cause_of, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, listing, msg
from dshconf.base.remedies import Command
from dshconf.boot.process.command_line import boot_command
from dshconf.check.plugin_states import plugin_states
from dshconf.explain.plugins import PluginStatus
from dshconf.mount.observed import with_boot
from dshconf.mount.state import Mount
from dshconf.mount.taken_rows import rows_of
from dshconf.rescue.bisect.minimize import find_faults
from dshconf.rescue.bisect.run import protecting
from dshconf.rescue.bisect.search import Culprit, doubts, search
from dshconf.rescue.bisect.trials import Trials
from dshconf.rescue.bisect.verdict import Verdict
from dshconf.rescue.launch.salvage import known_to_be_fatal, left_out
from dshconf.rescue.partial.pieces import Piece
from dshconf.review.comparison.widening import Kind

_UNDO = msg("if dsh does not work afterwards, run `{command}`", command=Command("undo"))


@frozen
class Sifted:
    kept: tuple[Piece, ...]
    notices: tuple[Finding, ...]  # why each of the others is left out
    proof: tuple[Finding, ...] = ()  # what the last trial showed, or that there was none


def sift(trials: Trials) -> Sifted:
    """Leave out what `check` knows to be fatal, what fails in a trial, and the bundles of which nothing runs."""
    parts = trials.parts
    precious = protecting(parts, get_args(Kind))
    culprits = known_to_be_fatal(parts, precious)
    kept = [piece for piece in parts.pieces.all if all(piece is not culprit.dropped for culprit in culprits)]
    notices = [_left_out(culprit) for culprit in culprits]
    if not kept:
        return Sifted((), tuple(notices))
    stack = parts.sound.stack
    try:
        boot_command(stack.runtime, stack.profile.name)
    except DshconfError as error:
        message = msg("no trial has proved this merge: {cause}", cause=cause_of(error.findings[0]))
        return Sifted(tuple(kept), tuple(notices), (Finding("unproven", "warning", message, _UNDO),))
    while True:
        found = search(trials, kept, precious=precious)
        if found.stock:
            raise DshconfError(*_fails_anyway(found.stock), *doubts(trials))
        assert found.rest
        notices += map(_left_out, found.culprits)
        kept = [piece for piece in kept if all(piece is not culprit.dropped for culprit in found.culprits)]
        mount, failing = _outcome(trials, kept)
        if takers := _takers(trials, kept, precious):
            for piece, victim in takers.items():
                message = msg(
                    "left out {piece}, since it takes a name from {plugin}, which works today",
                    piece=piece.label,
                    plugin=victim,
                )
                notices.append(notice("left-out", message))
                kept.remove(piece)
            continue
        dead = [piece for piece in kept if piece.kind == "bundle" and _is_dead(failing.get(piece.layer.name), mount)]
        if not dead:
            return Sifted(tuple(kept), tuple(notices), (*_proof(trials, found.rest), *_still_failing(failing)))
        for piece in dead:
            reason = failing[piece.layer.name].reason
            notices.append(notice("left-out", msg("left out {piece}: {reason}", piece=piece.label, reason=reason)))
            kept.remove(piece)


def _left_out(culprit: Culprit) -> Finding:
    """The advice on a bundle is about its rows, which the profile will not have."""
    finding = left_out(culprit)
    return replace(finding, hint=EMPTY) if culprit.dropped.kind == "bundle" else finding


def _outcome(trials: Trials, chosen: Collection[Piece]) -> tuple[Mount, dict[str, PluginStatus]]:
    """Return the rows as a trial has them, and the plugins that fail in it."""
    tried, boot = trials.parts.for_trial(chosen), trials.of(frozenset(chosen)).boot
    mount = with_boot(tried.mount, boot) if boot else tried.mount
    return mount, {status.name: status for status in plugin_states(tried, mount) if status.cause}


def _takers(trials: Trials, kept: Sequence[Piece], precious: Collection[Piece]) -> dict[Piece, str]:
    """Find the returning plugins that take a tool or a service from one of today's, each with that one's name."""
    today = trials.parts.for_trial(())
    todays = {status.name for status in plugin_states(today, today.mount)}
    suspects = [piece for piece in kept if piece.kind != "entry" and piece not in precious]
    base = frozenset(kept).difference(suspects)

    @cache
    def losers(chosen: frozenset[Piece]) -> set[str]:
        _, failing = _outcome(trials, base | chosen)
        found = {name for name, status in failing.items() if status.cause and status.cause.rule.is_clash} & todays
        return found - _outcome(trials, base)[1].keys() if found else found

    return {fault.dropped: min(losers(frozenset(fault.pieces))) for fault in find_faults(suspects, losers)}


def _is_dead(status: PluginStatus | None, mount: Mount) -> bool:
    """Such a bundle gives nothing, and may still have switched off what it was to replace."""
    if status is None or status.state != "failed" or status.tools:
        return False
    return not any(each.may_run or each.not_judged for each in rows_of(mount, status.name))


def _proof(trials: Trials, verdict: Verdict) -> list[Finding]:
    stack = trials.parts.sound.stack
    if verdict.untested or verdict.symptoms:
        message = msg("no trial has proved this merge: {cause}", cause=verdict.summary)
        return [Finding("unproven", "warning", message, _UNDO), *doubts(trials)]
    message = msg("in a trial of the merged files, {outcome}", outcome=verdict.summary)
    if stack.runtime.is_apps_alone(stack.profile.name):
        message = msg(
            "in a trial of the merged files outside the app, {outcome}; the app's own window is unproven",
            outcome=verdict.summary,
        )
        return [notice("unproven", message, _UNDO), *doubts(trials)]
    return [notice("proved", message), *doubts(trials)]


def _still_failing(names: Collection[str]) -> list[Finding]:
    if not names:
        return []
    message = msg("these do not stop dsh, but fail in whole or in part: {plugins}", plugins=listing(names))
    return [notice("partial", message, msg("see `{command}`", command=Command("doctor")))]


def _fails_anyway(verdict: Verdict) -> list[Finding]:
    message = msg("nothing was merged: even without the backup, {outcome}", outcome=verdict.summary)
    hint = EMPTY if verdict.untested else msg("mend that first; see `{command}`", command=Command("doctor"))
    return [*filter(None, [verdict.cause]), Finding("cannot-merge", "error", message, hint)]
