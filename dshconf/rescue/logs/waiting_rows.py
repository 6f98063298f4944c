"""Tell the rows that wait for a culprit from those whose waiting is the fault."""

from __future__ import annotations

import functools
import json
import re
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding, Related, Severity
from dshconf.base.messages import listing, msg, plural, quoted
from dshconf.rescue.logs.entries import LoggedRow
from dshconf.rescue.logs.failed_rows import title
from dshconf.rescue.logs.starts import LoggedStart
from dshconf.rescue.logs.steps import examine, unlist, without_plugin
from dshconf.runtime.catalog import shipped_file

Culprit = tuple[LoggedRow, Finding]
_BASE_SERVICES = {"llm", "tools", "systemPrompt"}


def with_waiting_rows(start: LoggedStart, culprits: list[Culprit], waiting: list[LoggedRow]) -> list[Finding]:
    """Return the culprits' findings with their victims, then one for each service that is missing for another cause."""
    victims: dict[Culprit, list[LoggedRow]] = {culprit: [] for culprit in culprits}
    unexplained: dict[tuple[str, ...], list[LoggedRow]] = {}
    for entry in waiting:
        services = _first_missing(entry, waiting)
        if culprit := _culprit_for(entry, services, culprits):
            victims[culprit].append(entry)
        else:
            unexplained.setdefault(services, []).append(entry)
    findings = [_with_victims(start, finding, rows) for (_, finding), rows in victims.items()]
    lost = {services: rows for services, rows in unexplained.items() if not _are_plugins(rows)}
    is_explained = any(finding.severity == "error" and victims[entry, finding] for entry, finding in culprits)
    if {service for services in unexplained for service in services} >= _BASE_SERVICES:
        lost = unexplained
    if lost and not is_explained:
        findings.append(_lost_provider(start, lost))
    return findings + [_waits(start, services, rows) for services, rows in unexplained.items() if services not in lost]


@functools.cache
def _dshs_providers() -> dict[str, set[str]]:
    """Map each service to the plugins that provide it in any of the tested versions."""
    providers: dict[str, set[str]] = {}
    for file in shipped_file("any").parent.glob("[0-9]*.json"):
        for name, record in json.loads(file.read_bytes())["plugins"].items():
            for provision in record.get("provides", ()):
                providers.setdefault(provision["name"], set()).add(name)
    return providers


@functools.lru_cache(maxsize=4096)
def _stem(name: str) -> str:
    return re.sub(r"[\W_]", "", name.rpartition("/")[2].removeprefix("dsh-").lower()).removesuffix("s")


def _may_provide(entry: LoggedRow, service: str) -> bool:
    """dsh's table of waiting rows gives only ids, so those are matched by their likeness to a name."""
    if service in entry.lacks:
        return False
    providers = _dshs_providers().get(service, set())
    if entry.name in providers or _stem(service) in (_stem(entry.row or ""), _stem(entry.name or "")):
        return True
    return not entry.name and any(name.endswith(f"-{entry.row}") for name in providers)


def _first_missing(entry: LoggedRow, waiting: list[LoggedRow]) -> tuple[str, ...]:
    """Follow the services that a row lacks to those whose providers do not wait themselves."""
    services, first = list(entry.lacks[:20]), []
    for service in services:
        provider = next((other for other in waiting if _may_provide(other, service)), None)
        if provider is None:
            first.append(service)
        elif len(services) < 20:
            services += [each for each in provider.lacks if each not in services]
    return tuple(sorted(first or entry.lacks))


def _culprit_for(waiting: LoggedRow, services: tuple[str, ...], culprits: list[Culprit]) -> Culprit | None:
    for culprit in culprits:
        if any(_may_provide(culprit[0], service) for service in services):
            return culprit
    if any(service in _dshs_providers() for service in services):
        return None
    # Any other service comes from a plugin, or dsh has dropped it. So a plugin that waits must show a likeness.
    plugins = [culprit for culprit in culprits if culprit[1].package and not culprit[0].is_dshs]
    if _are_plugins([waiting]):
        plugins = [each for each in plugins if _words(each[0].row, each[0].name) & _words(*services)]
    return plugins[0] if len(plugins) == 1 else None


def _words(*names: str | None) -> set[str]:
    words = re.findall(r"[A-Za-z][a-z]{3,}", " ".join(filter(None, names)))
    return {word.lower() for word in words} - {"plugin", "client", "service"}


def _are_plugins(rows: list[LoggedRow]) -> bool:
    return all(entry.name and not entry.is_dshs for entry in rows)


def _with_victims(start: LoggedStart, finding: Finding, victims: list[LoggedRow]) -> Finding:
    if not victims:
        return finding
    message = plural(
        "{count} row waits, probably for this one: {rows}",
        "{count} rows wait, probably for this one: {rows}",
        len(victims),
        rows=quoted((entry.label for entry in victims), limit=4),
    )
    if any(entry.is_required for entry in victims):
        finding = replace(finding, severity="error")
    elif finding.severity == "note" and any(entry.name and not entry.is_dshs for entry in victims):
        finding = replace(finding, severity="warning")
    return replace(finding, related=(*finding.related, Related(start.place(victims[0].at), message)))


def _severity(start: LoggedStart, rows: list[LoggedRow]) -> Severity:
    return "error" if rows[0].in_page or start.did_start is False else "warning"


def _lost_provider(start: LoggedStart, lost: dict[tuple[str, ...], list[LoggedRow]]) -> Finding:
    rows = sorted((entry for group in lost.values() for entry in group), key=lambda entry: entry.at)
    required = [services for services, group in lost.items() if any(entry.is_required for entry in group)]
    services = list(dict.fromkeys(service for group in required or lost for service in group))
    message = plural(
        "nothing provides {services}, so {count} row cannot start ({rows})",
        "nothing provides {services}, so {count} rows cannot start ({rows})",
        len(rows),
        services=quoted(services, limit=4),
        rows=quoted((entry.label for entry in rows), limit=4),
    )
    rule, cause = rules.LOST_PROVIDER.id, msg("a patch or a bundle has probably switched off or replaced the provider")
    if {service for group in lost for service in group} >= _BASE_SERVICES:
        rule, cause = "missing-base-bundle", msg("the profile's list of bundles probably lacks dsh's own")
    hint = msg("{cause}; {step}", cause=cause, step=examine(start))
    return replace(start.finding(rows[0].at, rule, message, hint, _severity(start, rows)), subject=services[0])


def _waits(start: LoggedStart, services: tuple[str, ...], rows: list[LoggedRow]) -> Finding:
    first = next((entry for entry in rows if set(entry.lacks) & set(services)), rows[0])
    direct = [entry for entry in rows if set(entry.lacks) & set(services)] or rows
    message = plural(
        "{rows} waits for {services}, which nothing in this profile provides",
        "{rows} wait for {services}, which nothing in this profile provides",
        len(direct),
        rows=listing(map(title, direct)),
        services=quoted(services),
    )
    rule, hint = rules.MISSING_SERVICE.id, without_plugin(start, first.row, first.package)
    packages = list(dict.fromkeys(entry.package for entry in rows if entry.package))
    if len(packages) > 1:
        hint = msg("to go on without them, {step}", step=unlist(start, *packages))
    if first.in_page:
        rule, message = "missing-browser-service", msg("the web page does not load: {cause}", cause=message)
    finding = start.finding(first.at, rule, message, hint, _severity(start, rows))
    return replace(finding, row=first.row, package=first.package, subject=services[0], kills_page=first.in_page)
