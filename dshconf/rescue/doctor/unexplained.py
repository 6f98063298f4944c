"""Bisect a failure that no finding explains, and make treatments of the culprits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.base.remedies import Command
from dshconf.mount.taken_rows import rows_of
from dshconf.rescue.bisect.search import Culprit, search
from dshconf.rescue.bisect.trials import Goal, Trials, Watch
from dshconf.rescue.bisect.verdict import Verdict, judge
from dshconf.rescue.doctor.examination import Examination
from dshconf.rescue.doctor.setting_aside import comment_out
from dshconf.rescue.doctor.steps import Treatment
from dshconf.rescue.doctor.switching_off import loses_by_switching_off, remove_bundle, switch_off
from dshconf.rescue.partial.pieces import Piece
from dshconf.rescue.partial.readable_parts import readable_parts
from dshconf.review.comparison.allowance import Allowance

_MOST_SINGLE_ROWS = 6  # of a bundle, to try one by one before the bundle goes as a whole


def asks_for_bisect(finding: Finding) -> bool:
    return any(isinstance(value, Command) and value.name == "bisect" for value in finding.hint.values())


def find_culprits(now: Examination, timeout: float, watch: Watch) -> list[list[Treatment]]:
    """Return the treatments of each culprit, the gentlest first."""
    inspection = now.inspection
    parts = replace(readable_parts(inspection, mend_bundles=False), keeps_off=Allowance(inspection))
    trials = Trials(parts, Goal(timeout=timeout), watch)
    if boot := now.mount.boot:  # the trial of the whole has been made
        trials.verdicts[frozenset(parts.pieces.all)] = replace(judge(inspection.mount, boot), boot=boot)
    return [list(_treatments(now, culprit)) for culprit in _caught_starting(trials) or _bisected(trials)]


def _caught_starting(trials: Trials) -> list[Culprit]:
    """Leave out each plugin that was starting when dsh ended. They count if the rest passes and each fails alone.

    One that starts alone may be the victim of another plugin or of the user's config, which only a bisection tells.
    """
    pieces = trials.parts.pieces.all
    rest = frozenset(pieces)
    suspects: list[Piece] = []
    while (verdict := trials.of(rest)).symptoms:
        found = rest & _was_starting(trials, verdict)
        if len(found) != 1:
            return []
        suspects += found
        rest -= found
    if verdict.untested:
        return []
    if len(pieces) == 1:
        trials = replace(trials, verdicts={})  # or the trial of the whole would confirm itself
    culprits = [Culprit((piece,), piece, trials.of(frozenset([piece]))) for piece in suspects]
    return culprits if all(each.dropped in _was_starting(trials, each.verdict) for each in culprits) else []


def _was_starting(trials: Trials, verdict: Verdict) -> frozenset[Piece]:
    is_noted = verdict.symptoms and verdict.boot and verdict.boot.last_running
    return frozenset(trials.parts.pieces.at(verdict.places) if is_noted else ())


def _bisected(trials: Trials) -> list[Culprit]:
    pieces = trials.parts.pieces.all
    culprits = search(trials, pieces).culprits
    rest = frozenset(pieces) - {culprit.dropped for culprit in culprits}
    return [culprit for culprit in culprits if _is_confirmed(trials, culprit, rest)]


def _is_confirmed(trials: Trials, culprit: Culprit, rest: frozenset[Piece]) -> bool:
    """A trial that fails by chance makes all its pieces seem to fail together, so that must show again."""
    if len(culprit.pieces) == 1 and len(trials.parts.pieces.all) > 1:
        return True  # it has failed among the others, and again alone
    rounds = (replace(trials, verdicts={}) for _ in culprit.pieces[:2])
    return all(again.of(rest | {culprit.dropped}).symptoms and not again.of(rest).symptoms for again in rounds)


def _treatments(now: Examination, culprit: Culprit) -> Iterator[Treatment]:
    mount, piece = now.mount, culprit.dropped
    message = msg("trials show that with {piece}, {failure}", piece=piece.label, failure=culprit.verdict.summary)
    bundle = piece.layer.name if piece.kind == "bundle" else None
    finding = Finding("found-by-trials", "error", message, location=piece.location, package=bundle)
    if bundle:
        rows = [each.row for each in rows_of(mount, bundle) if each.state != "off" and each.row.id]
        for row in rows[:_MOST_SINGLE_ROWS]:
            if not loses_by_switching_off(mount, row):
                yield switch_off(mount, finding, [row])
        yield remove_bundle(mount, finding, bundle)
        return
    for row in mount.rows:
        if piece.kind == "row" and row.id and row.origin[1:] == piece.location[1:]:
            yield switch_off(mount, finding, [row])
    yield from comment_out(now, finding, piece.location)
