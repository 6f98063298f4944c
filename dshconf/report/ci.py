"""Findings for CI systems: SARIF, and GitHub's workflow commands."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from dshconf.base import rules
from dshconf.base.findings import Finding, Location
from dshconf.base.language import english
from dshconf.base.messages import msg
from dshconf.report import shown
from dshconf.report.checkout import Checkout
from dshconf.report.presenter import Place, Presenter
from dshconf.report.terminal import inert, shorten
from dshconf.syntax.values import Mapping


class _WithFindings(Protocol):
    @property
    def findings(self) -> Sequence[Finding]: ...


# The renderers of any answer that has findings, by format.
CI_FORMATS: dict[str, Callable[[_WithFindings, Presenter], str]] = {
    "sarif": lambda answer, show: _sarif_file(answer.findings, show),
    "github": lambda answer, show: github(answer.findings, show),
}


def _anchored(found: Finding, show: Presenter, checkout: Checkout) -> shown.Finding:
    """Move a finding to a file of the checkout, since CI systems show no other. Its message keeps the true place."""
    finding, stack = show.finding(found), show.session.inspections[-1].stack
    own = found.location
    if own and checkout.relative(own.file):
        return finding
    layer = show.session.layers.get(own.layer) if own else None
    places: list[Location | None] = [
        *(related.location for related in found.related),
        *([layer.bundle.listed_at] if layer and layer.bundle else ()),
        *(Location(None, file) for layer in stack.layers if not layer.bundle for file in layer.files),
        manifest := Location(None, str(stack.profile.directory / "package.json")),
        *(Location(None, file) for file in stack.texts.seen),
    ]
    is_in_home = own and own.file and Path(own.file).is_relative_to(stack.selection.home) and os.path.isfile(own.file)
    place = next(
        (place for place in places if place and checkout.relative(place.file)), own if is_in_home else manifest
    )
    where = f" ({show.place(own)})" if show.place(own) else ""
    return replace(finding, message=finding.message + where, location=show.optional_location(place))


def _physical(location: Place | None, show: Presenter, checkout: Checkout) -> Mapping:
    """Outside a checkout, a file is named from the home, whose own path may be private."""
    assert location and location.file
    if relative := checkout.relative(location.file):
        artifact = {"uri": quote(relative, errors="replace")}
    else:
        relative = Path(os.path.relpath(location.file, show.session.machine.dsh_home())).as_posix()
        artifact = {"uri": quote(relative, errors="replace"), "uriBaseId": "DSH_HOME"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": location.line or 1}}}


def _rule(name: str, level: str, show: Presenter) -> Mapping:
    """Describe a rule with the fields that GitHub's code scanning requires. It takes 1,024 characters of each."""
    from dshconf.operations.rules import describe

    meaning = show.words(describe(name)[0][1])
    full = show.words(rules.rule_of(name).risk) or " ".join(meaning.partition("\n\n")[0].split())
    return {
        "id": name,
        "name": name.title().replace("-", ""),
        "shortDescription": {"text": shorten(re.split(r"(?<=\.) ", full)[0], 1024)},
        "fullDescription": {"text": shorten(full, 1024)},
        "help": {"text": f"{full} " + show.words(msg("See `dshconf rule {rule}`.", rule=name)), "markdown": meaning},
        "defaultConfiguration": {"level": level},
    }


def _full_text(finding: shown.Finding, related: Sequence[shown.Related], show: Presenter) -> str:
    lines = [finding.message, *(f"{other.message} ({show.place(other.location)})" for other in related[:8])]
    if finding.hint:
        lines.append(show.words(msg("Next: {step}", step=finding.hint)))
    return "\n".join(lines)


def _sarif_text(text: str) -> Mapping:
    """In SARIF's plain text, brackets make links and braces make placeholders."""
    return {"text": text.replace("[", "\\[").replace("]", "\\]").replace("{", "{{").replace("}", "}}")}


def sarif(findings: Sequence[Finding], show: Presenter) -> Mapping:
    """Return a SARIF 2.1.0 log."""
    from importlib.metadata import version

    checkout, results = Checkout(show.session.machine), []
    levels: dict[str, str] = {}
    for found in findings:
        finding = _anchored(found, show, checkout)
        levels.setdefault(finding.rule, finding.severity)
        outside = [related for related in finding.related if not checkout.relative(related.location.file)]
        inside = [related for related in finding.related if related not in outside]
        results.append(
            {
                "ruleId": finding.rule,
                "ruleIndex": list(levels).index(finding.rule),
                "level": finding.severity,
                "message": _sarif_text(_full_text(finding, outside, show)),
                "locations": [_physical(finding.location, show, checkout)],
                "relatedLocations": [
                    {"id": number, **_physical(other.location, show, checkout), "message": _sarif_text(other.message)}
                    for number, other in enumerate(inside)
                ],
            }
        )
    described = [_rule(name, level, show) for name, level in levels.items()]
    driver = {"name": "dshconf", "version": version("dshconf"), "rules": described}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }


def _sarif_file(findings: Sequence[Finding], show: Presenter) -> str:
    with english():
        return json.dumps(sarif(findings, show), indent=2) + "\n"


def github(findings: Sequence[Finding], show: Presenter) -> str:
    """Write one annotation a line. Escaping keeps a value from starting a command of its own."""

    def escaped(text: str) -> str:
        return "%0A".join(map(inert, text.replace("%", "%25").split("\n")))

    checkout, lines = Checkout(show.session.machine), []
    for finding in (_anchored(found, show, checkout) for found in findings):
        place = finding.location or shown.NOWHERE
        file = checkout.relative(place.file)
        fields = {"file": file, "line": file and place.line, "title": finding.rule}
        properties = (f"{k}={escaped(str(v)).replace(':', '%3A').replace(',', '%2C')}" for k, v in fields.items() if v)
        text = _full_text(finding, finding.related, show)
        level = "notice" if finding.severity == "note" else finding.severity
        lines.append(f"::{level} {','.join(properties)}::{escaped(text)}\n")
    return "".join(lines)
