"""Move `last-good` when a profile is seen to work, and say what has changed since when it does not."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from dshconf.base.errors import DshconfError, reason_of
from dshconf.base.findings import Finding, advice, notice
from dshconf.base.messages import EMPTY, listing, msg, quoted
from dshconf.base.remedies import LIVE, Command, Option
from dshconf.editing.scaffold import profile_dir
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.operations.session import Session
from dshconf.rescue.checkpoints.capture import Capture
from dshconf.rescue.checkpoints.records import Checkpoint, state_id
from dshconf.rescue.checkpoints.state import State, inspect_at
from dshconf.rescue.checkpoints.store import LAST_GOOD, Store
from dshconf.rescue.launch.start_signal import FailedRow, Start, StartSignal
from dshconf.runtime.roles import ONE_SHOT_APP, TOOLLESS

if TYPE_CHECKING:
    from dshconf.mount.boot_report import Observation

_POLL_SECONDS = 0.1
_SETTLE_SECONDS = 1.0  # a start that fails just after dsh has called itself ready is no start


def store_of(selection: Selection) -> Store:
    return Store.of(selection.runtime.machine, selection.home, selection.profile)


def find_checkpoint(selection: Selection, word: str) -> Checkpoint:
    found = store_of(selection).find(word)
    if found.state.format == 1:
        from dshconf.rescue.checkpoints.format_1 import sure_part

        return found._replace(state=sure_part(found.state, found.time, selection))
    return found


def omissions(state: State) -> list[Finding]:
    if not state.omitted:
        return []
    files = listing(sorted(state.omitted))
    message = msg("the checkpoint lacks what is unreadable or past the limit: {files}", files=files)
    return [Finding("not-reproduced", "warning", message, msg("a restore will leave that as it finds it"))]


def is_plain(selection: Selection) -> bool:
    """Tell whether a boot has exactly the files that a checkpoint holds. An overlay may be what makes it work."""
    return selection.user_layers and not (selection.overlays or selection.bundle_folders)


def snapshot_of(session: Session, selection: Selection, state: State) -> str | None:
    """Return the snapshot that goes with a state: it keeps the rows and tools of packages that are later replaced."""
    if (known := store_of(selection).stored(state)) and known.snapshot:
        return known.snapshot
    from dshconf.operations.snapshot import record_profile
    from dshconf.review.snapshots.files import snapshot_text

    quiet = replace(session, on_notices=None)
    try:
        return snapshot_text(record_profile(quiet, inspect_at(replace(selection, env={}, platform=None), state))[0])
    except DshconfError:
        return None


def not_recorded(error: Exception) -> Finding:
    cause = error.findings[0].message if isinstance(error, DshconfError) else reason_of(error)
    message = msg("this state could not be kept as last-good: {cause}", cause=cause)
    hint = msg("free some space, or set XDG_STATE_HOME to a folder that you can write")
    return notice("not-recorded", message, hint if isinstance(error, OSError) else EMPTY)


def record_trial(
    session: Session, selection: Selection, state: State, seen: Observation, *, is_accepted: bool = False
) -> None:
    """Record the state of a trial that has passed. No failed row counts against one that `is_accepted`."""
    failed = []
    for row in seen.rows:
        has_lost_server = row.server is not None and bool(row.complaints or row.server.waited)
        if row.state not in ("active", "disabled") or row.error or has_lost_server:
            failed.append(FailedRow(row.id or "", row.package or "", row.state != "import-failed"))
    presets: tuple[str, ...] = ()
    if selection.runtime.behaviour.presets != "folders":
        presets = tuple(preset.id for preset in seen.presets if preset.broken)
    start = Start(True, True) if is_accepted else Start(True, True, tuple(failed), presets)
    try:
        record_start(session, selection, state, snapshot_of(session, selection, state), start)
    except (OSError, DshconfError) as error:
        session.note(not_recorded(error))


def record_start(session: Session, selection: Selection, state: State, snapshot: str | None, start: Start) -> None:
    """Keep the state of a start: as the last good one if every row worked, and otherwise without a name."""
    store = store_of(selection)
    was_good = store.names().get(LAST_GOOD, ("",))[0] == state_id(state)
    rows = []
    for row in start.failed_rows:
        is_fault_of_wheel = selection.runtime.is_wheel and row.package in TOOLLESS and not row.was_imported
        if not is_fault_of_wheel:
            rows.append(row.id)
    if start.is_judged and not rows and not start.broken_presets:
        store.keep(state, snapshot, LAST_GOOD)
        if not was_good:
            session.note(*omissions(state))
        return
    if was_good:
        return
    kept = store.keep(state, snapshot)
    if rows:
        message = msg("last-good did not move, since these rows did not work: {rows}", rows=quoted(dict.fromkeys(rows)))
    elif presets := quoted(start.broken_presets):
        message = msg("last-good did not move, since these presets are broken: {presets}", presets=presets)
    else:
        message = msg("last-good did not move, since this dsh did not say whether its rows work")
    hint = msg(
        "mend or disable what `{command}` names; meanwhile, this start is kept as checkpoint {checkpoint}",
        command=Command("check", options=(LIVE,), profile=selection.profile),
        checkpoint=kept,
    )
    session.note(notice("not-recorded", message, hint))


class StartRecorder:
    """Records the state of a plain launch. All but the files that dsh rewrites are read while dsh boots."""

    def __init__(self, session: Session, inspection: Inspection) -> None:
        self._session, self._inspection, self._selection = session, inspection, inspection.stack.selection
        self._capture, self._store = Capture(self._selection), store_of(self._selection)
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
            state = self._capture.finish(self._inspection)
            snapshot = snapshot_of(self._session, selection, state)
            if start := self._wait_for_start():
                if not self._inspection.stack.profile.exists:
                    self._capture.add_new_profile(profile_dir(selection))
                record_start(self._session, selection, state, snapshot, start)
        except Exception as error:  # whatever it is, dsh runs on
            self._session.note(not_recorded(error))

    def _wait_for_start(self) -> Start | None:
        """Return None if dsh has not started. An app that does one task has only if it exits with 0."""
        is_one_shot = any(row.name == ONE_SHOT_APP for row in self._inspection.composed_rows)
        while not self._ended.wait(None if is_one_shot else _POLL_SECONDS):
            start = self.signal.said()
            if start and start.is_ready and not self._ended.wait(_SETTLE_SECONDS):
                return start
        start = self.signal.said()
        if self._status == 0:
            return start or Start(is_ready=False, is_judged=False)
        if start and start.is_ready and self._was_stopped and not is_one_shot:
            return start
        return None


def since_last_good(inspection: Inspection, arguments: Sequence[str]) -> list[Finding]:
    """Say in one line what has changed since the last good state, if there is one, and offer to boot it."""
    from dshconf.rescue.checkpoints.changes import Changes
    from dshconf.review.snapshots.summary_diff import what_happened

    selection = inspection.stack.selection
    with contextlib.suppress(DshconfError, OSError):
        since = Changes(inspection, find_checkpoint(selection, LAST_GOOD).state)
        changes = [*since.packages, *since.files(since.way_back.writes), *since.watched]
        if not changes:
            message = msg("no configuration file and no package has changed since the last good start")
            return [notice("since-last-good", message)]
        what = listing((what_happened(change.label or change.name, change.kind) for change in changes), limit=5)
        message = msg("since the last good start: {changes}", changes=what)
        diff = Command("diff", options=(Option("since", LAST_GOOD),), overlays=())
        boot = Command("launch", options=(Option("at", LAST_GOOD),), overlays=(), app_arguments=tuple(arguments))
        return [
            notice("since-last-good", message, msg("see how with `{command}`", command=diff)),
            advice("recovery", msg("to boot as it was then, and change no file: {command}", command=boot)),
        ]
    return []
