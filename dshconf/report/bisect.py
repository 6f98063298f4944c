"""The answer of `bisect`, and the progress of trials."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from dshconf.base.findings import Finding
from dshconf.base.messages import EMPTY, Message, listing, msg, plural, say
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import CHECK_LIVE, Command, Option
from dshconf.base.results import INLINE, result
from dshconf.boot.process.error_output import abridged, gist
from dshconf.explain.plugins import PluginStatus
from dshconf.operations.bisect import Bisected
from dshconf.report import shown
from dshconf.report.encoding import result_of
from dshconf.report.findings import excerpt, finding_text, in_brackets, label, next_line
from dshconf.report.plugins import reasons_table
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, joint, paragraphs, shorten, titled, width
from dshconf.rescue.bisect.search import Culprit
from dshconf.rescue.bisect.trials import TrialProgress
from dshconf.rescue.bisect.verdict import Verdict
from dshconf.syntax.values import as_text, truthy, value_at

_SALVAGE = Command("launch", options=(Option("salvage"),))


@result()
class TrialOutcome(NamedTuple):
    summary: Message
    output: str
    cause: Finding | None


@result(trial=INLINE)
class FoundFault(NamedTuple):
    culprits: list[shown.Related]  # more than one if they fail only together
    trial: TrialOutcome


@result()
class FoundFaults(NamedTuple):
    outcome: Literal["found", "passes", "stock-fails", "untested"]
    culprits: list[shown.Related]  # those of all faults
    faults: list[FoundFault]
    stock: TrialOutcome | None  # set if the stock profile fails too
    trials: int
    failing_plugins: tuple[PluginStatus, ...]  # those that fail in whole or in part, and do not fail a trial


@result_of(Bisected)
def _faults(bisected: Bisected, show: Presenter) -> FoundFaults:
    found = bisected.bisection

    def trial(verdict: Verdict | None) -> TrialOutcome:
        if verdict is None:
            return TrialOutcome(EMPTY, "", None)
        return TrialOutcome(verdict.summary, "\n".join(_said(verdict, show, found.unreadable)), verdict.cause)

    faults = []
    for problem in found.unreadable:
        finding = show.finding(problem)
        line = shown.Related(location=finding.location or shown.NOWHERE, message=finding.message)
        faults.append(FoundFault([line], trial(found.refusal)._replace(cause=problem)))
    for culprit in found.culprits:
        lines = [shown.Related(location=show.location(p.location), message=show.text(p.label)) for p in culprit.pieces]
        faults.append(FoundFault(lines, trial(culprit.verdict)))
    culprits = list(dict.fromkeys(line for fault in faults for line in fault.culprits))
    stock = trial(found.stock) if found.stock else None
    return FoundFaults(found.outcome, culprits, faults, stock, found.trials, found.failing)


def step_text(step: TrialProgress, show: Presenter) -> Line:
    head = show.text(msg("trial {number}, {subject}:", number=step.number, subject=step.subject)) + joint(" ")
    if step.verdict is None:
        return [head, say("{seconds:.0f} s", seconds=step.seconds)]
    style: Style = "yellow" if step.verdict.untested else "green"
    summary = Span(show.text(step.verdict.summary), "red" if step.verdict.symptoms else style)
    return [head, summary, in_brackets(say("{seconds:.1f} s", seconds=step.seconds))]


def _said(verdict: Verdict | None, show: Presenter, about: Sequence[Finding] = ()) -> list[str]:
    """The parser's message can quote a secret that only the line it is `about` gives away."""
    lines = [show.words(line) for line in abridged(gist(show.text(verdict.output)))] if verdict else []
    for problem in about:
        lines = [show.text_about(problem.location, line) for line in lines]
    return [shorten(line.expandtabs(), 400) for line in lines]


def bisection_text(bisected: Bisected, show: Presenter) -> list[Line]:
    found, salvageable = bisected
    count = len(found.unreadable) + len(found.culprits)
    blocks: list[list[Line]] = []
    if count:
        trials = plural("{count} trial", "{count} trials", found.trials)
        title = plural("Found {count} fault in {trials}.", "Found {count} faults in {trials}.", count, trials=trials)
        blocks.append([[Span(title.render(), "bold")]])
    blocks += [finding_text(problem, show) for problem in found.unreadable]
    blocks.append(_quoted(_said(found.refusal, show, found.unreadable)))
    blocks += [list(_culprit_text(culprit, show)) for culprit in found.culprits]
    if found.stock:
        blocks.append(list(_stock_text(found.stock, show)))
    elif found.rest and found.rest.untested:
        doubt = msg("It is not known whether the whole profile passes: {outcome}.", outcome=found.rest.summary)
        if count:
            doubt = msg("It is not known whether the rest passes: {outcome}.", outcome=found.rest.summary)
        blocks.append([[Span(show.text(doubt), "yellow")]])
    elif found.rest and not count:
        blocks.append(list(_passing_text(found.rest, show, has_failing=bool(found.failing))))
    elif found.rest:
        rest = msg("With the rest, {outcome}.", outcome=found.rest.summary)
        blocks.append([[show.text(rest) if found.failing else say("Everything else passes.")]])
        if salvageable:
            start = msg("To start dsh with it now, and change no file: {command}", command=_SALVAGE)
            blocks[-1].append([show.hint(start)])
    return paragraphs(*blocks, list(_failing_text(found.failing, show)))


def _failing_text(failing: Sequence[PluginStatus], show: Presenter) -> Iterator[Line]:
    if not failing:
        return
    title = plural(
        "{count} plugin fails without stopping dsh:", "{count} plugins fail without stopping dsh:", len(failing)
    )
    yield [Span(title.render(), "yellow")]
    for line in reasons_table(failing, show):
        yield ["  ", *line]
    yield next_line(show.hint(msg("`{command}` shows the lines at fault", command=CHECK_LIVE)))


def _quoted(said: Sequence[str]) -> list[Line]:
    title = "  " + titled(say("output"))
    return [[Span(" " * width(title) if n else title, "dim"), line] for n, line in enumerate(said)]


def _culprit_text(culprit: Culprit, show: Presenter) -> Iterator[Line]:
    verdict, pieces = culprit.verdict, listing(each.label for each in culprit.pieces)
    if len(culprit.pieces) > 1:
        message = msg("with {pieces} together, {outcome}", pieces=pieces, outcome=verdict.summary)
    else:
        message = msg("with {piece}, {outcome}", piece=pieces, outcome=verdict.summary)
    yield [label("error", "culprit"), joint(": "), show.text(message)]
    for piece in culprit.pieces:
        yield [Span("  --> ", "dim"), ":".join(str(part) for part in piece.location[1:] if part)]
        yield from excerpt(piece.location, show, context=False)
    cause = show.finding(verdict.cause) if verdict.cause else None
    if cause:
        yield [Span("  " + say("cause") + joint(":  "), "dim"), cause.message, in_brackets(show.place(cause.location))]
    yield from _quoted(_said(verdict, show))
    if cause and cause.hint and culprit.dropped.kind != "bundle":
        yield next_line(cause.hint)
    else:
        yield next_line(show.hint(_next_step(culprit)))


def _next_step(culprit: Culprit) -> Message:
    piece = culprit.dropped
    name = value_at(piece.value, "id")
    if piece.kind == "bundle":
        remove = Command("bundle remove", (piece.layer.name,))
        return msg("take the bundle off the list with `{command}`, until a release of it works", command=remove)
    if piece.kind == "row" and truthy(name) and piece.layer.kind == "profile":
        return msg("correct the row or its plugin, or run `{command}`", command=Command("disable", (as_text(name),)))
    return msg("correct or remove one of them") if len(culprit.pieces) > 1 else msg("correct or remove it")


def _stock_text(stock: Verdict, show: Presenter) -> Iterator[Line]:
    yield [Span(show.text(msg("The stock profile does not pass either: {outcome}.", outcome=stock.summary)), "yellow")]
    yield [say("So no patch or added bundle can be blamed by leaving it out.")]
    yield from _quoted(_said(stock, show))
    if stock.cause:
        yield from finding_text(stock.cause, show)
    else:
        check = Command("check")
        step = msg(
            "run `{command}` for what lies outside the patches; if it finds nothing, reinstall dsh", command=check
        )
        yield next_line(show.hint(step))


def _passing_text(whole: Verdict, show: Presenter, *, has_failing: bool) -> Iterator[Line]:
    if has_failing:
        yield [show.text(msg("Nothing to find by trials: with everything in place, {outcome}.", outcome=whole.summary))]
        return
    message = msg("Nothing to find: with everything in place, {outcome}.", outcome=whole.summary)
    yield [Span(show.text(message), "green")]
    yield from _quoted(_said(whole, show))
    step = msg(
        "for rows that fail without stopping dsh, run `{command}`; or test with --tool or --run", command=CHECK_LIVE
    )
    yield next_line(show.hint(step))
