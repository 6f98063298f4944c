"""From the JSON that the commands print to the API's results, so that both say the same and mask the same."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

import dshconf.findings as internal
from dshconf.api.results import (
    Change,
    Comparison,
    Dropped,
    Error,
    Explanation,
    Finding,
    Location,
    Related,
    Report,
    Setting,
    Step,
    SummaryChange,
    Tool,
    Tools,
    Why,
)
from dshconf.errors import DshconfError
from dshconf.operations.session import Session
from dshconf.options import Options
from dshconf.report.findings import finding_json
from dshconf.report.presenter import Presenter
from dshconf.report.wording import PythonWording
from dshconf.syntax.values import Mapping


@contextlib.contextmanager
def presenting(options: Options, show_secrets: bool) -> Iterator[Presenter]:
    """Open a session for one call. A session keeps all that it reads, and a server makes many calls."""
    show = Presenter(Session(options, runtime_option="`runtime`"), PythonWording, show_secrets=show_secrets)
    with public_errors(show):
        yield show


@contextlib.contextmanager
def public_errors(show: Presenter) -> Iterator[None]:
    """Turn a refusal into the API's `Error`, worded and masked."""
    try:
        yield
    except DshconfError as error:
        raise Error(*to_findings(error.findings, show)) from None


def to_findings(findings: Iterable[internal.Finding], show: Presenter) -> tuple[Finding, ...]:
    return tuple(_finding(finding_json(finding, show)) for finding in dict.fromkeys(findings))


def _finding(found: Mapping) -> Finding:
    return Finding(
        rule=found["rule"],
        severity=found["severity"],
        message=found["message"],
        hint=found["hint"],
        location=_optional_location(found),
        related=tuple(Related(location=_location(item), message=item["message"]) for item in found["related"]),
    )


def _location(found: Mapping) -> Location:
    return Location(layer=found["layer"], file=found["file"], line=found["line"])


def _optional_location(found: Mapping) -> Location | None:
    return _location(found) if found["layer"] or found["file"] else None


def to_explanation(row: Mapping) -> Explanation:
    dropped = (
        Dropped(
            path=tuple(item["path"]), value=item["value"], origin=_location(item["origin"]), by=_location(item["by"])
        )
        for item in row["dropped"]
    )
    return Explanation(
        id=row["id"],
        name=row["name"],
        preset=row["preset"],
        state=row["state"],
        origin=_location(row["origin"]),
        values=tuple(_setting(item, tuple(item["path"])) for item in row["values"]),
        dropped=tuple(dropped),
    )


def _setting(item: Mapping, path: tuple[str | int, ...]) -> Setting:
    overridden = tuple(_setting(older, path) for older in item.get("overridden", ()))
    return Setting(path=path, value=item["value"], origin=_location(item["origin"]), overridden=overridden)


def to_change(change: Mapping) -> Change:
    plain = {key: change[key] for key in ("kind", "id", "preset", "old", "new")}
    return Change(**plain, path=tuple(change["path"]), origin=_location(change["origin"]))


def to_comparison(answer: Mapping, notices: tuple[Finding, ...]) -> Comparison:
    fields = ("subject", "kind", "name", "old", "new", "preset", "severity")
    summary = tuple(SummaryChange(**{key: change[key] for key in fields}) for change in answer["meaning"])
    return Comparison(summary_changes=summary, changes=tuple(map(to_change, answer["changes"])), notices=notices)


def to_report(findings: Iterable[internal.Finding], notices: Iterable[internal.Finding], show: Presenter) -> Report:
    return Report(findings=to_findings(findings, show), notices=to_findings(notices, show))


def to_tools(answer: Mapping, notices: tuple[Finding, ...]) -> Tools:
    return Tools(
        preset=answer["preset"],
        tools=tuple(Tool(name=tool["name"], row=tool["row"], source=tool["source"]) for tool in answer["tools"]),
        unknown=tuple(dict.fromkeys(item["row"] for item in answer["unknown"])),
        blocked=answer["blocked"] and _finding(answer["blocked"]),
        notices=notices,
    )


def to_why(answer: Mapping, notices: tuple[Finding, ...]) -> Why:
    steps = (
        Step(name=step["step"], status=step["status"], message=step["message"], location=_optional_location(step))
        for step in answer["steps"]
    )
    cause = answer["cause"] and _finding(answer["cause"])
    return Why(available=answer["available"], steps=tuple(steps), cause=cause, notices=notices, source=answer["source"])
