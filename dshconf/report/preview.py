"""The answer of `preview`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dshconf.base.messages import Message, joined, listing, msg, plural, say
from dshconf.report.comparison import page
from dshconf.report.diff import changes_text, diff_summary
from dshconf.report.findings import tally
from dshconf.report.folding import folded_text
from dshconf.report.presenter import Presenter
from dshconf.report.summary_diff import summary_changes_text
from dshconf.report.terminal import Line, Span, aside, joint, titled
from dshconf.report.unverified import unverified_text

if TYPE_CHECKING:
    from dshconf.operations.preview import Preview


def preview_text(found: Preview, show: Presenter) -> list[Line]:
    summary_changes, changes = found.comparison.summary_changes, found.comparison.changes
    findings = folded_text(found.findings, show)
    if found.package.refused:
        return page(show.text(_title(found)), findings)
    rows = diff_summary(changes) if changes else say("no row changes")
    verdict = say("new: {findings}", findings=tally(found.findings)) if found.findings else say("no new findings")
    closing = unverified_text(found.unverified, show, live=found.live)
    if found.resolved:
        gone = plural("{count} finding would be gone", "{count} findings would be gone", len(found.resolved))
        rules = listing(dict.fromkeys(finding.rule_id for finding in found.resolved))
        closing.insert(0, [Span(gone.render(), "green"), aside(rules.render()), joint(".")])
    step = msg("Nothing was installed. To install it, run `{command}`", command=found.command)
    if found.needs_preparing:
        step = msg("Nothing was installed. After the steps above, install it with `{command}`", command=found.command)
    if found.needs_packing:
        closing.append([say("Its package.json changes as it is packed, so run `pnpm pack` in its folder first.")])
    closing.append([show.hint(step)])
    meaning = summary_changes_text(summary_changes, show)
    return page(
        titled(show.text(_title(found)), rows + joint("; ") + verdict),
        findings,
        meaning,
        changes_text(changes, show),
        closing,
    )


def _title(found: Preview) -> Message:
    name, version, old, refused = found.package
    new, profile = joined([name, version or ""], " "), found.profile
    if refused and old:
        return msg("{new}, in place of {old}, would not be installed in {profile}", new=new, old=old, profile=profile)
    if refused:
        return msg("{new} would not be installed in {profile}", new=new, profile=profile)
    if old:
        return msg("{new}, in place of {old}, in {profile}", new=new, old=old, profile=profile)
    return msg("{new} in {profile}", new=new, profile=profile)
