"""An audit, as text and Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from dshconf.base.findings import Finding
from dshconf.base.messages import Message, joined, listing, msg, plural, say
from dshconf.operations.audit import Audited
from dshconf.report.findings import finding_text, findings_text, tally
from dshconf.report.folding import joined_findings
from dshconf.report.markdown import document, findings_markdown, prose
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, joint, paragraphs, table, titled
from dshconf.review.audit.model import Fact, Topic

_TITLES: dict[Topic, Message] = {
    "sandbox": msg("sandbox"),
    "approvals": msg("approvals"),
    "shell": msg("shell tools"),
    "files": msg("file tools"),
    "tools": msg("other tools"),
    "model": msg("model"),
    "endpoints": msg("endpoints"),
    "uploads": msg("uploads"),
    "listens": msg("listens on"),
    "code": msg("other code"),
    "variables": msg("variables"),
}


def audit_text(audited: Audited, show: Presenter) -> list[Line]:
    cells: list[Line] = [
        [Span("" if number else title, "bold"), Span(show.text(fact.text), "red" if fact.alarming else "")]
        for title, facts in _topics(audited.facts)
        for number, fact in enumerate(facts)
    ]
    heading = Span(titled(show.words(audited.subject), tally(audited.findings)), "bold")
    return paragraphs([[heading]], table(cells), _findings(joined_findings(audited.findings), show))


def audit_markdown(audited: Audited, show: Presenter) -> str:
    summary = [
        f"- **{title.capitalize()}:** " + joint("; ").join(prose(show.text(fact.text)) for fact in facts)
        for title, facts in _topics(audited.facts)
    ]
    title = say("Audit of {subject}", subject=prose(show.words(audited.subject)))
    heading = ["#### " + say("Findings")] if audited.findings else []
    findings = findings_markdown(joined_findings(audited.findings), show)
    return document(titled(title, tally(audited.findings)), summary, heading, findings)


def _topics(summary: Sequence[Fact]) -> Iterator[tuple[str, list[Fact]]]:
    """Group the facts under the titles of their topics. Many of a kind, such as packages, become one."""
    for topic, facts in groupby(summary, key=lambda fact: fact.topic):
        kinds: dict[str | int, list[Fact]] = {}
        for number, fact in enumerate(facts):
            kinds.setdefault(fact.kind or number, []).append(fact)
        yield _TITLES[topic].render(), [fact for members in kinds.values() for fact in _joined(members)]


def _joined(facts: list[Fact]) -> list[Fact]:
    if len(facts) < 4:
        return facts
    count = {
        "bundle": plural("{count} bundle", "{count} bundles", len(facts)),
        "package": plural("{count} package", "{count} packages", len(facts)),
        "file": plural("{count} file", "{count} files", len(facts)),
    }[facts[0].kind or ""]
    return [facts[0]._replace(text=joined([count, listing((fact.name for fact in facts), limit=4)], ": "))]


def _findings(findings: Sequence[Finding], show: Presenter) -> list[Line]:
    """Beside errors or warnings, a note gets only its first line, so that those stay on the screen."""
    alarms = [finding for finding in findings if finding.severity != "note"]
    if not alarms:
        return findings_text(findings, show)
    notes = [finding_text(finding, show)[0] for finding in findings if finding.severity == "note"]
    return paragraphs(findings_text(alarms, show), notes)
