"""Plan a boot with as much of the user's configuration as works."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import get_args

from dshconf.base import rules
from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location, Related, cause_of, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, joined, msg
from dshconf.boot.process.error_output import abridged, gist
from dshconf.composition.layers import Layer
from dshconf.inspection import Inspection
from dshconf.rescue.bisect.minimize import Priorities, find_faults
from dshconf.rescue.bisect.run import protecting
from dshconf.rescue.bisect.search import Culprit, doubts, errors, places, search
from dshconf.rescue.bisect.trials import Trials
from dshconf.rescue.bisect.verdict import Verdict
from dshconf.rescue.launch.plan import LaunchPlan, Shadow
from dshconf.rescue.launch.shadow_plan import check_working_directory, finish_plan
from dshconf.rescue.partial.pieces import Piece
from dshconf.rescue.partial.readable_parts import ReadableParts, damage_at
from dshconf.review.comparison.widening import Kind, RowKey
from dshconf.syntax.damaged_patches import UnreadableLines
from dshconf.syntax.values import as_text, truthy


@frozen
class Salvage:
    parts: ReadableParts
    kept: Inspection
    dropped: tuple[Piece, ...]
    notices: tuple[Finding, ...]

    @property
    def needed(self) -> list[RowKey]:
        """The rows that were switched off by an entry with which dsh fails."""
        entries = [piece.value for piece in self.dropped if piece.kind == "entry"]
        return [(None, as_text(entry.get("id"))) for entry in entries if truthy(entry.get("disabled"))]


def salvage(parts: ReadableParts, trials: Trials | None) -> Salvage:
    """Leave out what cannot be read, then what `check` knows to be fatal, then whatever fails in `trials`."""
    check_working_directory(parts.whole)
    precious = protecting(parts, get_args(Kind))  # of two pieces that fail together, a restriction is kept
    culprits = known_to_be_fatal(parts, precious)
    notices = [*parts.whole.stack.notices, *_about_files(parts)]
    left = [piece for piece in parts.pieces.all if all(piece is not culprit.dropped for culprit in culprits)]
    later = [notice("not-tried", msg("a dry run boots nothing, so a real one may find more to leave out"))]
    if trials:
        found = search(trials, left, precious=precious)
        if found.stock:
            raise DshconfError(*notices, *_stock_failure(found.stock), *doubts(trials))
        culprits += found.culprits
        later = doubts(trials)
        if not (found.culprits or (found.rest and found.rest.untested)):
            later = [note for note in later if note.rule.topic == "seal"]
    dropped = tuple(culprit.dropped for culprit in culprits)
    kept = parts.with_pieces([piece for piece in left if piece not in dropped])
    return Salvage(parts, kept, dropped, (*notices, *map(left_out, culprits), *later))


def plan_salvage(full: Inspection, saved: Salvage, arguments: tuple[str, ...], *, unrestricted: bool) -> LaunchPlan:
    """Plan the boot of what was salvaged, with the restrictions of `full`."""
    stack = saved.kept.stack
    bundles = tuple(layer for layer in stack.layers if layer.bundle)
    users = tuple(layer for layer in stack.layers if layer.is_users)
    shadow = Shadow(bundles, kept=users, files=saved.parts.packages)
    plan = LaunchPlan(stack, (), arguments, {}, shadow, saved.notices)
    return finish_plan(full, saved.kept, plan, unrestricted=unrestricted, needed=saved.needed, with_config=())


def known_to_be_fatal(parts: ReadableParts, precious: Sequence[Piece]) -> list[Culprit]:
    """The same search as by boots, so that a fault of two entries, or one that shows in a shipped row, is placed."""

    @cache
    def fatal(chosen: frozenset[Piece]) -> dict[tuple[str, Location | None], Finding]:
        found = {(error.rule_id, error.location): error for error in errors(parts.with_pieces(chosen))}
        stock = fatal(frozenset()) if chosen and found else {}
        return {key: error for key, error in found.items() if key not in stock}

    def symptoms(chosen: frozenset[Piece]) -> list[tuple[str, Location | None]]:
        return list(fatal(chosen)) if chosen else []

    def priorities(chosen: frozenset[Piece]) -> Priorities[Piece]:
        return Priorities(parts.pieces.at(places(fatal(chosen).values())))

    return [
        Culprit(fault.pieces, fault.dropped, Verdict(EMPTY, cause=next(iter(fatal(frozenset(fault.pieces)).values()))))
        for fault in find_faults(parts.pieces.all, symptoms, priorities, precious)
    ]


def left_out(culprit: Culprit) -> Finding:
    verdict, piece = culprit.verdict, culprit.dropped
    related = [
        Related(other.location, msg("it fails only together with {piece}, which is kept", piece=other.label))
        for other in culprit.pieces
        if other is not piece
    ]
    if cause := verdict.cause:
        if cause.location and cause.location[1:] != piece.location[1:]:
            related.append(Related(cause.location, msg("the fault is here")))
        finding = _reworded(cause, "left-out", msg("left out {piece}", piece=piece.label))
    else:
        related += _said(verdict)[:4]
        message = msg("left out {piece}: with it, {outcome}", piece=piece.label, outcome=verdict.summary)
        finding = notice("left-out", message)
    return replace(finding, location=piece.location, related=tuple(related))


def _said(verdict: Verdict) -> tuple[Related, ...]:
    lines = abridged([line.strip() for line in gist(verdict.output)])
    return tuple(Related(Location(None, None), line) for line in lines)


def _stock_failure(stock: Verdict) -> list[Finding]:
    message = msg(
        "nothing can be salvaged: even without your patches and added bundles, {outcome}", outcome=stock.summary
    )
    hint = msg("try --recover --stock, which also leaves out the packages that are installed in the profile")
    return [*filter(None, [stock.cause]), Finding("cannot-salvage", "error", message, hint, None, _said(stock))]


def _about_files(parts: ReadableParts) -> Iterator[Finding]:
    stack = parts.whole.stack
    for problem in parts.mended:
        yield _reworded(problem, "mended", msg("used a mended copy"))
    if stack.profile.problem:
        done = msg("used the bundles that can be made out, and no other key")
        yield _reworded(stack.profile.problem, "manifest-fallback", done)
    for layer in stack.layers:
        if layer.bundle:
            yield from (_reworded(problem, "left-out", msg("left out")) for problem in layer.problems[:1])
        elif layer.problems:
            yield from about_damage(layer, parts.damage[layer])


def about_damage(layer: Layer, damage: Sequence[UnreadableLines]) -> Iterator[Finding]:
    if not layer.patch_count and any(problem.rule is not rules.EMPTY_PATCH_FILE for problem in layer.problems):
        yield from (_reworded(problem, "left-out", msg("left out the whole file")) for problem in layer.problems[:1])
        return
    explained = []
    for problem in layer.problems:
        if lost := damage_at(damage, problem.location):
            explained.append(lost)
            yield _reworded(problem, "left-out", _lines_left_out(lost))
        elif problem.rule.spares_entries:
            yield _reworded(problem, "mended", msg("read past this"))
        else:
            yield _reworded(problem, "left-out", msg("left out this entry"))
    for lost in damage:
        if lost not in explained:
            place = Location(layer.name, layer.name, lost.error.line)
            yield notice("left-out", joined([_lines_left_out(lost), lost.error.cause], ": "), lost.error.hint, place)


def _lines_left_out(lost: UnreadableLines) -> Message:
    if lost.first_line == lost.last_line:
        return msg("left out line {line}", line=lost.first_line)
    return msg("left out lines {first}-{last}", first=lost.first_line, last=lost.last_line)


def _reworded(problem: Finding, rule: str, done: Message) -> Finding:
    return replace(problem, rule_id=rule, severity="note", message=joined([done, cause_of(problem)], ": "))
