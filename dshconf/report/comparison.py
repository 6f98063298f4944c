"""The answers of `diff` and `upgrade`."""

from __future__ import annotations

import os
from collections import Counter
from typing import TYPE_CHECKING

from dshconf.findings import counted
from dshconf.operations.diff import Comparison
from dshconf.report.check import tally
from dshconf.report.diff import change_json, changes_text, diff_summary
from dshconf.report.findings import finding_json
from dshconf.report.folding import folded_text
from dshconf.report.markdown import code, document, findings_markdown, prose
from dshconf.report.presenter import Presenter
from dshconf.report.summary_diff import (
    changes_markdown,
    summary_changes_json,
    summary_changes_markdown,
    summary_changes_text,
)
from dshconf.report.terminal import Line, Span
from dshconf.syntax.values import Mapping

if TYPE_CHECKING:
    from dshconf.operations.upgrade import Upgrade


def diff_json(found: Comparison, show: Presenter) -> Mapping:
    changes = [change_json(change, show) for change in found.changes]
    return {"meaning": summary_changes_json(found.summary_changes, show), "changes": changes}


def diff_text(found: Comparison, show: Presenter) -> list[Line]:
    return page(verdict(found), summary_changes_text(found.summary_changes, show), changes_text(found.changes, show))


def diff_markdown(found: Comparison, show: Presenter, *, old: str, new: str | None) -> str:
    old, new = os.path.basename(old), new and os.path.basename(new)  # a snapshot's folder may be private
    title = f"Changes {f'from {code(old)} to {code(new)}' if new else f'to {code(old)}'}: {verdict(found)}"
    summary = summary_changes_markdown(found.summary_changes, show)
    return document(title, summary, block=changes_markdown(found.changes, show))


def upgrade_json(found: Upgrade, show: Presenter) -> Mapping:
    findings = [finding_json(finding, show) for finding in found.findings]
    return {"from": found.old_version, "to": found.new_version, "findings": findings} | diff_json(
        found.comparison, show
    )


def upgrade_text(found: Upgrade, show: Presenter, *, rows: bool) -> list[Line]:
    summary_changes, changes = found.comparison
    return page(
        f"{_move(found)}: {tally(found.findings)}",
        folded_text(found.findings, show),
        summary_changes_text(summary_changes, show),
        [[diff_summary(changes) + ("; --rows lists them" if changes and not rows else "")]],
        changes_text(changes, show) if rows else [],
    )


def upgrade_markdown(found: Upgrade, show: Presenter) -> str:
    summary_changes, changes = found.comparison
    return document(
        f"Upgrade of {prose(_move(found))}: {tally(found.findings)}",
        findings_markdown(found.findings, show),
        [f"#### {diff_summary(changes)}"],
        summary_changes_markdown(summary_changes, show),
        block=changes_markdown(changes, show),
    )


def verdict(found: Comparison) -> str:
    if found.summary_changes and not found.changes:
        counts = Counter(change.subject for change in found.summary_changes)
        return "no row changed; " + ", ".join(f"{counted(n, subject)} changed" for subject, n in counts.items())
    return diff_summary(found.changes)


def _move(found: Upgrade) -> str:
    return f"{found.profile} from dsh {found.old_version} to {found.new_version}"


def page(title: str, *parts: list[Line]) -> list[Line]:
    return [[Span(title, "bold")], *(line for part in parts if part for line in ([], *part))]
