"""The walk of `why`."""

from __future__ import annotations

from dshconf.analysis.mounting.unverified import Unverified
from dshconf.analysis.why.answer import Answer
from dshconf.report.findings import finding_json, finding_text, location_json
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, shorten, table
from dshconf.report.unverified import unverified_json, unverified_text
from dshconf.syntax.values import Mapping

_MARKS: dict[str, tuple[str, Style]] = {
    "passed": ("ok", "green"),
    "failed": ("FAILED", "red"),
    "unknown": ("unknown", "yellow"),
    "skipped": ("-", "dim"),
}


def why_json(answer: Answer, show: Presenter) -> Mapping:
    return {
        "subject": answer.subject,
        "kind": answer.kind,
        "preset": answer.preset,
        "available": answer.available,
        "row": answer.row and answer.row.label,
        "source": answer.source,
        "unverified": unverified_json(_unverified(answer), show),
        "steps": [
            {
                "step": step.name,
                "status": step.outcome,
                "message": show.text(step.message),
                **location_json(step.location),
            }
            for step in answer.steps
        ],
        "cause": answer.cause and finding_json(answer.cause, show),
    }


def why_text(answer: Answer, show: Presenter) -> list[Line]:
    words = ("is running", "is not running") if answer.kind in ("row", "package") else ("is available", "is missing")
    verdicts: dict[bool | None, tuple[str, Style]] = {
        True: (words[0], "green"),
        False: (words[1], "red"),
        None: ("may be there", "yellow"),
    }
    verdict, style = verdicts[answer.available]
    if answer.unverified:
        verdict, style = "should be available" if answer.available else "is not judged without a boot", "yellow"
    if answer.always_fails:
        verdict, style = "is sent, but cannot work", "red"
    scope = f" in preset {answer.preset}" if answer.preset else ""
    subject = answer.subject if answer.kind == "tool" else f"{answer.kind} {answer.subject}"
    lines: list[Line] = [[Span(f"{subject} {verdict}{scope}.", style)]]
    if answer.available and answer.origin:
        lines.append(["It is defined at ", Span(show.place(answer.origin), "cyan")])
    elif (answer.available or answer.unverified) and (row := answer.row):
        lines.append(
            [show.text(f'It comes from row "{row.label}" ({row.name}), at '), Span(show.place(row.origin), "cyan")]
        )
    cells: list[Line] = [
        [f"  {number}", step.name, Span(*_MARKS[step.outcome]), shorten(show.text(step.message), 140)]
        for number, step in enumerate(answer.steps, 1)
    ]
    closing = finding_text(answer.cause, show) if answer.cause else unverified_text(_unverified(answer), show)
    return [*lines, [], *table(cells), *([[], *closing] if closing else [])]


def _unverified(answer: Answer) -> list[Unverified]:
    return [Unverified(answer.row, answer.unverified)] if answer.row and answer.unverified else []
