"""What `doctor --log` read in a log."""

from __future__ import annotations

from dshconf.base.messages import Message, msg
from dshconf.report.doctor_result import Diagnosis, DoctorFinding, Health, about
from dshconf.report.encoding import result_of
from dshconf.report.folding import folded_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, paragraphs
from dshconf.rescue.logs.reader import LogReading

_MOST_RELATED = 5
_UNKNOWN_PROFILE = "PROFILE"


def _headline(reading: LogReading) -> Message:
    if reading.did_start is False:
        return msg("dsh did not start, going by this log")
    if any(finding.severity == "error" for finding in reading.findings):
        return msg("dsh did not work, going by this log")
    if any(finding.severity == "warning" for finding in reading.findings):
        return msg("a part of dsh did not work, going by this log")
    return msg("this log does not show whether dsh works")


def log_text(reading: LogReading, show: Presenter) -> list[Line]:
    show = about(reading.profile or _UNKNOWN_PROFILE, show)
    heading: Line = [Span(show.text(_headline(reading)), "bold")]
    return paragraphs([heading], folded_text(reading.findings, show, _MOST_RELATED))


@result_of(LogReading)
def _diagnosis(reading: LogReading, show: Presenter) -> Diagnosis:
    profile = reading.profile or _UNKNOWN_PROFILE
    show = about(profile, show)
    has_failed = reading.did_start is False or any(finding.severity == "error" for finding in reading.findings)
    faults = (
        DoctorFinding(profile=show.name(profile), finding=show.finding(each), remains=True) for each in reading.findings
    )
    verdict = Health(works="no" if has_failed else "unknown", summary=show.text(_headline(reading)))
    return Diagnosis(verdict=verdict, findings=tuple(faults), remedies=(), profiles=(), record=None, notices=())
