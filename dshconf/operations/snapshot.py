"""`snapshot`, and reading the files that it writes. `explain` comes here for every profile, so imports are lazy."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import cause_of
from dshconf.base.messages import listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import NOT_IN_JSON, UNMASKED, result
from dshconf.home.environment import read_environment
from dshconf.operations.session import Profile, Session, operation
from dshconf.review.snapshots.files import (
    names_a_snapshot,
    parse_snapshot,
    read_snapshot,
    snapshot_text,
    write_snapshot,
)
from dshconf.syntax.limits import BOOT_SECONDS

if TYPE_CHECKING:
    from dshconf.inspection import Inspection
    from dshconf.mount.state import Mount
    from dshconf.review.snapshots.load import LoadedSnapshot
    from dshconf.review.snapshots.record import Recording
    from dshconf.review.snapshots.row_records import Record
    from dshconf.syntax.values import Value


@result(text=UNMASKED, snapshot=NOT_IN_JSON)
class Recorded(NamedTuple):
    """A new snapshot."""

    file: Path | None
    changed: bool  # the file held something else before
    rows: int
    text: str | None  # the snapshot itself, if there is no file
    snapshot: LoadedSnapshot


@operation
def snapshot(
    session: Session, profile: str, output: str | None = None, live: bool = False, timeout: float = BOOT_SECONDS
) -> Recorded:
    """Record a profile, with `live` also the tools of a boot, prove that the text reads back, and write it."""
    from dshconf.review.snapshots.load import read_record
    from dshconf.review.snapshots.record import needed_again

    record, recording = record_profile(session, profile, None, timeout if live else None, public=True)
    published = recording.published(record, session.secrets)
    if names := listing(name for name, value in record["env"].items() if published["env"].get(name) != value):
        session.note(needed_again(names))
    text = snapshot_text(published)
    try:
        restored = read_record(parse_snapshot(text, profile), profile)
    except DshconfError as error:
        message = msg("this profile holds a value that a snapshot cannot: {cause}", cause=cause_of(error.findings[0]))
        hint = msg("look for nesting near 100 levels, a key of over 1,000 characters, or half a surrogate pair")
        raise refusal("beyond-dshconf", message, hint) from None
    if output is None:
        return Recorded(None, False, len(restored.rows), text, restored)
    file = session.machine.expand(output)
    return Recorded(file, write_snapshot(file, text), len(restored.rows), None, restored)


def record_profile(
    session: Session,
    profile: Profile,
    like: LoadedSnapshot | None = None,
    boot_seconds: float | None = None,
    *,
    public: bool = False,
) -> tuple[Record, Recording]:
    """Record a profile in memory, and given `boot_seconds` boot it too.

    Where the options leave them open, platform and variables are those of `like`, which also decides what is hidden.
    """
    from dshconf.operations.mounting import mount_notices
    from dshconf.review.snapshots.record import Recording

    session.require_home(profile)
    selection, texts = session.selection(profile), None if isinstance(profile, str) else profile.stack.texts
    if like:
        selection = replace(selection, platform=selection.platform or like.summary.platform)
    recording = Recording.of(selection, like, texts, public=public)
    inspection, runtime = session.register(recording.inspection), selection.runtime
    ambient = read_environment(
        selection.inherited, runtime.machine.cwd, selection.home, runtime.behaviour, inspection.stack.texts
    ).values
    session.secrets.learn_variables(ambient)
    booted = _booted(session, profile, recording.inspection, boot_seconds, like is None) if boot_seconds else None
    record = recording.record(booted)
    session.note(*inspection.caveats, *mount_notices(inspection), *recording.variable_notices(ambient))
    if "unseen" in record:
        session.note(*recording.other_files.notices)
    return record, recording


def _booted(session: Session, profile: Profile, recorded: Inspection, timeout: float, must_start: bool) -> Mount:
    """Boot with this machine's environment, since servers need their keys, under the variables that are recorded."""
    from dshconf.mount.blockers import boot_blockers
    from dshconf.operations.mounting import judged, mount_of
    from dshconf.review.snapshots.fingerprints import ALONE

    selection = recorded.stack.selection
    env = {name: value for name, value in selection.env.items() if not ALONE.search(value)}
    inspection = session.inspect(profile, env=env | dict(session.selection(profile).env), platform=selection.platform)
    mount = judged(mount_of(session, inspection.bootable(), True, timeout))
    stops = [stop.finding("error", fatal=True) for _, stop in boot_blockers(mount)]
    if stops and must_start:
        raise DshconfError(*stops)
    session.note(*stops)
    return mount


def load_snapshot(session: Session, path: str | os.PathLike[str]) -> LoadedSnapshot:
    """Read a snapshot file. No runtime is needed."""
    from dshconf.review.snapshots.load import read_record

    file = session.machine.expand(path)
    return register(session, read_record(read_snapshot(file), str(file)))


def register(session: Session, read: LoadedSnapshot) -> LoadedSnapshot:
    """Record a snapshot, and the secrets that format 1 did not yet hide, so that output masks them."""
    session.snapshots.append(read)
    if read.summary.format == 1:
        session.secrets.learn(read.composition.entries)
    session.secrets.ids.update(row.id for row in read.rows if row.id)
    return read


def with_names_from(session: Session, read: LoadedSnapshot, other: Value) -> LoadedSnapshot:
    """Return a snapshot with those of its hidden names spelt out that `other` holds."""
    from dshconf.review.snapshots.hidden_names import spelt_out
    from dshconf.review.snapshots.load import read_record

    record = spelt_out(read.record, other, session.secrets) if read.is_public else read.record
    return read if record is read.record else register(session, read_record(record, read.profile))


def named_snapshot(session: Session, word: str) -> LoadedSnapshot | None:
    """Read the snapshot that an argument names. None if it is a profile's name."""
    machine = session.machine
    return load_snapshot(session, word) if names_a_snapshot(word, machine.cwd, machine.dsh_home()) else None
