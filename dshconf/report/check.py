"""The findings of `check`."""

from __future__ import annotations

from dataclasses import dataclass, field

from dshconf.base import rules
from dshconf.base.messages import say
from dshconf.base.results import NOT_IN_JSON, OPTIONAL, Key, added, result
from dshconf.check.verdict import Basis, ProfileVerdict, Works
from dshconf.operations.check import Checked
from dshconf.report import shown
from dshconf.report.encoding import result_of
from dshconf.report.findings import tally
from dshconf.report.folding import folded_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, paragraphs, titled
from dshconf.report.unverified import UnverifiedRow, unverified_row, unverified_text

_MOST_CONSEQUENCES = 3  # of each finding in the text; JSON has them all


@result()
@dataclass(frozen=True, kw_only=True)
class CheckVerdict:
    """Whether dsh starts, and whether a turn of a new session works. Only a boot gives a "yes"."""

    starts: Works
    turn: Works
    page: Works | None  # whether the web page loads, if the profile has one
    basis: Basis  # what it rests on
    summary: str


@result(notices=NOT_IN_JSON, unverified=NOT_IN_JSON, unverified_rows=Key("unverified"), verdict=OPTIONAL)
@dataclass(frozen=True, kw_only=True)
class Report:
    """What a check or an audit found. `notices` say what it could not see.

    After a check, `unverified` holds the ids of the rows that only a boot can judge.
    """

    verdict: CheckVerdict | None = added()  # of a check
    findings: tuple[shown.Finding, ...]
    notices: tuple[shown.Finding, ...]
    unverified: tuple[str, ...] = field(default=(), compare=False)
    ignored: int = added(0)  # how many findings the user accepts
    partial: bool = added(False)  # a file could be read only in part
    unverified_rows: tuple[UnverifiedRow, ...] = added(())

    @property
    def ok(self) -> bool:
        """True where the command exits with 0: there is no error, no warning and nothing that was not judged."""
        return all(
            finding.severity == "note" and rules.rule_of(finding.rule) is not rules.NOT_JUDGED
            for finding in self.findings
        )


@result_of(ProfileVerdict)
def shown_verdict(verdict: ProfileVerdict, show: Presenter) -> CheckVerdict:
    return CheckVerdict(
        starts=verdict.starts,
        turn=verdict.turn,
        page=verdict.page,
        basis=verdict.basis,
        summary=show.text(verdict.summary),
    )


@result_of(Checked)
def report_of(checked: Checked, show: Presenter) -> Report:
    return Report(
        verdict=shown_verdict(checked.verdict, show),
        findings=tuple(map(show.finding, checked.findings)),
        notices=(),
        unverified=tuple(dict.fromkeys(item.row.label for item in checked.unverified)),
        ignored=checked.ignored,
        partial=checked.is_partial,
        unverified_rows=tuple(unverified_row(item, show) for item in checked.unverified),
    )


def verdict_line(profile: str, verdict: ProfileVerdict, show: Presenter) -> Line:
    style: Style = "bold"
    if verdict.works:
        style = "green"
    elif verdict.turn == "no" or verdict.page == "no":
        style = "red"
    return [Span(titled(profile, show.text(verdict.summary)), style)]


def check_text(checked: Checked, show: Presenter) -> list[Line]:
    ignored = " " + say("({count} ignored)", count=checked.ignored) if checked.ignored else ""
    heading: list[Line] = [
        verdict_line(checked.profile, checked.verdict, show),
        [titled(checked.profile, tally(checked.findings)), ignored],
    ]
    closing = unverified_text(checked.unverified, show, live=checked.live)
    if not checked.findings:
        return [*heading, *closing]
    return paragraphs(heading, folded_text(checked.findings, show, _MOST_CONSEQUENCES), closing)
