"""Answer for a name that no plugin is known to have, by listing the plugins that may have it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding, Related, close_matches
from dshconf.base.messages import Message, joined, msg, plural, quoted
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import ADD_LIVE, ADD_UNSEALED, Command
from dshconf.explain.why.missing_rows import UnloadedBundle
from dshconf.mount.root_causes import Tracer
from dshconf.mount.tools import UndecidedRow
from dshconf.plugins.packages import Package
from dshconf.syntax.values import as_text


class Absentee(NamedTuple):
    """A row or bundle that does not run, and whose tools are not known."""

    name: str
    reason: Finding
    words: frozenset[str]  # the names in its source


def absentees(tracer: Tracer, preset: str | None, unloaded: Sequence[UnloadedBundle]) -> list[Absentee]:
    mount, found = tracer.mount, {}
    for bundle in unloaded:
        is_unlisted = bundle.reason.rule in (rules.UNLISTED_BUNDLE, rules.UNMERGED_BACKUP)
        is_unread = bundle.layer.status != "loaded" and not is_unlisted
        packages = [mount.inputs.package(as_text(row.get("name"))) for row in bundle.rows()]
        if is_unread or any(map(_is_opaque, packages)):
            words = frozenset(word for package in packages for word in package.words or ())
            found[bundle.layer.name] = Absentee(bundle.layer.name, bundle.reason, words)
    for row, mounted in mount.rows.items():
        if mounted.stop and mounted.state != "unknown" and row.preset in (None, preset) and _is_opaque(mounted.package):
            chain = tracer.chain(row, mounted.stop)
            reason = chain.root.finding(related=chain.related)
            found[row.label] = Absentee(row.label, reason, mounted.package.words or frozenset())
    return list(found.values())


def is_slip(subject: str, known: Iterable[str]) -> bool:
    """Tell whether a name is a known one but for its case, swapped letters, or a letter or two."""
    from difflib import SequenceMatcher

    typed = subject.lower()
    for name in map(str.lower, close_matches(subject, known)):
        alike = sum(block.size for block in SequenceMatcher(None, typed, name).get_matching_blocks())
        allowed = 2 if len(name) >= 8 else 1
        if max(len(typed), len(name)) - alike <= allowed or sorted(typed) == sorted(name):
            return True
    return False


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
    if all(each.reason.rule is rules.UNMERGED_BACKUP for each in absent):
        taken = msg("the app's recovery took them away when it made this backup")
        return replace(absent[0].reason, message=joined([message, taken], "; "), package=None)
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
    return quoted((each.name for each in absent), "or", len(absent))


def _reasons(absent: Sequence[Absentee]) -> tuple[Related, ...]:
    return tuple(Related(each.reason.location, each.reason.message) for each in absent if each.reason.location)
