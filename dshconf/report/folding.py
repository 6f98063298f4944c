"""Shorter text for findings that differ only by their package. JSON keeps each one whole."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from dshconf import rules
from dshconf.findings import RANK, Finding, counted
from dshconf.hints import Command, as_message, phrase
from dshconf.messages import listing
from dshconf.report.findings import STYLES, finding_text, findings_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span


def folded_text(findings: Sequence[Finding], show: Presenter) -> list[Line]:
    """Show the first of each kind in full, and under it a line for each other package. Errors stay whole."""
    lines: list[Line] = []
    for first, *others in _kinds(findings):
        lines += [*finding_text(first, show), *_likewise(first, others, show), *([[]] if first.location else [])]
    return lines[:-1] if lines and not lines[-1] else lines


def _kinds(findings: Sequence[Finding]) -> Iterator[list[Finding]]:
    kinds: dict[Hashable, list[Finding]] = {}
    for number, finding in enumerate(findings):
        can_fold = finding.package and finding.severity != "error"
        kinds.setdefault((finding.rule, finding.severity, finding.key) if can_fold else number, []).append(finding)
    for members in kinds.values():
        if len({finding.package for finding in members}) > 1:
            yield members
        else:
            yield from ([finding] for finding in members)


def _likewise(first: Finding, others: Sequence[Finding], show: Presenter) -> Iterator[Line]:
    if others:
        yield [Span(f"  Likewise, {counted(len(others), 'more finding')}:", "bold")]
    for other in others:
        shown = show.finding(other)
        yield [f"  - {shown.message}", Span(f" ({show.place(other.location)})" if other.location else "", "dim")]
        if other.hint and other.hint != first.hint:
            yield [Span("    next: ", "bold"), shown.hint]


def joined_findings(findings: Sequence[Finding]) -> list[Finding]:
    """Make one finding of three or more that differ only by what they are about. It follows the others of its rank."""
    kinds: dict[Hashable, list[Finding]] = {}
    for number, finding in enumerate(findings):
        can_join = finding.rule.can_join and (finding.subject or finding.package or finding.row)
        advice = str(as_message(finding.hint))  # without the arguments of its commands
        kinds.setdefault((finding.rule, finding.severity, advice) if can_join else number, []).append(finding)
    apart = [finding for members in kinds.values() if len(members) < 3 for finding in members]
    for first, *others in (members for members in kinds.values() if len(members) >= 3):
        names = dict.fromkeys(other.subject or other.package or other.row or "" for other in others)
        apart.append(
            replace(first, message=f"{first.message}; likewise {len(others)} more: {listing(names, limit=40)}")
        )
    return sorted(apart, key=lambda finding: RANK[finding.severity])


def notices_text(notices: Iterable[Finding], show: Presenter) -> list[Line]:
    """Show the notices of another answer. The bundles that dsh skips for their authors' reasons get one line."""
    every = list(dict.fromkeys(notices))
    skipped = [n for n in every if n.rule.is_authors_fault and n.severity == "warning" and n.package]
    if not skipped:
        return findings_text(every, show)
    is_gate = all(notice.rule is rules.INCOMPATIBLE_VERSION for notice in skipped)
    bundles = dict.fromkeys(notice.package or "" for notice in skipped)
    cause = " made for another version" if is_gate else ""
    message = f"dsh skips {counted(len(bundles), 'bundle')}{cause} ({listing(bundles, limit=5)})"
    label = Span(f"warning[{', '.join(dict.fromkeys(notice.rule_id for notice in skipped))}]", STYLES["warning"])
    line: Line = [label, show.text(f": {message}; "), show.hint(phrase("see ", Command("check")))]
    return [line, *findings_text((notice for notice in every if notice not in skipped), show)]
