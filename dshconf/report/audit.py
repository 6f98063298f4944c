"""An audit, as text, JSON and Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from dshconf.analysis.audit.model import TOPICS, Fact, Topic
from dshconf.findings import Finding, counted
from dshconf.messages import listing
from dshconf.operations.audit import Audited
from dshconf.report.check import tally
from dshconf.report.findings import finding_json, finding_text, findings_text
from dshconf.report.folding import joined_findings
from dshconf.report.markdown import document, findings_markdown, prose
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, table
from dshconf.syntax.values import Mapping

_TITLES = {
    "shell": "shell tools",
    "files": "file tools",
    "tools": "other tools",
    "listens": "listens on",
    "code": "other code",
}


def audit_json(audited: Audited, show: Presenter) -> Mapping:
    found = audited.audit
    return {
        "summary": {topic: [show.text(fact.text) for fact in found.summary if fact.topic == topic] for topic in TOPICS},
        "findings": [finding_json(finding, show) for finding in found.findings],
    }


def audit_text(audited: Audited, show: Presenter) -> list[Line]:
    found, subject = audited
    cells: list[Line] = [
        [
            Span("" if number else _TITLES.get(topic, topic), "bold"),
            Span(show.text(fact.text), "red" if fact.alarming else ""),
        ]
        for topic, facts in _topics(found.summary)
        for number, fact in enumerate(facts)
    ]
    details = [[], *_findings(joined_findings(found.findings), show)] if found.findings else []
    return [[Span(f"{subject}: {tally(found.findings)}", "bold")], [], *table(cells), *details]


def audit_markdown(audited: Audited, show: Presenter) -> str:
    found, subject = audited
    summary = [
        f"- **{_TITLES.get(topic, topic).capitalize()}:** " + "; ".join(prose(show.text(fact.text)) for fact in facts)
        for topic, facts in _topics(found.summary)
    ]
    title = f"Audit of {prose(subject)}: {tally(found.findings)}"
    return document(
        title,
        summary,
        ["#### Findings"] if found.findings else [],
        findings_markdown(joined_findings(found.findings), show),
    )


def _topics(summary: Sequence[Fact]) -> Iterator[tuple[Topic, list[Fact]]]:
    """Group the facts by topic. Many of a kind, such as packages, become one."""
    for topic, facts in groupby(summary, key=lambda fact: fact.topic):
        kinds: dict[str | Fact, list[Fact]] = {}
        for fact in facts:
            kinds.setdefault(fact.kind or fact, []).append(fact)
        yield topic, [fact for members in kinds.values() for fact in (_joined(members) if members[3:] else members)]


def _joined(facts: list[Fact]) -> list[Fact]:
    kind = facts[0].kind
    names = listing((fact.name for fact in facts), limit=4)
    return [facts[0]._replace(text=f"{counted(len(facts), kind)}: {names}")]


def _findings(findings: Sequence[Finding], show: Presenter) -> list[Line]:
    """Beside errors or warnings, a note gets only its first line, so that those stay on the screen."""
    alarms = [finding for finding in findings if finding.severity != "note"]
    if not alarms:
        return findings_text(findings, show)
    notes = [finding_text(finding, show)[0] for finding in findings if finding.severity == "note"]
    return [*findings_text(alarms, show), *([[]] if notes else []), *notes]
