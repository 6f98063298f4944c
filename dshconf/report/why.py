"""The walk of `why`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from dshconf.base.messages import msg, say
from dshconf.base.results import INLINE, NOT_IN_JSON, Key, added, result
from dshconf.explain.why.answer import Answer, SubjectKind
from dshconf.explain.why.model_choice import ModelChoice
from dshconf.mount.unverified import Unverified
from dshconf.report import shown
from dshconf.report.encoding import result_of
from dshconf.report.findings import finding_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, paragraphs, shorten, styled, table
from dshconf.report.unverified import UnverifiedRow, unverified_row, unverified_text

_MARKS = {
    "passed": Span(say("ok"), "green"),
    "failed": Span(say("FAILED"), "red"),
    "unknown": Span(say("unknown"), "yellow"),
    "skipped": Span("-", "dim"),
}
_STEPS = {
    "bundle": say("bundle"),
    "row": say("row"),
    "services": say("services"),
    "preset": say("preset"),
    "conditions": say("conditions"),
    "name": say("name"),
}


@result(name=Key("step"), location=INLINE)
@dataclass(frozen=True, kw_only=True)
class Step:
    """One of the conditions that a tool must meet."""

    name: str
    status: Literal["passed", "failed", "unknown", "skipped"]
    message: str
    location: shown.Location | None


@result()
@dataclass(frozen=True, kw_only=True)
class SelectedModel:
    """The model of a new session, and the line that chooses it. A part is None where only a boot can tell."""

    provider: str | None
    model: str | None
    location: shown.Location | None


@result(
    unverified_rows=Key("unverified"),
    notices=NOT_IN_JSON,
    source=Key(after="row"),
    selected_model=Key("selectedModel", is_optional=True),
)
@dataclass(frozen=True, kw_only=True)
class Why:
    """Why a tool is there or not. `available` is None where only a boot can tell."""

    subject: str = added("")
    kind: SubjectKind = added("tool")
    preset: str | None = added()
    available: bool | None
    row: str | None = added()
    unverified_rows: tuple[UnverifiedRow, ...] = added(())
    steps: tuple[Step, ...]
    cause: shown.Finding | None
    notices: tuple[shown.Finding, ...]
    source: Literal["catalog", "source", "boot"] | None = field(default=None, compare=False)
    selected_model: SelectedModel | None = added()


@result_of(Answer)
def why_of(answer: Answer, show: Presenter) -> Why:
    steps = tuple(
        Step(name=s.name, status=s.outcome, message=show.text(s.message), location=show.optional_location(s.location))
        for s in answer.steps
    )
    return Why(
        subject=answer.subject,
        kind=answer.kind,
        preset=answer.preset,
        available=answer.available,
        row=answer.row.label if answer.row else None,
        unverified_rows=tuple(unverified_row(item, show) for item in _unverified(answer)),
        steps=steps,
        cause=show.finding(answer.cause) if answer.cause else None,
        notices=(),
        source=answer.source,
        selected_model=_selected_model(answer.choice, show) if answer.choice else None,
    )


def _selected_model(choice: ModelChoice, show: Presenter) -> SelectedModel:
    provider, model = (name and show.text(name) for name in (choice.provider, choice.model))
    return SelectedModel(provider=provider, model=model, location=show.optional_location(choice.location))


def _choice_text(choice: ModelChoice, show: Presenter) -> list[Line]:
    selected, place = _selected_model(choice, show), Span(show.place(choice.location), "cyan")
    provider, model = selected.provider, selected.model
    if provider is None or model is None:
        return [styled(msg("Only a boot can tell which model is selected, at {place}", place=place))]
    if choice.is_subject:
        sentence = msg(
            'It is selected: new sessions use "{model}" of provider "{provider}", by {place}',
            model=model,
            provider=provider,
            place=place,
        )
    else:
        sentence = msg(
            'It is not selected: new sessions use "{model}" of provider "{provider}", by {place}',
            model=model,
            provider=provider,
            place=place,
        )
    lines = [styled(sentence)]
    if choice.outranked:
        loser = Span(show.place(choice.outranked), "cyan")
        lines.append(styled(msg("That line outranks the one that chooses it, at {place}", place=loser)))
    return lines


def why_text(answer: Answer, show: Presenter) -> list[Line]:
    lines: list[Line] = [[_verdict(answer)]]
    if answer.available and answer.origin:
        lines.append(styled(msg("It is defined at {place}", place=Span(show.place(answer.origin), "cyan"))))
    elif (answer.available or answer.unverified) and (row := answer.row):
        label, plugin, place = show.text(row.label), show.text(str(row.name)), Span(show.place(row.origin), "cyan")
        origin = msg('It comes from row "{row}" ({plugin}), at {place}', row=label, plugin=plugin, place=place)
        lines.append(styled(origin))
    if answer.choice:
        lines += _choice_text(answer.choice, show)
    cells: list[Line] = [
        [f"  {number}", _STEPS[step.name], _MARKS[step.outcome], shorten(show.text(step.message), 140)]
        for number, step in enumerate(answer.steps, 1)
    ]
    closing = finding_text(answer.cause, show) if answer.cause else unverified_text(_unverified(answer), show)
    return paragraphs(lines, table(cells), closing)


def _verdict(answer: Answer) -> Span:
    name = {
        "tool": answer.subject,
        "row": say("row {name}", name=answer.subject),
        "package": say("package {name}", name=answer.subject),
        "skill": say("skill {name}", name=answer.subject),
        "provider": say("provider {name}", name=answer.subject),
        "model": say("model {name}", name=answer.subject),
    }[answer.kind]
    runs = answer.kind in ("row", "package")
    style: Style = "yellow"
    if answer.always_fails:
        verdict, style = msg("{name} is sent, but cannot work", name=name), "red"
    elif answer.available and answer.cause:
        verdict = msg("{name} is running in part", name=name)
    elif answer.unverified and answer.available:
        verdict = msg("{name} should be available", name=name)
    elif answer.unverified:
        verdict = msg("{name} is not judged without a boot", name=name)
    elif answer.available is None:
        verdict = msg("{name} may be there", name=name)
    elif answer.available:
        verdict, style = msg("{name} is running", name=name) if runs else msg("{name} is available", name=name), "green"
    else:
        verdict, style = msg("{name} is not running", name=name) if runs else msg("{name} is missing", name=name), "red"
    if answer.preset:  # a translation may put the preset first, as the scope of the whole clause
        return Span(say("{verdict} in preset {preset}.", verdict=verdict, preset=answer.preset), style)
    return Span(say("{verdict}.", verdict=verdict), style)


def _unverified(answer: Answer) -> list[Unverified]:
    return [Unverified(answer.row, answer.unverified)] if answer.row and answer.unverified else []
