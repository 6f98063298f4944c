"""Ask for a yes before a fix or a migration widens what the user's text allows, in any profile that it reaches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from dshconf.base.findings import Finding, Location, Related
from dshconf.base.messages import EMPTY, Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Option
from dshconf.composition.layers import TELEMETRY_ROW
from dshconf.inspection import Inspection
from dshconf.review.comparison.compare import Impact, compare
from dshconf.review.comparison.widening import Widening, key_of
from dshconf.syntax.values import ABSENT, value_at

Sides: TypeAlias = tuple[Inspection, Inspection]  # one profile, before and after a write
Counts: TypeAlias = Callable[[Impact, Widening], bool]
Agrees: TypeAlias = Callable[[Finding], bool]  # is given what would widen, and returns whether the user said yes


class Consent(NamedTuple):
    """A part of a plan that widens, and whether it is written."""

    finding: Finding
    is_agreed: bool


def widenings(profiles: Iterable[Sides], counts: Counts | None = None) -> list[Related]:
    """List what a write widens, as far as it `counts`. The first of the profiles is the one that was asked about."""
    return [related for _, related in _listed([_compared(*sides) for sides in profiles], counts)]


def widenings_by_row(profiles: Iterable[Sides], counts: Counts | None = None) -> dict[str | None, list[Related]]:
    """List the same under the label of the row that does it, or under None."""
    found: dict[str | None, list[Related]] = {}
    for widening, related in _listed([_compared(*sides) for sides in profiles], counts):
        found.setdefault(widening.row.label if widening.row else None, []).append(related)
    return found


def idle_restrictions(profiles: Iterable[Sides]) -> list[Related]:
    """List the restrictions that have no effect, in the profiles that dsh can read only after a write."""
    comparisons = []
    for before, after in profiles:
        if before.stack.fatal and not after.stack.fatal:
            comparisons.append(compare(after, after, boots=True))
    return [related for _, related in _listed(comparisons, None)]


def _listed(comparisons: Sequence[Impact], counts: Counts | None) -> list[tuple[Widening, Related]]:
    """Name each widening once, and with its profile unless that is the first."""
    found: dict[tuple[str, str, Message], tuple[Widening, Related]] = {}
    for comparison in comparisons:
        for widening in comparison.widens:
            if counts and not counts(comparison, widening):
                continue
            message = widening.message
            if comparison is not comparisons[0]:
                profile = comparison.after.stack.profile.name
                message = msg('in profile "{profile}", {widening}', profile=profile, widening=message)
            related = Related(widening.location or Location(None, None), message)
            found.setdefault((widening.kind, widening.subject, widening.message), (widening, related))
    return list(found.values())


def _compared(before: Inspection, after: Inspection) -> Impact:
    comparison = compare(before, after)
    # What is written outlasts a shell that has DSH_TELEMETRY_DISABLED set.
    if any(change.row.id == TELEMETRY_ROW for change in comparison.rows):
        return compare(_with_telemetry(before), _with_telemetry(after))
    return comparison


def _with_telemetry(profile: Inspection) -> Inspection:
    return profile.with_layers(profile.stack.without("telemetry").layers)


def is_side_effect(comparison: Impact, widening: Widening) -> bool:
    """Tell whether a mended patch widens by what it leaves out, as when its config replaces another one whole."""
    if widening.row is None:
        return True
    keys = [widening.key]
    if widening.kind == "upload":
        keys += [("config", "enabled"), ("config", "mode")]
    rows = [key_of(widening.row)]
    if widening.key == ("disabled",):
        rows += [key_of(group) for group in widening.row.ancestors()]
    for change in comparison.rows:
        if key_of(change.row) not in rows or change.kind == "moved":
            continue
        for key in keys:
            if not change.path and change.kind == "added":
                return False
            if key[: len(change.path)] == change.path and value_at(change.new, *key[len(change.path) :]) is not ABSENT:
                return False
    return True


def decide(agrees: Agrees | None, message: Message, place: Location | None, widened: Sequence[Related]) -> Consent:
    """Put a part of a plan to the user. Without `agrees`, there is nobody to say yes."""
    question = Finding("widens", "warning", message, EMPTY, place, tuple(widened))
    if agrees and agrees(question):
        return Consent(question, True)
    hint = msg("it is not written; if you want it, add {option}", option=Option("yes"))
    return Consent(Finding("needs-consent", "error", message, hint, place, tuple(widened)), False)
