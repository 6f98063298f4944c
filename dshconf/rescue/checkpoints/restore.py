"""Plan the writes that take a profile back to a checkpoint."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import get_args

from dshconf.base.findings import Finding, Location, notice
from dshconf.base.messages import EMPTY, Message, listing, msg, quoted
from dshconf.editing.consent import widenings
from dshconf.editing.plan import Plan
from dshconf.editing.profiles.companion import reinstalling
from dshconf.editing.rows.shared_files import other_profiles_notice, others_after
from dshconf.editing.scaffold import profile_dir
from dshconf.editing.writes import Write
from dshconf.fs.steps import Chmod
from dshconf.home.profiles import LOCK_FILE, PATCH_FILE, profile_names
from dshconf.inspection import Inspection
from dshconf.rescue.checkpoints.changes import Changes
from dshconf.rescue.checkpoints.state import MANIFEST, State, inspect_at
from dshconf.rescue.checkpoints.way_back import Obstacle


def plan_restore(today: Inspection, state: State, word: str) -> Plan:
    changes, after = Changes(today, state), inspect_at(today.stack.selection, state)
    writes, left = changes.way_back.writes, changes.way_back.left
    notices = [*_shared(today, writes), *_widened(today, after, writes), *_opened(writes), *not_restored(changes)]
    not_written = []
    for obstacle in get_args(Obstacle):
        if names := [name for name in left if left[name] == obstacle]:
            not_written.append(Finding("not-reproduced", "warning", *_left(obstacle, listing(names))))
    notices += not_written
    if command := changes.reinstall_command():
        differing = listing(change.name for change in changes.packages if change.subject == "package")
        message = msg("restore installs nothing, and the installed packages differ: {packages}", packages=differing)
        hint = msg("afterwards, run `{command}`", command=command)
        notices.append(Finding("packages-differ", "warning", message, hint))
    manifest = state.read(f"profiles/{today.stack.profile.name}/{MANIFEST}")
    writes = [*writes, *reinstalling(profile_dir(today.stack.selection), manifest)]
    has_other_code = any(write.is_data and write.file.name != LOCK_FILE for write in writes)
    knows_effect = not (has_other_code or changes.packages or left)
    return Plan(
        f"restore {word}",
        today,
        after,
        tuple(writes),
        tuple(notices),
        knows_effect=knows_effect,
        undecided=tuple(not_written),
    )


def _left(obstacle: Obstacle, files: Message) -> tuple[Message, Message]:
    """Say why some files stay as they are, and what to do about it."""
    if obstacle == "behind a link":
        message = msg("restore leaves {files}, behind a link that the checkpoint does not know", files=files)
        return message, msg("put the folder back in the place of the link, and restore again")
    if obstacle == "unreadable":
        message = msg("restore leaves {files}, which it cannot read today", files=files)
        return message, msg("check the permissions, and restore again")
    if obstacle == "in the way":
        message = msg("restore leaves {files}, where a folder and a file have changed places", files=files)
        return message, msg("move what is there now aside, and restore again")
    if obstacle == "another home":
        message = msg("restore leaves {files}, in another dsh home", files=files)
        return message, msg("restore it there, or copy the plugin here")
    if obstacle == "unrecorded":
        message = msg(
            "restore leaves {files}, since an older dshconf did not record whether it could list their folders",
            files=files,
        )
        return message, msg("delete what is new yourself")
    message = msg("restore leaves {files}, since it deletes nothing and changes no link outside the home", files=files)
    return message, EMPTY


def not_restored(changes: Changes) -> Iterator[Finding]:
    """Name what a checkpoint cannot give back, apart from packages."""
    then, now = changes.then, changes.now
    if then.runtime != now.runtime:
        message = msg("the checkpoint was taken with dsh {then}, and this is {now}", then=then.runtime, now=now.runtime)
        yield Finding("not-reproduced", "warning", message, msg("install that version, or name it with --runtime"))
    if then.omitted:
        files = listing(sorted(then.omitted))
        message = msg("these could not be read or kept then, so they stay as they are: {files}", files=files)
        yield notice("not-reproduced", message)
    # A file that is new may be one that only today's rows name, and then it does nothing afterwards.
    if watched := [change.name for change in changes.watched if change.kind != "added" or not changes.way_back.writes]:
        files = listing(watched)
        message = msg("the checkpoint does not hold these, so they stay as they are today: {files}", files=files)
        yield Finding("not-reproduced", "warning", message)


def _opened(writes: Sequence[Write]) -> Iterator[Finding]:
    opened = []
    for write in writes:
        old, new = write.old_mode, write.mode
        if isinstance(write.step, Chmod):
            old, new = write.step.before, write.step.after
        if old is not None and new is not None and new & ~old & 0o066:
            opened.append(str(write.file))
    if opened:
        message = msg("the checkpoint lets more users read or write {files} than today", files=listing(opened))
        yield Finding("protection-left-out", "warning", message)


def _shared(today: Inspection, writes: Sequence[Write]) -> Iterator[Finding]:
    selection = today.stack.selection
    names = profile_names(selection.home, selection.runtime)
    others = [name for name in names if name != selection.profile and (selection.home / "profiles" / name).is_dir()]
    outside = [write for write in writes if not write.file.is_relative_to(profile_dir(selection))]
    for write in writes:
        if write.file.name == PATCH_FILE and not write.is_data and (write in outside or write.file.is_symlink()):
            yield from other_profiles_notice(today, write)
    if others and (data := [write.file for write in outside if write.is_data and (write.before or write.after)]):
        files = listing(file.name for file in data)
        message = msg("profile {profiles} may also use {files}, outside this one", profiles=quoted(others), files=files)
        yield Finding("shared-layer", "warning", message, EMPTY, Location(None, str(data[0])))


def _widened(today: Inspection, after: Inspection, writes: Sequence[Write]) -> Iterator[Finding]:
    if writes and (widened := widenings([(today, after), *others_after(today, writes)])):
        message = msg("the checkpoint widens what your files allow today")
        yield Finding("protection-left-out", "warning", message, EMPTY, widened[0].location, tuple(widened))
