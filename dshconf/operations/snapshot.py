"""`snapshot`, and reading the files that it writes. `explain` comes here for every profile, so imports are lazy."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dshconf.errors import DshconfError, refusal
from dshconf.findings import cause_of
from dshconf.installation.home.environment import read_environment
from dshconf.operations.session import Profile, Session, operation
from dshconf.snapshots.files import names_a_snapshot, parse_snapshot, read_snapshot, snapshot_text, write_snapshot

if TYPE_CHECKING:
    from dshconf.snapshots.load import Snapshot
    from dshconf.snapshots.portable import PortableNames
    from dshconf.snapshots.row_records import Record


class Recorded(NamedTuple):
    """A new snapshot with its text, the file that holds it if there is one, and whether that file changed."""

    snapshot: Snapshot
    text: str
    file: Path | None
    changed: bool


@operation
def snapshot(session: Session, profile: str, output: str | None = None) -> Recorded:
    """Record a profile, prove that the text reads back, and write it to `output`."""
    from dshconf.snapshots.load import restore

    text = snapshot_text(record_profile(session, profile)[0])
    try:
        restored = restore(parse_snapshot(text, profile), profile)
    except DshconfError as error:
        message = f"this profile holds a value that a snapshot cannot: {cause_of(error.findings[0])}"
        hint = "look for nesting near 100 levels, a key of over 1,000 characters, or half a surrogate pair"
        raise refusal("beyond-dshconf", message, hint) from None
    file = None if output is None else session.machine.expand(output)
    return Recorded(restored, text, file, file is not None and write_snapshot(file, text))


def record_profile(session: Session, profile: Profile, like: Snapshot | None = None) -> tuple[Record, PortableNames]:
    """Record a profile in memory. Where the options leave them open, platform and variables are those of `like`."""
    from dshconf.operations.mounting import mount_notices
    from dshconf.snapshots.record import Recording

    selection, texts = session.selection(profile), None if isinstance(profile, str) else profile.stack.texts
    if like:
        selection = replace(selection, platform=selection.platform or like.summary.platform)
    recording = Recording.of(selection, like.summary.env if like else None, texts)
    inspection, runtime = session.register(recording.inspection), selection.runtime
    ambient = read_environment(
        selection.inherited, runtime.machine.cwd, selection.home, runtime.behaviour, inspection.stack.texts
    ).values
    session.secrets.learn_variables(ambient)
    record = recording.record()
    session.note(*inspection.caveats, *mount_notices(inspection), *recording.ignored(ambient))
    return record, recording.names


def load_snapshot(session: Session, path: str | os.PathLike[str]) -> Snapshot:
    """Read a snapshot file. No runtime is needed."""
    from dshconf.snapshots.load import restore

    file = session.machine.expand(path)
    return restore(read_snapshot(file), str(file))


def named_snapshot(session: Session, word: str) -> Snapshot | None:
    """Read the snapshot that an argument names. None if it is a profile's name."""
    machine = session.machine
    return load_snapshot(session, word) if names_a_snapshot(word, machine.cwd, machine.dsh_home()) else None
