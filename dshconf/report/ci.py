"""Findings for CI systems: SARIF, and GitHub's workflow commands."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from dshconf.findings import Finding, Location
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import inert
from dshconf.syntax.values import Mapping


class _WithFindings(Protocol):
    @property
    def findings(self) -> Sequence[Finding]: ...


# The renderers of any answer that has findings, by format.
CI_FORMATS: dict[str, Callable[[_WithFindings, Presenter], str]] = {
    "sarif": lambda answer, show: json.dumps(sarif(answer.findings, show), indent=2) + "\n",
    "github": lambda answer, show: github(answer.findings, show),
}


def _relative(file: str) -> str | None:
    """CI systems match files by their path in the checkout, which is the working directory."""
    path = Path(file)
    return path.relative_to(os.getcwd()).as_posix() if path.is_relative_to(os.getcwd()) else None


def _place(location: Location | None) -> list[Mapping]:
    if location is None or location.file is None:
        return []
    relative = _relative(location.file)
    uri = quote(relative, errors="replace") if relative else Path(location.file).absolute().as_uri()
    region = {"region": {"startLine": location.line}} if location.line else {}
    return [{"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}]


def _sarif_text(text: str) -> Mapping:
    """In SARIF's plain text, brackets make links and braces make placeholders."""
    return {"text": text.replace("[", "\\[").replace("]", "\\]").replace("{", "{{").replace("}", "}}")}


def sarif(findings: Sequence[Finding], show: Presenter) -> Mapping:
    """Return a SARIF 2.1.0 log."""
    from importlib.metadata import version

    results = [
        {
            "ruleId": finding.rule,
            "level": finding.severity,
            "message": _sarif_text(f"{finding.message}\nNext: {finding.hint}" if finding.hint else finding.message),
            "locations": _place(finding.location),
            "relatedLocations": [
                {"id": number, **physical, "message": _sarif_text(message)}
                for number, (place, message) in enumerate(finding.related)
                for physical in _place(place)
            ],
        }
        for finding in map(show.finding, findings)
    ]
    rules = [{"id": rule} for rule in dict.fromkeys(finding.rule for finding in findings)]
    driver = {"name": "dshconf", "version": version("dshconf"), "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }


def github(findings: Sequence[Finding], show: Presenter) -> str:
    """Write one annotation a line. Escaping keeps a value from starting a command of its own."""

    def escaped(text: str) -> str:
        return "%0A".join(map(inert, text.replace("%", "%25").split("\n")))

    lines = []
    for finding in map(show.finding, findings):
        place = finding.location or Location(None, None)
        fields = {
            "file": place.file and (_relative(place.file) or place.file),
            "line": place.line,
            "title": finding.rule,
        }
        properties = (f"{k}={escaped(str(v)).replace(':', '%3A').replace(',', '%2C')}" for k, v in fields.items() if v)
        details = [f"{message} ({show.place(other)})" for other, message in finding.related[:8]]
        text = "\n".join([finding.message, *details, *([f"Next: {finding.hint}"] if finding.hint else [])])
        level = "notice" if finding.severity == "note" else finding.severity
        lines.append(f"::{level} {','.join(properties)}::{escaped(text)}\n")
    return "".join(lines)
