"""The answer of `preview`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dshconf.findings import counted
from dshconf.hints import phrase
from dshconf.messages import listing
from dshconf.report.check import tally
from dshconf.report.comparison import diff_json, page
from dshconf.report.diff import changes_text, diff_summary
from dshconf.report.findings import finding_json
from dshconf.report.folding import folded_text
from dshconf.report.presenter import Presenter
from dshconf.report.summary_diff import summary_changes_text
from dshconf.report.terminal import Line, Span
from dshconf.report.unverified import unverified_json, unverified_text
from dshconf.syntax.values import Mapping

if TYPE_CHECKING:
    from dshconf.operations.preview import Preview


def preview_json(found: Preview, show: Presenter) -> Mapping:
    package = {"name": found.name, "version": found.version, "old_version": found.old_version}
    return {
        "package": package | {"refused": found.command is None},
        "findings": [finding_json(finding, show) for finding in found.findings],
        "resolved": [finding_json(finding, show) for finding in found.resolved],
        "unverified": unverified_json(found.unverified, show),
        **diff_json(found.comparison, show),
    }


def preview_text(found: Preview, show: Presenter) -> list[Line]:
    summary_changes, changes = found.comparison
    package = " ".join(filter(None, (found.name, found.version)))
    package += f", in place of {found.old_version}," if found.old_version else ""
    findings = folded_text(found.findings, show)
    if found.command is None:
        return page(show.text(f"{package} would not be installed in {found.profile}"), findings)
    verdict = f"new: {tally(found.findings)}" if found.findings else "no new findings"
    closing = unverified_text(found.unverified, show, live=found.live)
    if found.resolved:
        rules = listing(dict.fromkeys(finding.rule_id for finding in found.resolved))
        closing.insert(0, [Span(f"{counted(len(found.resolved), 'finding')} would be gone", "green"), f" ({rules})."])
    closing.append([show.hint(phrase("Nothing was installed. To install it, run ", found.command))])
    return page(
        show.text(f"{package} in {found.profile}: {diff_summary(changes) if changes else 'no row changes'}; {verdict}"),
        findings,
        summary_changes_text(summary_changes, show),
        changes_text(changes, show),
        closing,
    )
