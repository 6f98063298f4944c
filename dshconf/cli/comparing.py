"""The two sides of a diff, each a profile or a snapshot."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from dshconf.analysis.diff import Change, diff
from dshconf.cli.run import Run
from dshconf.cli.sides import open_snapshot, take
from dshconf.errors import refusal
from dshconf.snapshots.summary import summarize
from dshconf.snapshots.summary_diff import SummaryChange, diff_summaries

if TYPE_CHECKING:
    from dshconf.snapshots.load import Snapshot
    from dshconf.snapshots.portable import PortableNames


class Comparison(NamedTuple):
    summary_changes: list[SummaryChange]
    changes: list[Change]


def compare(run: Run, old: str, new: str | None) -> Comparison:
    before, after = open_snapshot(run, old), open_snapshot(run, new) if new else None
    if after and run.patch:
        raise refusal("bad-option", "--patch applies to the new side, which is a snapshot", "swap the two sides")
    if before and after:
        if run.platform or run.env or run.no_user_layer:
            message = "--no-user-layer, --platform and --env cannot change a snapshot"
            raise refusal("bad-option", message, "take the snapshots with them instead")
        return _of_snapshots(before, after)
    if after:
        return _of_snapshots(_taken_like(run, old, after)[0], after)
    if before is None:
        return _of_profiles(run, old, new)
    after, names = _taken_like(run, new or before.profile, before)
    summary_changes, changes = _of_snapshots(before, after)
    return Comparison(
        summary_changes, [replace(c, origin=names.real(c.origin)) if _blames_new(c) else c for c in changes]
    )


def _blames_new(change: Change) -> bool:
    """What is removed may be blamed on a line of the snapshot's day, which today's file need not have."""
    return change.kind != "removed" or (bool(change.path) and change.origin == change.row.origin_of(*change.path[:-1]))


def _of_profiles(run: Run, old: str, new: str | None) -> Comparison:
    before = run.inspect(old, overlays=(), user_layers=new is not None and not run.no_user_layer).strict()
    after = run.inspect(new or old).strict()
    if before.decider.target == after.decider.target:
        before = replace(before, known_decider=after.decider)
        after.decide_all([*before.rows, *after.rows])
    run.tell(*before.warnings, *after.warnings, *after.catalog.notices)
    return Comparison(diff_summaries(summarize(before), summarize(after)), diff(before.rows, after.rows))


def _of_snapshots(before: Snapshot, after: Snapshot) -> Comparison:
    return Comparison(diff_summaries(before.summary, after.summary), diff(before.rows, after.rows))


def _taken_like(run: Run, profile: str, other: Snapshot) -> tuple[Snapshot, PortableNames]:
    """A snapshot in memory, for the other side's platform and variables."""
    from dshconf.snapshots.load import restore

    selection = replace(run.selection(profile), platform=run.platform or other.summary.platform)
    recording, record = take(run, selection, other.summary.env)
    return restore(record, profile), recording.names
