"""Move `last-good` when a profile is seen to work, and say what has changed since when it does not."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Sequence
from dataclasses import replace

from dshconf.checkpoints.state import State, capture, fixed_files, fixed_state, inspect_at, with_files
from dshconf.checkpoints.store import LAST_GOOD, Store
from dshconf.editing.profiles.scaffold import profile_dir
from dshconf.errors import DshconfError
from dshconf.findings import Finding, advice, listing, notice
from dshconf.hints import Command, Option, phrase
from dshconf.inspection import Inspection
from dshconf.installation.home.stack import Selection
from dshconf.installation.runtime.roles import ONE_SHOT_APP
from dshconf.operations.session import Session

_POLL_SECONDS = 0.1
_SETTLE_SECONDS = 1.0  # a start that fails just after dsh has called itself ready is no start


def store_of(selection: Selection) -> Store:
    return Store.of(selection.runtime.machine, selection.home, selection.profile)


def is_plain(selection: Selection) -> bool:
    """Tell whether a boot has exactly the files that a checkpoint holds. An overlay may be what makes it work."""
    return selection.user_layers and not (selection.overlays or selection.bundle_folders)


def snapshot_of(session: Session, selection: Selection, state: State) -> str | None:
    """Return the snapshot that goes with a state: it keeps the rows and tools of packages that are later replaced."""
    if (known := store_of(selection).stored(state)) and known.snapshot:
        return known.snapshot
    from dshconf.operations.snapshot import record_profile
    from dshconf.snapshots.files import snapshot_text

    quiet = replace(session, on_notices=None)
    try:
        return snapshot_text(record_profile(quiet, inspect_at(replace(selection, env={}, platform=None), state))[0])
    except DshconfError:
        return None


def not_recorded(error: Exception) -> Finding:
    cause = str(getattr(error, "strerror", None) or error).lower()
    hint = "free some space, or set XDG_STATE_HOME to a folder that you can write"
    return notice("not-recorded", f"this state could not be kept as {LAST_GOOD}: {cause}", hint)


def record_good(session: Session, selection: Selection, state: State) -> None:
    try:
        store_of(selection).keep(state, snapshot_of(session, selection, state), LAST_GOOD)
    except OSError as error:
        session.note(not_recorded(error))


class StartRecorder:
    """Records the state of a plain launch. All but the files that dsh rewrites are read while dsh boots."""

    def __init__(self, session: Session, inspection: Inspection) -> None:
        from dshconf.running.launch.start_signal import StartSignal

        self._session, self._inspection, self._selection = session, inspection, inspection.stack.selection
        self._fixed, self._store = fixed_state(self._selection), store_of(self._selection)
        self._store.prepare()
        self.signal = StartSignal.prepare(self._store.folder.parent)
        self._thread, self._ended = threading.Thread(target=self._record, daemon=True), threading.Event()
        self._status: int | None = None
        self._was_stopped = False

    def start(self) -> None:
        self._thread.start()

    def finish(self, status: int | None, *, was_stopped: bool = False) -> None:
        self._status, self._was_stopped = status, was_stopped
        self._ended.set()
        if self._thread.ident:
            self._thread.join()
        self.signal.close()

    def _record(self) -> None:
        selection = self._selection
        try:
            state = capture(self._inspection, self._fixed)
            snapshot = snapshot_of(self._session, selection, state)
            if self._has_started():
                if not self._inspection.stack.profile.exists:  # dsh has just created it
                    own = (file for file in fixed_files(selection) if file.parent == profile_dir(selection))
                    state = with_files(state, selection, own)
                self._store.keep(state, snapshot, LAST_GOOD)
        except Exception as error:  # whatever it is, dsh runs on
            self._session.note(not_recorded(error))

    def _has_started(self) -> bool:
        """Wait for the verdict. An app that does one task has worked only if it exits with 0."""
        is_one_shot = any(row.name == ONE_SHOT_APP for row in self._inspection.composed_rows)
        while not self._ended.wait(None if is_one_shot else _POLL_SECONDS):
            if self.signal.said() == "ready" and not self._ended.wait(_SETTLE_SECONDS):
                return True
        said = self.signal.said()
        return bool(said and self._status == 0) or (said == "ready" and self._was_stopped and not is_one_shot)


def since_last_good(inspection: Inspection, arguments: Sequence[str]) -> list[Finding]:
    """Say in one line what has changed since the last good state, if there is one, and offer to boot it."""
    from dshconf.checkpoints.changes import file_changes, package_changes, way_back

    selection = inspection.stack.selection
    with contextlib.suppress(DshconfError, OSError):
        good = store_of(selection).find(LAST_GOOD)
        now = capture(inspection, like=good.state)
        changes = [*package_changes(good.state, now), *file_changes(selection, way_back(selection, good.state, now))]
        if not changes:
            return [
                notice("since-last-good", "no configuration file and no package has changed since the last good start")
            ]
        what = listing((f"{change.name} {change.kind}" for change in changes), limit=5)
        hint = phrase("see how with ", Command("diff", options=(Option("since", LAST_GOOD),), overlays=()))
        boot = Command("launch", options=(Option("at", LAST_GOOD),), overlays=(), app_arguments=tuple(arguments))
        return [
            notice("since-last-good", f"since the last good start: {what}", hint),
            advice("recovery", ("to boot as it was then, and change no file: ", boot)),
        ]
    return []
