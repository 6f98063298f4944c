"""An audit, as text, JSON and Markdown."""

from __future__ import annotations

from itertools import groupby

from dshconf.analysis.audit.model import TOPICS
from dshconf.operations.audit import Audited
from dshconf.report.check import tally
from dshconf.report.findings import finding_json, findings_text
from dshconf.report.markdown import document, findings_markdown, prose
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, table
from dshconf.syntax.values import Mapping

_TITLES = {"shell": "shell tools", "files": "file tools", "listens": "listens on", "code": "other code"}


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
        for topic, facts in groupby(found.summary, key=lambda fact: fact.topic)
        for number, fact in enumerate(facts)
    ]
    details = [[], *findings_text(found.findings, show)] if found.findings else []
    return [[Span(f"{subject}: {tally(found.findings)}", "bold")], [], *table(cells), *details]


def audit_markdown(audited: Audited, show: Presenter) -> str:
    found, subject = audited
    summary = [
        f"- **{_TITLES.get(topic, topic).capitalize()}:** " + "; ".join(prose(show.text(fact.text)) for fact in facts)
        for topic, facts in groupby(found.summary, key=lambda fact: fact.topic)
    ]
    title = f"Audit of {prose(subject)}: {tally(found.findings)}"
    return document(
        title, summary, ["#### Findings"] if found.findings else [], findings_markdown(found.findings, show)
    )
