"""What dshconf does for its companion bundle: offer it, and record the starts that it reports."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dshconf.base import rules
from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command, no_remedy
from dshconf.editing.profiles.companion import finds_dshconf
from dshconf.editing.scaffold import profile_dir
from dshconf.fs.scratch import is_in_scratch
from dshconf.fs.stamps import read_stamp
from dshconf.home.profiles import COMPANION
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.operations.last_good import record_start, snapshot_of, store_of
from dshconf.operations.session import Session, operation
from dshconf.plugins.reach.digests import folder_files
from dshconf.plugins.reach.named_paths import CODE_ENDINGS
from dshconf.rescue.checkpoints.capture import capture
from dshconf.rescue.checkpoints.state import MANIFEST, State, fixed_files
from dshconf.rescue.checkpoints.store import LAST_GOOD
from dshconf.rescue.launch.loaded_digest import loaded_digest
from dshconf.rescue.launch.start_signal import FailedRow, Start, start_from
from dshconf.runtime.roles import ONE_SHOT_APP
from dshconf.syntax.values import ABSENT

_ADD = Command("bundle add", ("companion",), overlays=())
_COARSEST_TICK_NS = 2 * 10**9  # on FAT


def offer_companion(inspection: Inspection) -> Finding | None:
    """Return a note with the command that adds the companion. None if the profile has one that works, or cannot."""
    stack = inspection.stack
    profile = stack.profile
    is_app_unopened = stack.runtime.is_apps_alone(profile.name) and not profile.exists
    if profile.problem or is_app_unopened:
        return None
    layer = next((layer for layer in stack.layers if layer.name == COMPANION), None)
    if layer is None:
        if profile.dependency(COMPANION) is not ABSENT:  # the user has taken it off the list
            return None
        message = msg("when dsh is started directly, nothing records the last state that worked")
        hint = msg("to have a state to go back to, add dshconf's companion bundle: {command}", command=_ADD)
        return notice("companion", message, no_remedy(hint))
    if layer.bundle and layer.bundle.found and not finds_dshconf(Path(layer.bundle.found.directory)):
        message = msg("the companion bundle records nothing, since the dshconf that added it is gone")
        return notice("companion", message, no_remedy(msg("add it again: {command}", command=_ADD)))
    return None


class StartReport(NamedTuple):
    """What bundles/companion/record.js says of a start."""

    profile: str
    cwd: Path
    began_ns: int
    start: Start
    has_answered: bool  # a turn was completed
    # When each file of the profile and of the home was written, in milliseconds. None if that was during the start.
    profile_files: dict[str, float | None]
    home_files: dict[str, float | None]
    loaded: str | None  # the digest of the rows, if either folder gained or lost a file before those lists were made


def _read_report(text: str) -> StartReport:
    try:
        said = json.loads(text)
        start, files = start_from({"ready": True, **said}), said["files"]
        began, cwd = int(said["began"] * 10**6), Path(said["cwd"])
        seen = (files["profile"], files["home"], said.get("loaded"))
        return StartReport(said["profile"], cwd, began, start, said["answered"], *seen)
    except (ValueError, LookupError, TypeError):
        hint = msg("this command is for the companion bundle; update that with `{command}`", command=_ADD)
        raise refusal("bad-option", msg("this is no report of a start"), hint) from None


@operation
def record_reported_start(session: Session, text: str) -> None:
    """Record a start, if the files are still those that it read.

    Rows that work do not prove that a turn does, or that the web page loads. So a start without an answer can give a
    profile its first `last-good`, and never replaces one.
    """
    report = _read_report(text)
    # Measuring a runtime would start it, which on Windows opens a console.
    session = replace(session, given_machine=replace(session.machine, cwd=report.cwd), measures=False)
    selection = session.selection(report.profile)
    store = store_of(selection)
    if is_in_scratch(selection.home) or (LAST_GOOD in store.names() and not report.has_answered):
        return
    inspection = session.inspect(report.profile)
    is_one_shot = any(row.name == ONE_SHOT_APP for row in inspection.composed_rows)
    if inspection.stack.fatal or (is_one_shot and not report.has_answered):
        return
    # dsh passes over a bundle that it cannot load, so no row of it fails.
    skipped = [
        FailedRow(layer.name, layer.name, True) for layer in inspection.stack.layers if layer.status == "skipped"
    ]
    start = report.start._replace(failed_rows=(*report.start.failed_rows, *skipped))
    if _has_lost_a_file(inspection, report):
        return
    state = capture(inspection)
    snapshot = snapshot_of(session, selection, state)
    if _has_same_settings(selection, report) and not _has_changed_since(selection, state, report.began_ns):
        record_start(session, selection, state, snapshot, start)


def _has_lost_a_file(inspection: Inspection, report: StartReport) -> bool:
    """Tell whether dsh has loaded a patch or a plugin's file that is gone, which leaves no time of change behind."""
    rows = (row.data for row in inspection.composed_rows if row.parent is None)
    if report.loaded is not None and report.loaded != loaded_digest(rows):
        return True
    if report.start.failed_rows:
        return False
    return any(each.is_foreign and each.stopped_by is rules.MISSING_PLUGIN for each in inspection.mount.rows.values())


def _has_same_settings(selection: Selection, report: StartReport) -> bool:
    """Tell whether the files that configure a profile are those that dsh saw. This finds one that was deleted, too."""
    for file in fixed_files(selection):
        seen = report.home_files if file.parent == selection.home else report.profile_files
        stamp, written = read_stamp(file), seen.get(file.name)
        if stamp is None:
            if file.name in seen:
                return False
        elif written is None or abs(stamp.modified_ns / 10**6 - written) > 1:
            return False
    return True


def _has_changed_since(selection: Selection, state: State, moment_ns: int) -> bool:
    """A time in the future is that of another clock, as in an unpacked archive, and no change."""
    latest = time.time_ns() + _COARSEST_TICK_NS
    for path in _booted_paths(selection, state):
        stamp = read_stamp(path, follow=False)
        if stamp and any(moment_ns <= each <= latest for each in (stamp.modified_ns, stamp.changed_ns)):
            return True
    return False


def _booted_paths(selection: Selection, state: State) -> Iterator[Path]:
    """Yield what a state takes to have booted. Its data and skills are left out, since plugins write those."""
    runtime = selection.runtime
    yield runtime.root / MANIFEST if isinstance(runtime.root, Path) else runtime.root.archive.file
    listed = [name for name, folder in state.folders.items() if folder.is_listed]
    for name in (*state.files, *state.links, *listed):
        yield selection.home / name
    for package in state.packages:
        folder = profile_dir(selection) / "node_modules" / package
        for name in folder_files(folder):
            if name.endswith((*CODE_ENDINGS, MANIFEST, ".patch.yml")):
                yield folder / name
