"""Shorter text for findings that differ only by their package. JSON keeps each one whole."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import RANK, Finding
from dshconf.base.messages import joined, listing, msg, plural
from dshconf.base.remedies import Command, DshCommand
from dshconf.report.findings import MOST_RELATED, finding_text, findings_text, in_brackets, label, next_line
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, joint


def folded_text(findings: Sequence[Finding], show: Presenter, most_related: int = MOST_RELATED) -> list[Line]:
    """Show the first of each kind in full, and under it a line for each other package. Errors stay whole."""
    lines: list[Line] = []
    for first, *others in _kinds(findings):
        lines += finding_text(first, show, most_related)
        lines += _likewise(first, others, show)
        if first.location:
            lines.append([])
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
        title = plural("Likewise, {count} more finding:", "Likewise, {count} more findings:", len(others))
        yield [Span("  " + title.render(), "bold")]
    for other in others:
        shown = show.finding(other)
        yield [f"  - {shown.message}", in_brackets(show.place(other.location))]
        if shown.hint not in ("", show.finding(first).hint):  # the same line is not printed twice
            yield next_line(shown.hint, "    ")


def joined_findings(findings: Sequence[Finding]) -> list[Finding]:
    """Make one finding of three or more that differ only by what they are about. It follows the others of its rank."""
    kinds: dict[Hashable, list[Finding]] = {}
    for number, finding in enumerate(findings):
        can_join = finding.rule.can_join and (finding.subject or finding.package or finding.row)
        kinds.setdefault((finding.rule, finding.severity, _way_out(finding)) if can_join else number, []).append(
            finding
        )
    apart = [finding for members in kinds.values() if len(members) < 3 for finding in members]
    for first, *others in (members for members in kinds.values() if len(members) >= 3):
        names = dict.fromkeys(other.subject or other.package or other.row or "" for other in others)
        likewise = msg("likewise {count} more: {names}", count=len(others), names=listing(names, limit=40))
        apart.append(replace(first, message=joined([first.message, likewise], "; ")))
    return sorted(apart, key=lambda finding: RANK[finding.severity])


def _way_out(finding: Finding) -> tuple[Hashable, ...] | None:
    """Return the commands that a finding offers, ours without their arguments. An accepted one has no hint at all."""
    commands = (part for part in finding.hint.values() if isinstance(part, Command | DshCommand))
    return tuple(each.name if isinstance(each, Command) else each for each in commands) if finding.hint else None


def notices_text(notices: Iterable[Finding], show: Presenter) -> list[Line]:
    """Show the notices of another answer. The bundles that dsh skips for their authors' reasons get one line."""
    every = list(dict.fromkeys(notices))
    skipped = [n for n in every if n.rule.is_authors_fault and n.severity == "warning" and n.package]
    if not skipped:
        return findings_text(every, show)
    bundles = dict.fromkeys(notice.package or "" for notice in skipped)
    names = listing(bundles, limit=5)
    if all(notice.rule is rules.INCOMPATIBLE_VERSION for notice in skipped):
        message = plural(
            "dsh skips {count} bundle made for another version ({names})",
            "dsh skips {count} bundles made for another version ({names})",
            len(bundles),
            names=names,
        )
    else:
        message = plural(
            "dsh skips {count} bundle ({names})", "dsh skips {count} bundles ({names})", len(bundles), names=names
        )
    ids, hint = ", ".join(dict.fromkeys(n.rule_id for n in skipped)), msg("see `{command}`", command=Command("check"))
    line: Line = [label("warning", ids), joint(": "), show.text(message), joint("; "), show.hint(hint)]
    return [line, *findings_text((notice for notice in every if notice not in skipped), show)]
