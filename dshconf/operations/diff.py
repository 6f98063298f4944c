"""`diff`: what changes between two sides, each a profile or a snapshot."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from dshconf.analysis.diff import Change
from dshconf.analysis.diff import diff as diff_rows
from dshconf.analysis.saved_changes import with_saved_settings
from dshconf.errors import refusal
from dshconf.inspection import Inspection
from dshconf.operations.session import Profile, Session, operation
from dshconf.operations.snapshot import named_snapshot, record_profile
from dshconf.snapshots.summary import summarize
from dshconf.snapshots.summary_diff import SummaryChange, diff_summaries

if TYPE_CHECKING:
    from dshconf.snapshots.load import Snapshot
    from dshconf.snapshots.portable import PortableNames


class Comparison(NamedTuple):
    """What changes in the bundles, code, tools and risks, and what changes in the rows."""

    summary_changes: list[SummaryChange]
    changes: list[Change]


@operation
def diff(session: Session, old: str, new: str | None = None) -> Comparison:
    """Compare what two arguments name. Alone, a profile is compared without and with the user's layers."""
    options = session.options
    before, after = named_snapshot(session, old), named_snapshot(session, new) if new else None
    if after and options.patches:
        raise refusal("bad-option", "--patch applies to the new side, which is a snapshot", "swap the two sides")
    if before and after and (options.platform or options.env or not options.user_layers):
        message = "--no-user-layer, --platform and --env cannot change a snapshot"
        raise refusal("bad-option", message, "take the snapshots with them instead")
    if before or after:
        return _compare(session, before or old, after or new or (before.profile if before else old))
    if new is None:
        whole = session.inspect(old)
        return _compare(session, whole.bundles_alone(), whole)
    return _compare(session, session.inspect(old, overlays=(), user_layers=options.user_layers), new)


@operation
def compare(session: Session, old: Inspection | Snapshot, new: Inspection | Snapshot) -> Comparison:
    """Compare two sides that have been read, each with its own options."""
    return _compare(session, old, new)


@operation
def compare_rows(session: Session, old: Inspection, new: Inspection) -> list[Change]:
    """Compare only the rows of two profiles, which takes no catalog and no audit."""
    before, after = session.inspect(old), session.inspect(new)
    return diff_rows(before.strict().rows, after.strict().rows)


def compare_profiles(before: Inspection, after: Inspection) -> Comparison:
    """Compare two profiles, as far as they can be read."""
    shared = [layer for layer in before.stack.layers if any(layer is other for other in after.stack.layers)]
    old, new = (summarize(side, unhashed=shared) for side in (before, after))
    changes = diff_rows(before.rows, after.rows)
    if before.saved_settings or after.saved_settings:
        changes = with_saved_settings(changes, before.mount, after.mount)
    return Comparison(diff_summaries(old, new), changes)


def _compare(session: Session, old: Profile | Snapshot, new: Profile | Snapshot) -> Comparison:
    if not isinstance(old, str | Inspection):
        after, names = _recorded_like(session, new, old)
        summary_changes, changes = _of_snapshots(old, after)
        placed = [replace(c, origin=names.real(c.origin)) if names and _blames_new(c) else c for c in changes]
        return Comparison(summary_changes, placed)
    if not isinstance(new, str | Inspection):
        return _of_snapshots(_recorded_like(session, old, new)[0], new)
    return _of_profiles(session, session.inspect(old).strict(), session.inspect(new).strict())


def _of_profiles(session: Session, before: Inspection, after: Inspection) -> Comparison:
    if before.decider.target == after.decider.target:  # then one go decides the expressions of both
        before = replace(before, known_decider=after.decider)
        after.decide_all([*before.rows, *after.rows])
    session.note(*before.caveats, *after.caveats, *after.catalog.notices)
    return compare_profiles(before, after)


def _of_snapshots(before: Snapshot, after: Snapshot) -> Comparison:
    return Comparison(diff_summaries(before.summary, after.summary), diff_rows(before.rows, after.rows))


def _recorded_like(
    session: Session, side: Profile | Snapshot, other: Snapshot
) -> tuple[Snapshot, PortableNames | None]:
    """A profile is recorded for the other side's platform and variables. The names lead back to its files."""
    from dshconf.snapshots.load import restore

    if not isinstance(side, str | Inspection):
        return side, None
    record, names = record_profile(session, side, other)
    return restore(record, record["profile"]), names


def _blames_new(change: Change) -> bool:
    """What is removed may be blamed on a line of the snapshot's day, which today's file need not have."""
    return change.kind != "removed" or (bool(change.path) and change.origin == change.row.origin_of(*change.path[:-1]))
