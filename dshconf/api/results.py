"""What a call of the API ends with: the result that its command prints as JSON, or an `Error`.

Pickles of earlier releases look for each class here.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

from dshconf.base import findings as internal
from dshconf.base.errors import DshconfError
from dshconf.base.options import Options
from dshconf.operations.session import Session
from dshconf.report.check import CheckVerdict as CheckVerdict
from dshconf.report.check import Report as Report
from dshconf.report.comparison import Comparison as Comparison
from dshconf.report.diff import Change as Change
from dshconf.report.explain import Dropped as Dropped
from dshconf.report.explain import Explanation as Explanation
from dshconf.report.explain import Setting as Setting
from dshconf.report.presenter import Presenter
from dshconf.report.shown import Finding as Finding
from dshconf.report.shown import Location as Location
from dshconf.report.shown import Related as Related
from dshconf.report.summary_diff import SummaryChange as SummaryChange
from dshconf.report.tools import Tool as Tool
from dshconf.report.tools import Tools as Tools
from dshconf.report.unverified import UnverifiedRow as UnverifiedRow
from dshconf.report.why import Step as Step
from dshconf.report.why import Why as Why
from dshconf.report.wording import PythonWording


class Error(Exception):
    """dshconf could not answer, or refused. `findings` holds the reasons."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


@contextlib.contextmanager
def presenting(options: Options, show_secrets: bool, earlier: Session | None = None) -> Iterator[Presenter]:
    """Open a session for one call. A session keeps all that it reads, and a server makes many calls.

    `latest` stays the version that it was in the `earlier` session.
    """
    session = Session(options, runtime_option="`runtime`", releases=dict(earlier.releases) if earlier else {})
    show = Presenter(session, PythonWording, show_secrets=show_secrets)
    with public_errors(show):
        yield show


@contextlib.contextmanager
def public_errors(show: Presenter) -> Iterator[None]:
    """Turn a refusal into the API's `Error`, worded and masked."""
    try:
        yield
    except DshconfError as error:
        raise Error(*shown_once(error.findings, show)) from None


def shown_once(findings: Iterable[internal.Finding], show: Presenter) -> tuple[Finding, ...]:
    return tuple(map(show.finding, dict.fromkeys(findings)))
