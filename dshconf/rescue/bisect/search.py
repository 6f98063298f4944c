"""Lead the search through real trials: find a part of the profile that passes, then what spoils the rest."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from dshconf.base.findings import Finding, Location, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.check.run import check
from dshconf.explain.why.lookup import why
from dshconf.inspection import Inspection
from dshconf.mount.tools import choose_preset
from dshconf.rescue.bisect.minimize import Priorities, find_faults, smallest
from dshconf.rescue.bisect.trials import Trials
from dshconf.rescue.bisect.verdict import Verdict
from dshconf.rescue.partial.pieces import Piece


@frozen
class Culprit:
    pieces: tuple[Piece, ...]  # more than one if they fail only together
    dropped: Piece  # the one without which the rest was tried
    verdict: Verdict


@frozen
class SearchResult:
    culprits: tuple[Culprit, ...] = ()
    stock: Verdict | None = None  # set if it fails too, so that there was nothing to compare with
    rest: Verdict | None = None  # of everything but the dropped pieces
    notices: tuple[Finding, ...] = ()


def errors(inspection: Inspection) -> list[Finding]:
    """Return what `check` knows to be fatal."""
    return [finding for finding in check(inspection) if finding.severity == "error"]


def places(findings: Iterable[Finding]) -> Iterator[Location | None]:
    for finding in findings:
        yield finding.location
        yield from (related.location for related in finding.related)


def search(
    trials: Trials, pieces: Collection[Piece], *, pinned: Collection[Piece] = (), precious: Collection[Piece] = ()
) -> SearchResult:
    """Search `pieces`, with `pinned` in every trial. Of two that fail together, the `precious` one is kept."""
    if not (whole := trials.of(frozenset(pieces))).symptoms:
        return SearchResult(rest=whole)
    base = _passing_part(trials, pieces, frozenset(pinned))
    if base is None:
        # Why a tool is missing shows best beside everything that might have brought it.
        stock, part = trials.of(frozenset(pinned)), trials.parts.with_pieces(pieces if trials.goal.tool else pinned)
        return SearchResult(stock=replace(stock, cause=stock.cause or next(iter(_suspicions(trials, part)), None)))

    def priorities(chosen: frozenset[Piece]) -> Priorities[Piece]:
        part, at = trials.parts.with_pieces(base | chosen), trials.parts.pieces.at
        likely = [*trials.of(base | chosen).places, *places(_suspicions(trials, part))]
        return Priorities(at(likely), at(finding.location for finding in check(part) if finding.severity == "warning"))

    suspects = [piece for piece in pieces if piece not in base]
    faults = find_faults(suspects, lambda chosen: trials.of(base | chosen).symptoms, priorities, precious)
    culprits = [Culprit(fault.pieces, fault.dropped, _explained(trials, base, fault.pieces)) for fault in faults]
    added = listing(piece.label for piece in pieces if piece in base and piece not in pinned)
    message = msg("the stock profile passes only with {pieces}, so every further trial had that too", pieces=added)
    rest = trials.of(frozenset(pieces) - {fault.dropped for fault in faults})
    return SearchResult(tuple(culprits), rest=rest, notices=(notice("stock-extended", message),) if added else ())


def _explained(trials: Trials, base: frozenset[Piece], pieces: Iterable[Piece]) -> Verdict:
    """The verdict on `pieces`, with a cause if one is known, and without what a passing trial prints too."""
    verdict, usual = trials.of(chosen := base.union(pieces)), set(trials.of(base).output.splitlines())
    cause = verdict.cause or next(iter(_suspicions(trials, trials.parts.with_pieces(chosen))), None)
    output = "\n".join(line for line in verdict.output.splitlines() if line not in usual)
    return replace(verdict, cause=cause, output=output)


def _suspicions(trials: Trials, part: Inspection) -> list[Finding]:
    if (fatal := errors(part)) or not trials.goal.tool:
        return fatal
    preset = trials.goal.preset or choose_preset(part.mount, None)
    answer = why(part.mount, part.why_context, trials.goal.tool, preset)
    return [answer.cause] if answer.cause and answer.available is False else []


def _passing_part(trials: Trials, pieces: Collection[Piece], pinned: frozenset[Piece]) -> frozenset[Piece] | None:
    """The stock profile. If the tool, or the agent itself, is not in it, then with what brings that."""

    def passes(added: Iterable[Piece]) -> bool:
        verdict = trials.of(pinned.union(added))
        return not (verdict.symptoms or verdict.untested)

    if passes(()):
        return pinned
    parts, tool = trials.parts, trials.goal.tool
    mounted = parts.with_pieces(pieces).mount.rows.values()
    makers = parts.pieces.at(m.row.origin for m in mounted if any(made.name == tool for made in m.tools))
    bundles = {piece for piece in pieces if piece.kind == "bundle"}
    for added in (makers, bundles, bundles | {piece for piece in pieces if piece.kind == "row"}):
        if (ordered := [piece for piece in pieces if piece in added and piece not in pinned]) and passes(ordered):
            return pinned.union(smallest(ordered, passes))
    return None


def doubts(trials: Trials) -> list[Finding]:
    """Return what the trials could not settle, or may have got wrong."""
    ended = [(step.seconds, step.verdict) for step in trials.steps if step.verdict]
    notices = list(dict.fromkeys(note for _, verdict in ended for note in verdict.notices))
    slowest = max((seconds for seconds, verdict in ended if not verdict.symptoms), default=0)
    if slowest > trials.goal.timeout / 2 and any(seconds >= trials.goal.timeout for seconds, _ in ended):
        message = msg(
            "a trial that passed took {seconds:.0f} s, so one that was taken to hang may only have been slow",
            seconds=slowest,
        )
        notices.append(notice("slow-trials", message, msg("run this again with a longer --timeout")))
    if any(verdict.untested for _, verdict in ended):
        message = msg("some trials gave no verdict, so there may be smaller sets of culprits, or further ones")
        notices.append(notice("untested", message))
    return notices
