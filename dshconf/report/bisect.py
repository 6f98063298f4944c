"""The answer of `bisect`, and the progress of trials."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dshconf.findings import Finding, Location, Related, counted
from dshconf.hints import CHECK_LIVE, Command, Option, phrase
from dshconf.messages import listing
from dshconf.operations.bisect import Bisected
from dshconf.report.findings import excerpt, finding_json, finding_text, location_json
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, shorten
from dshconf.running.bisect.search import Culprit
from dshconf.running.bisect.trials import TrialProgress
from dshconf.running.bisect.verdict import Verdict
from dshconf.running.process.error_output import abridged, gist
from dshconf.syntax.values import Mapping, as_text, truthy, value_at

_RULE = "culprit"
_SALVAGE = Command("launch", options=(Option("salvage"),))


def step_text(step: TrialProgress, show: Presenter) -> Line:
    head = show.text(f"trial {step.number}, {step.subject}: ")
    if step.verdict is None:
        return [head, f"{step.seconds:.0f} s"]
    style: Style = "red" if step.verdict.symptoms else "yellow" if step.verdict.untested else "green"
    return [head, Span(show.text(step.verdict.summary), style), Span(f" ({step.seconds:.1f} s)", "dim")]


def _said(verdict: Verdict | None, show: Presenter, about: Sequence[Finding] = ()) -> list[str]:
    """The parser's message can quote a secret that only the line it is `about` gives away."""
    lines = [line.render() for line in abridged(gist(show.text(verdict.output)))] if verdict else []
    for problem in about:
        lines = [show.finding(Finding("", "note", line, location=problem.location)).message for line in lines]
    return [shorten(line.expandtabs(), 400) for line in lines]


def _lines(culprit: Culprit) -> list[Related]:
    return [Related(piece.location, piece.label) for piece in culprit.pieces]


def bisection_json(bisected: Bisected, show: Presenter) -> Mapping:
    found = bisected.bisection

    def verdict_json(verdict: Verdict | None) -> Mapping:
        return {
            "summary": show.text(verdict.summary) if verdict else "",
            "output": "\n".join(_said(verdict, show, found.unreadable)),
            "cause": finding_json(verdict.cause, show) if verdict and verdict.cause else None,
        }

    def fault(lines: Sequence[Related], verdict: Verdict | None) -> Mapping:
        places = [location_json(place) | {"message": show.text(message)} for place, message in lines]
        return {"culprits": places, **verdict_json(verdict)}

    faults: list[Mapping] = [
        fault([Related(problem.location or Location(None, None), show.finding(problem).message)], found.refusal)
        | {"cause": finding_json(problem, show)}
        for problem in found.unreadable
    ]
    faults += [fault(_lines(culprit), culprit.verdict) for culprit in found.culprits]
    return {
        "outcome": found.outcome,
        "culprits": list({tuple(place.values()): place for each in faults for place in each["culprits"]}.values()),
        "faults": faults,
        "stock": verdict_json(found.stock) if found.stock else None,
        "trials": found.trials,
    }


def bisection_text(bisected: Bisected, show: Presenter) -> list[Line]:
    found, salvageable = bisected
    count = len(found.unreadable) + len(found.culprits)
    blocks: list[list[Line]] = []
    if count:
        blocks.append([[Span(f"Found {counted(count, 'fault')} in {counted(found.trials, 'trial')}.", "bold")]])
    blocks += [finding_text(problem, show) for problem in found.unreadable]
    blocks.append(_quoted(_said(found.refusal, show, found.unreadable)))
    blocks += [list(_culprit_text(culprit, show)) for culprit in found.culprits]
    if found.stock:
        blocks.append(list(_stock_text(found.stock, show)))
    elif found.rest and found.rest.untested:
        subject = "the rest" if count else "the whole profile"
        blocks.append([[Span(show.text(f"It is not known whether {subject} passes: {found.rest.summary}."), "yellow")]])
    elif found.rest and not count:
        blocks.append(list(_passing_text(found.rest, show)))
    elif found.rest:
        rest = "Everything else passes."
        blocks.append(
            [
                [rest],
                *([[f"To start dsh with it now, and change no file: {show.hint((_SALVAGE,))}"]] * salvageable),
            ]
        )
    return [line for block in blocks if block for line in ([], *block)][1:]


def _quoted(said: Sequence[str]) -> list[Line]:
    return [[Span("  output: " if not n else " " * 10, "dim"), line] for n, line in enumerate(said)]


def _culprit_text(culprit: Culprit, show: Presenter) -> Iterator[Line]:
    verdict, piece = culprit.verdict, culprit.dropped
    together = " together" if len(culprit.pieces) > 1 else ""
    message = f"with {listing(each.label for each in culprit.pieces)}{together}, {verdict.summary}"
    yield [Span(f"error[{_RULE}]", "red"), ": ", show.text(message)]
    for place, _ in _lines(culprit):
        yield [Span("  --> ", "dim"), ":".join(str(part) for part in place[1:] if part)]
        yield from excerpt(place, show, context=False)
    cause = verdict.cause and show.finding(verdict.cause)
    if cause:
        where = show.place(cause.location)
        yield [Span("  cause:  ", "dim"), cause.message, Span(f" ({where})" if where else "", "dim")]
    yield from _quoted(_said(verdict, show))
    name = value_at(piece.value, "id")
    if piece.kind == "bundle":
        step = phrase("update the bundle, or take it off the list with ", Command("bundle remove", (piece.layer.name,)))
    elif cause and cause.hint:
        step = cause.hint
    elif piece.kind == "row" and truthy(name) and piece.layer.kind == "profile":
        step = phrase("correct the row or its plugin, or run ", Command("disable", (as_text(name),)))
    else:
        step = "correct or remove one of them" if together else "correct or remove it"
    yield [Span("  next: ", "bold"), show.hint(step)]


def _stock_text(stock: Verdict, show: Presenter) -> Iterator[Line]:
    yield [Span(show.text(f"The stock profile does not pass either: {stock.summary}."), "yellow")]
    yield ["So no patch or added bundle can be blamed by leaving it out."]
    yield from _quoted(_said(stock, show))
    if stock.cause:
        yield from finding_text(stock.cause, show)
    else:
        step = phrase(
            "run ", Command("check"), " for what lies outside the patches; if it finds nothing, reinstall dsh"
        )
        yield [Span("  next: ", "bold"), show.hint(step)]


def _passing_text(whole: Verdict, show: Presenter) -> Iterator[Line]:
    yield [Span(show.text(f"Nothing to find: with everything in place, {whole.summary}."), "green")]
    yield from _quoted(_said(whole, show))
    hint = phrase("for rows that fail without stopping dsh, run ", CHECK_LIVE, "; or test with --tool or --run")
    yield [Span("  next: ", "bold"), show.hint(hint)]
