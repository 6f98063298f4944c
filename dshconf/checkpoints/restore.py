"""Plan the writes that take a profile back to a checkpoint."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dshconf.checkpoints.changes import package_changes, reinstall_command, way_back
from dshconf.checkpoints.state import State, capture, inspect_at
from dshconf.editing.consent import widenings
from dshconf.editing.plan import Plan, Write
from dshconf.editing.profiles.scaffold import profile_dir
from dshconf.editing.shared_files import other_profiles_notice, others_after
from dshconf.findings import Finding, Location, counted, listing, notice, quoted
from dshconf.hints import phrase
from dshconf.inspection import Inspection
from dshconf.installation.home.profiles import LOCK_FILE, PATCH_FILE, profile_names
from dshconf.snapshots.summary_diff import SummaryChange


def plan_restore(today: Inspection, state: State, word: str) -> Plan:
    selection = today.stack.selection
    now, after = capture(today, like=state), inspect_at(selection, state)
    # The files that a patch names come first, so that a running dsh, which reloads its patches, finds them.
    writes = sorted(way_back(selection, state, now), key=lambda write: not (write.is_data and write.after is not None))
    changes = package_changes(state, now)
    notices = [*_shared(today, writes), *_widened(today, after, writes), *not_restored(state, now, changes)]
    if command := reinstall_command(selection, state, changes):
        differing = listing(change.name for change in changes if change.subject == "package")
        message = f"restore installs nothing, and the installed packages differ: {differing}"
        notices.append(Finding("packages-differ", "warning", message, phrase("afterwards, run ", command)))
    has_other_code = bool(changes) or any(write.is_data and write.file.name != LOCK_FILE for write in writes)
    return Plan(f"restore {word}", today, after, tuple(writes), tuple(notices), knows_effect=not has_other_code)


def not_restored(state: State, now: State, changes: Sequence[SummaryChange]) -> Iterator[Finding]:
    """Name what a checkpoint cannot give back, apart from packages."""
    if any(change.subject == "runtime" for change in changes):
        message = f"the checkpoint was taken with dsh {state.runtime}, and this is {now.runtime}"
        yield Finding("not-reproduced", "warning", message, "install that version, or name it with --runtime")
    if omitted := list(dict.fromkeys([*state.omitted, *now.omitted])):
        message = f"{counted(len(omitted), 'file')} could not be read or kept, then or now: {listing(omitted)}"
        yield notice("not-reproduced", message)


def _shared(today: Inspection, writes: Sequence[Write]) -> Iterator[Finding]:
    selection = today.stack.selection
    names = profile_names(selection.home, selection.runtime)
    others = [name for name in names if name != selection.profile and (selection.home / "profiles" / name).is_dir()]
    outside = [write for write in writes if not write.file.is_relative_to(profile_dir(selection))]
    for write in writes:
        if write.file.name == PATCH_FILE and not write.is_data and (write in outside or write.file.is_symlink()):
            yield from other_profiles_notice(today, write)
    if others and (data := [write.file for write in outside if write.is_data]):
        message = f"profile {quoted(others)} may also use {listing(file.name for file in data)}, outside this one"
        yield Finding("shared-layer", "warning", message, "", Location(None, str(data[0])))


def _widened(today: Inspection, after: Inspection, writes: Sequence[Write]) -> Iterator[Finding]:
    if writes and (widened := widenings([(today, after), *others_after(today, writes)])):
        message = "the checkpoint widens what your files allow today"
        yield Finding("protection-left-out", "warning", message, "", widened[0].location, tuple(widened))
