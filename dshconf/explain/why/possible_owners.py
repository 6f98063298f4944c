"""Answer for a name that no plugin is known to have, by listing the plugins that may have it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dshconf.base import rules
from dshconf.base.findings import Finding, Related
from dshconf.base.hints import ADD_LIVE, ADD_UNSEALED, Command
from dshconf.base.messages import Message, joined, msg, plural, quoted
from dshconf.explain.why.missing_rows import UnloadedBundle
from dshconf.mount.root_causes import Tracer
from dshconf.mount.tools import UndecidedRow
from dshconf.plugins.packages import Package
from dshconf.syntax.values import as_text


class Absentee(NamedTuple):
    """A row or bundle that does not run, and whose tools are not known."""

    name: str
    reason: Finding


def absentees(tracer: Tracer, preset: str | None, unloaded: Sequence[UnloadedBundle]) -> list[Absentee]:
    mount, reasons = tracer.mount, {}
    for bundle in unloaded:
        is_unread = bundle.layer.status != "loaded" and bundle.reason.rule is not rules.UNLISTED_BUNDLE
        if is_unread or any(_is_opaque(mount.inputs.package(as_text(row.get("name")))) for row in bundle.rows()):
            reasons[bundle.layer.name] = bundle.reason
    for row, mounted in mount.rows.items():
        if mounted.stop and mounted.state != "unknown" and row.preset in (None, preset) and _is_opaque(mounted.package):
            chain = tracer.chain(row, mounted.stop)
            reasons[row.label] = chain.root.finding(related=chain.related)
    return [Absentee(name, reason) for name, reason in reasons.items()]


def _is_opaque(package: Package) -> bool:
    return package.kind != "shipped" and (package.kind == "missing" or package.hides_tools)


def among_absentees(subject: str, absent: Sequence[Absentee]) -> Finding:
    """Say which of the plugins that do not run may be the owner. Only a sole one is blamed."""
    if len(absent) == 1:
        reason = absent[0].reason
        message = msg('{cause}, and it may be the one that has "{name}"', cause=reason.message, name=subject)
        return replace(reason, message=message)
    message = msg(
        'no plugin that runs has "{name}"; it may belong to {plugins}, none of which runs',
        name=subject,
        plugins=_every(absent),
    )
    command = Command("why", (absent[0].name,))
    hint = msg("`{command}` gives the next step for the first, and so on for each", command=command)
    return Finding("possible-owners", "warning", message, hint, related=_reasons(absent))


def undecided(subject: str, unlisted: Sequence[UndecidedRow], absent: Sequence[Absentee]) -> Finding:
    """Say that only a boot can tell, and name every possible owner."""
    labels = dict.fromkeys(item.row.label for item in unlisted)
    message = msg(
        'no plugin is known to have "{name}", but only a boot can list the tools of {rows}',
        name=subject,
        rows=quoted(labels, limit=len(labels)),
    )
    if absent:
        others = plural(
            "it may also belong to {plugins}, which does not run",
            "it may also belong to {plugins}, which do not run",
            len(absent),
            plugins=_every(absent),
        )
        message = joined([message, others], "; ")
    place = unlisted[0].row.origin if len(unlisted) == 1 and not absent else None
    return Finding("undecided", "note", message, ADD_LIVE, place, _reasons(absent))


def not_judged(subject: str, unlisted: Sequence[UndecidedRow], absent: Sequence[Absentee]) -> Finding:
    """Say that a sealed boot could not tell, and name every possible owner."""
    rows = quoted(dict.fromkeys(item.row.label for item in unlisted))
    message = msg(
        'no plugin showed "{name}" in the trial, but the tools of {rows} were not judged', name=subject, rows=rows
    )
    related = tuple(Related(item.row.origin, item.reason) for item in unlisted)
    return Finding("not-judged", "note", message, ADD_UNSEALED, None, (*related, *_reasons(absent)))


def _every(absent: Sequence[Absentee]) -> Message:
    return quoted((name for name, _ in absent), "or", len(absent))


def _reasons(absent: Sequence[Absentee]) -> tuple[Related, ...]:
    return tuple(Related(reason.location, reason.message) for _, reason in absent if reason.location)
