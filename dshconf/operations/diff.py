"""`diff`: what changes between two sides, each a profile or a snapshot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import ADD_LIVE, Command, Option
from dshconf.composition.diff import TreeChange
from dshconf.composition.diff import diff as diff_rows
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount
from dshconf.operations.mounting import judged, mount_of
from dshconf.operations.session import Profile, Session, operation
from dshconf.operations.snapshot import named_snapshot, record_profile, register, with_names_from
from dshconf.review.saved_changes import with_saved_settings
from dshconf.review.snapshots.summary import summarize
from dshconf.review.snapshots.summary_diff import AspectChange, diff_summaries, not_compared
from dshconf.syntax.limits import BOOT_SECONDS
from dshconf.syntax.values import Value, dotted, same, value_at

if TYPE_CHECKING:
    from dshconf.review.snapshots.load import LoadedSnapshot
    from dshconf.review.snapshots.record import Recording

_TAKE_AGAIN = msg("take it again with `{command}`", command=Command("snapshot"))


class Compared(NamedTuple):
    """What changes in the bundles, code, tools and risks, and what changes in the rows."""

    summary_changes: list[AspectChange]
    changes: list[TreeChange]
    is_partial: bool = False  # something, such as code that a row fetches, was not compared

    @property
    def differs(self) -> bool:
        return bool(self.summary_changes or self.changes)


@operation
def diff(
    session: Session, old: str, new: str | None = None, live: bool = False, timeout: float = BOOT_SECONDS
) -> Compared:
    """Compare what two arguments name. Alone, a profile is compared without and with the user's layers."""
    options, seconds = session.options, timeout if live else None
    before, after = named_snapshot(session, old), named_snapshot(session, new) if new else None
    if after and options.patches:
        message = msg("--patch applies to the new side, which is a snapshot")
        raise refusal("bad-option", message, msg("swap the two sides"))
    if before and after and (options.platform or options.env or not options.user_layers):
        message = msg("--no-user-layer, --platform and --env cannot change a snapshot")
        raise refusal("bad-option", message, msg("take the snapshots with them instead"))
    if before or after:
        return compare_sides(session, before or old, after or new or (before.profile if before else old), seconds)
    session.require_home(old)
    if new is None:
        whole = session.inspect(old)
        return compare_sides(session, whole.bundles_alone(), whole, seconds)
    return compare_sides(session, session.inspect(old, overlays=(), user_layers=options.user_layers), new, seconds)


@operation
def compare(
    session: Session,
    old: Inspection | LoadedSnapshot,
    new: Inspection | LoadedSnapshot,
    live: bool = False,
    timeout: float = BOOT_SECONDS,
) -> Compared:
    """Compare two sides that have been read, each with its own options."""
    old, new = (side if isinstance(side, Inspection) else register(session, side) for side in (old, new))
    return compare_sides(session, old, new, timeout if live else None)


def compare_profiles(
    before: Inspection, after: Inspection, mounts: Sequence[Mount | None] = (None, None), *, files: bool = False
) -> Compared:
    """Compare two profiles, as far as they can be read: as these `mounts` show them, and with their other `files`."""
    shared = [layer for layer in before.stack.layers if any(layer is other for other in after.stack.layers)]
    old, new = (summarize(side, mount, shared) for side, mount in zip((before, after), mounts, strict=True))
    if files:
        from dshconf.review.snapshots.reached_files import other_files

        old, new = (
            replace(summary, files=others.files, dependencies=others.dependencies)
            for summary, others in ((old, other_files(before)), (new, other_files(after)))
        )
    changes = diff_rows(before.rows, after.rows)
    if before.saved_settings or after.saved_settings:
        changes = with_saved_settings(changes, before.mount, after.mount)
    return Compared(diff_summaries(old, new, changes), changes)


def compare_sides(
    session: Session, old: Profile | LoadedSnapshot, new: Profile | LoadedSnapshot, seconds: float | None
) -> Compared:
    """Compare two sides. Given `seconds`, each profile is booted, for at most so long."""
    if not isinstance(old, str | Inspection):
        after, recording = _recorded_like(session, new, old, seconds)
        names = recording.names if recording else None
        if names is None and after.summary.unseen:  # recording a profile says so itself, with the causes
            unseen = listing(after.summary.unseen)
            message = msg("a change to what these rows load can go unnoticed: {rows}", rows=unseen)
            session.note(notice("not-hashed", message, msg("see why with `{command}`", command=Command("snapshot"))))
        found = _of_snapshots(session, old, after, recording, is_live=seconds is not None)
        placed = [replace(c, origin=names.real(c.origin)) if names and _blames_new(c) else c for c in found.changes]
        return found._replace(changes=placed)
    if not isinstance(new, str | Inspection):
        before, recording = _recorded_like(session, old, new, seconds)
        return _of_snapshots(session, before, new, recording, is_live=seconds is not None)
    return _of_profiles(session, session.inspect(old).strict(), session.inspect(new).strict(), seconds)


def _of_profiles(session: Session, before: Inspection, after: Inspection, seconds: float | None) -> Compared:
    if before.decider.target == after.decider.target:  # then one go decides the expressions of both
        before = replace(before, known_decider=after.decider)
        after.decide_all([*before.rows, *after.rows])
    session.note(*before.caveats, *after.caveats, *after.catalog.notices)
    mounts: list[Mount | None] = [None, None]
    if seconds:
        mounts = [judged(mount_of(session, side, True, seconds, remember=False)) for side in (before, after)]
    return compare_profiles(before, after, mounts, files=before.stack.selection.home != after.stack.selection.home)


def _of_snapshots(
    session: Session, before: LoadedSnapshot, after: LoadedSnapshot, recording: Recording | None, *, is_live: bool
) -> Compared:
    """`recording` is that of the side which is a profile, if there is one."""
    from dshconf.review.snapshots.former_fingerprints import aligned
    from dshconf.review.snapshots.hidden_changes import (
        is_beyond_comparing,
        is_only_hidden,
        with_known_texts,
        with_slow_digests,
    )
    from dshconf.review.snapshots.load import read_record

    before, after = with_names_from(session, before, after.record), with_names_from(session, after, before.record)
    old, new = before.summary, after.summary
    if (old.format == 1) != (new.format == 1):
        message = msg(
            "this snapshot has format 1; a new one would also cover helpers, scripts, settings and skills, "
            "and hide more secrets"
        )
        session.note(notice("older-snapshot", message, _TAKE_AGAIN))
    elif (old.booted_tools is None) != (new.booted_tools is None) or (is_live and old.booted_tools is None):
        message = msg("the tools that only a boot lists were not compared, since that takes a boot on both sides")
        again = msg("take the snapshot with `{command}`", command=Command("snapshot", options=(Option("live"),)))
        session.note(notice("not-booted", message, again if is_live else ADD_LIVE))
    if (record := aligned(after.record, before.record)) is not after.record:
        after = read_record(record, after.profile)
        new = after.summary
    changes = diff_rows(before.rows, after.rows)
    texts = recording.concealer.fingerprints.texts if recording else {}
    if before.is_public or after.is_public:
        changes = [change for change in changes if not is_only_hidden(change, texts)]
    if before.is_public != after.is_public:
        if any(map(is_beyond_comparing, changes)):
            changes = _settled_by_the_profile(session, before, after, changes)
        if unknown := [change for change in changes if is_beyond_comparing(change)]:
            keys = listing(msg("{key} of {row}", key=dotted(each.path), row=each.row.label) for each in unknown)
            message = msg(
                "the two formats hide these values in different ways, so they count as changed: {keys}", keys=keys
            )
            hint = msg("compare the older snapshot with its profile")
            session.note(Finding("older-snapshot", "warning", message, hint))
        old, new = with_slow_digests(old, new), with_slow_digests(new, old)
    if recording and before.is_public:
        changes = [with_known_texts(change, texts, recording.concealer.secrets) for change in changes]
    if 1 not in (old.format, new.format) and (old.dependencies is None) != (new.dependencies is None):
        message = msg(
            "this snapshot has format 2; a new one would also cover dependencies, Python modules and more skills"
        )
        session.note(notice("older-snapshot", message, _TAKE_AGAIN))
    if lone := listing(not_compared(old, new), limit=5):
        message = msg("only one side has these installed, so they were not compared: {packages}", packages=lone)
        session.note(notice("not-hashed", message, msg("compare on a machine like the one that took the snapshot")))
    return Compared(diff_summaries(old, new, changes), changes, is_partial=bool(lone or old.unseen or new.unseen))


def _settled_by_the_profile(
    session: Session, before: LoadedSnapshot, after: LoadedSnapshot, changes: list[TreeChange]
) -> list[TreeChange]:
    """Drop each change of a hidden value for which both sides have the fingerprint of what the profile holds now."""
    from dshconf.review.snapshots.hidden_changes import is_beyond_comparing

    try:
        old, new = (_rows_now(session, side) for side in (before, after))
    except DshconfError:  # two files can be compared without dsh or a home
        return changes
    kept = []
    for change in changes:
        was, now = (value_at(rows.get(change.row.address), *change.path) for rows in (old, new))
        if not (is_beyond_comparing(change) and same(was, change.old) and same(now, change.new)):
            kept.append(change)
    return kept


def _rows_now(session: Session, like: LoadedSnapshot) -> dict[str, Value]:
    """Return the rows of a snapshot's profile by address, hidden as that snapshot hides them."""
    from dshconf.review.snapshots.former_fingerprints import aligned
    from dshconf.review.snapshots.load import read_record
    from dshconf.review.snapshots.record import Recording

    selection = replace(session.selection(like.profile), platform=like.summary.platform)
    record = aligned(Recording.of(selection, like).record(), like.record)
    return {row.address: row.data for row in read_record(record, like.profile).rows}


def _recorded_like(
    session: Session, side: Profile | LoadedSnapshot, other: LoadedSnapshot, seconds: float | None
) -> tuple[LoadedSnapshot, Recording | None]:
    """A profile is recorded for the other side's platform and variables. The recording leads back to its files."""
    from dshconf.review.snapshots.load import read_record

    if not isinstance(side, str | Inspection):
        return side, None
    record, recording = record_profile(session, side, other, None if other.summary.booted_tools is None else seconds)
    return read_record(record, record["profile"]), recording


def _blames_new(change: TreeChange) -> bool:
    """What is removed may be blamed on a line of the snapshot's day, which today's file need not have."""
    return change.kind != "removed" or (bool(change.path) and change.origin == change.row.origin_of(*change.path[:-1]))
