"""Findings and locations, as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from dshconf.base.findings import Finding, Location, Severity
from dshconf.base.messages import Message, joined, msg, plural, say
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, aside, joint, shorten, titled

STYLES: dict[Severity, Style] = {"error": "red", "warning": "yellow", "note": "cyan"}
SEVERITIES: dict[Severity, Message] = {"error": msg("error"), "warning": msg("warning"), "note": msg("note")}
MOST_RELATED = 8


def severity_count(severity: Severity, count: int) -> Message:
    return {
        "error": plural("{count} error", "{count} errors", count),
        "warning": plural("{count} warning", "{count} warnings", count),
        "note": plural("{count} note", "{count} notes", count),
    }[severity]


def state_count(count: int, state: Message | str) -> Message:
    """Say how many are in a state, as in "3 failed"."""
    return msg("{count} {state}", count=count, state=state)


def tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    found = joined(severity_count(severity, counts[severity]) for severity in STYLES if counts[severity])
    return found.render() or say("no findings")


def label(severity: Severity, rule: str | None = None) -> Span:
    word = SEVERITIES[severity].render()
    return Span(f"{word}[{rule}]" if rule else word, STYLES[severity])


def next_line(step: str, indent: str = "  ") -> Line:
    return [Span(indent + titled(say("next")), "bold"), step]


def in_brackets(place: str) -> Span:
    return Span(aside(place) if place else "", "dim")


def finding_text(found: Finding, show: Presenter, most_related: int = MOST_RELATED) -> list[Line]:
    finding = show.finding(found)
    first, *rest = finding.message.split("\n")
    is_remark = found.severity == "note" and not found.location
    lines: list[Line] = [[label(found.severity, None if is_remark else finding.rule), joint(": "), first]]
    for line in rest:  # the bar keeps a user's text from starting a line
        lines.append([Span("  | ", "dim"), line])
    if (place := found.location) and place.file:
        lines.append([Span("  --> ", "dim"), show.full_place(place)])
        lines += excerpt(place, show, context=found.severity == "error")
    for related in finding.related[:most_related]:
        lines.append([f"  {related.message}", in_brackets(show.place(related.location))])
    if len(finding.related) > most_related:
        lines.append([Span("  " + say("and {count} more", count=len(finding.related) - most_related), "dim")])
    if finding.hint:
        lines.append(next_line(finding.hint))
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
