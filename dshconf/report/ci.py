"""Findings for CI systems: SARIF, and GitHub's workflow commands."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from dshconf.findings import Finding, Location, Related
from dshconf.report.presenter import Presenter, ShownFinding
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


def _relative(file: str | None) -> str | None:
    """Return a file's path in the checkout, which is the working directory. What is installed is not part of it."""
    if file is None or not Path(file).is_relative_to(os.getcwd()) or not os.path.isfile(file):
        return None
    path = Path(file).relative_to(os.getcwd())
    return None if {"node_modules", "site-packages"} & set(path.parts) else path.as_posix()


def _anchored(found: Finding, show: Presenter) -> ShownFinding:
    """Move a finding to a file of the checkout, since CI systems show no other. Its message keeps the true place."""
    finding, stack = show.finding(found), show.session.inspections[-1].stack
    own = finding.location
    if own and _relative(own.file):
        return finding
    layer = show.session.layers.get(own.layer) if own else None
    places = [
        *(related.location for related in finding.related),
        *([layer.bundle.listed_at] if layer and layer.bundle else ()),
        *(Location(None, file) for layer in stack.layers if not layer.bundle for file in layer.files),
        manifest := Location(None, str(stack.profile.directory / "package.json")),
        *(Location(None, file) for file in stack.texts.seen),
    ]
    on_disk = own if own and own.file and os.path.isfile(own.file) else manifest
    place = next((place for place in places if place and _relative(place.file)), on_disk)
    where = f" ({show.place(own)})" if place != own and show.place(own) else ""
    return finding._replace(message=finding.message + where, location=place)


def _physical(location: Location | None) -> Mapping:
    assert location and location.file
    relative = _relative(location.file)
    uri = quote(relative, errors="replace") if relative else Path(location.file).absolute().as_uri()
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": location.line or 1}}}


def _full_text(finding: ShownFinding, related: Sequence[Related], show: Presenter) -> str:
    details = [f"{message} ({show.place(other)})" for other, message in related[:8]]
    return "\n".join([finding.message, *details, *([f"Next: {finding.hint}"] if finding.hint else [])])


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
            "message": _sarif_text(
                _full_text(finding, [r for r in finding.related if not _relative(r.location.file)], show)
            ),
            "locations": [_physical(finding.location)],
            "relatedLocations": [
                {"id": number, **_physical(place), "message": _sarif_text(message)}
                for number, (place, message) in enumerate(finding.related)
                if _relative(place.file)
            ],
        }
        for finding in (_anchored(found, show) for found in findings)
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
    for finding in (_anchored(found, show) for found in findings):
        place = finding.location or Location(None, None)
        fields = {
            "file": place.file and (_relative(place.file) or place.file),
            "line": place.line,
            "title": finding.rule,
        }
        properties = (f"{k}={escaped(str(v)).replace(':', '%3A').replace(',', '%2C')}" for k, v in fields.items() if v)
        text = _full_text(finding, finding.related, show)
        level = "notice" if finding.severity == "note" else finding.severity
        lines.append(f"::{level} {','.join(properties)}::{escaped(text)}\n")
    return "".join(lines)
