"""An argument that is a profile or a snapshot file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from dshconf.cli.run import Run
from dshconf.installation.home.environment import read_environment
from dshconf.installation.home.stack import Selection
from dshconf.snapshots.files import names_a_snapshot, read_snapshot

if TYPE_CHECKING:
    from dshconf.snapshots.load import Snapshot
    from dshconf.snapshots.record import Recording
    from dshconf.snapshots.row_records import Record


def open_snapshot(run: Run, word: str) -> Snapshot | None:
    """None if the word is a profile's name. No runtime is needed."""
    if not names_a_snapshot(word, run.machine.cwd, run.machine.dsh_home()):
        return None
    from dshconf.snapshots.load import restore

    file = run.machine.expand(word)
    return restore(read_snapshot(file), str(file))


def take(run: Run, selection: Selection, recorded: Mapping[str, str] | None = None) -> tuple[Recording, Record]:
    """Record a profile, and pass on what qualifies the record."""
    from dshconf.snapshots.record import Recording

    recording = Recording.of(selection, recorded)
    inspection, machine = run.show.register(recording.inspection), run.machine
    ambient = read_environment(
        selection.inherited, machine.cwd, selection.home, selection.runtime.behaviour, inspection.stack.texts
    ).values
    run.show.secrets.learn_variables(ambient)
    record = recording.record()
    run.tell(*inspection.warnings, *inspection.mount_notices(), *recording.ignored(ambient))
    return recording, record
