"""Findings and locations, as text and JSON."""

from __future__ import annotations

from collections.abc import Iterable

from dshconf.findings import Finding, Location, Severity
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, shorten
from dshconf.syntax.values import Mapping

STYLES: dict[Severity, Style] = {"error": "red", "warning": "yellow", "note": "cyan"}
_MOST_RELATED = 8


def location_json(location: Location | None) -> Mapping:
    return dict((location or Location(None, None))._asdict())


def finding_json(found: Finding, show: Presenter) -> Mapping:
    finding = show.finding(found)
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "hint": finding.hint,
        **location_json(finding.location),
        **({"package": show.text(found.package)} if found.package else {}),
        "related": [location_json(place) | {"message": message} for place, message in finding.related],
    }


def finding_text(found: Finding, show: Presenter) -> list[Line]:
    finding = show.finding(found)
    first, *rest = finding.message.split("\n")
    label = "note" if finding.severity == "note" and not finding.location else f"{finding.severity}[{finding.rule}]"
    lines: list[Line] = [[Span(label, STYLES[finding.severity]), ": ", first]]
    for line in rest:  # the bar keeps a user's text from starting a line
        lines.append([Span("  | ", "dim"), line])
    if (place := finding.location) and place.file:
        lines += [
            [Span("  --> ", "dim"), show.full_place(place)],
            *excerpt(place, show, context=finding.severity == "error"),
        ]
    for related in finding.related[:_MOST_RELATED]:
        where = show.place(related.location)
        lines.append([f"  {related.message}", Span(f" ({where})" if where else "", "dim")])
    if len(finding.related) > _MOST_RELATED:
        lines.append([Span(f"  and {len(finding.related) - _MOST_RELATED} more", "dim")])
    if finding.hint:
        lines.append([Span("  next: ", "bold"), finding.hint])
    return lines


def findings_text(findings: Iterable[Finding], show: Presenter) -> list[Line]:
    lines: list[Line] = []
    for finding in findings:
        block = finding_text(finding, show)
        lines += [*block, []] if finding.location else block
    return lines[:-1] if lines and not lines[-1] else lines


def excerpt(place: Location, show: Presenter, *, context: bool) -> list[Line]:
    if not place.line:
        return []
    # The neighbours of a line in a .env are other variables, which nobody asked to see.
    reach = 1 if context and not (place.file or "").endswith(".env") else 0
    lines: list[Line] = []
    for number in range(place.line - reach, place.line + reach + 1):
        text = show.source_line(place.file, number)
        if text is not None and text.strip():
            here = number == place.line
            gutter = f"{'>' if here and reach else ' '} {number:>{len(str(place.line + 1)) + 1}} | "
            lines.append([Span(gutter, "dim"), Span(shorten(text, 160), "" if here else "dim")])
    return lines
