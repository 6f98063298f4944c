"""Read what `restore --merge` was given: the patches to merge, and the bundles that went with them."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, Location, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.base.remedies import Blank, Command, Option
from dshconf.editing.plan import to_text
from dshconf.editing.writes import current_bytes
from dshconf.explain.backups import is_damaged, read_backup, unlisted_by_button
from dshconf.explain.unloaded_bundles import was_removed
from dshconf.home.backups import merged_names, pressed_at, unmerged_backups
from dshconf.home.profiles import PATCH_FILE, ProfileFolder
from dshconf.inspection import Inspection
from dshconf.rescue.checkpoints.state import State, inspect_at
from dshconf.rescue.checkpoints.store import Store
from dshconf.rescue.merge.slips import without_slips
from dshconf.syntax.repairs import repairs

ADD_BUNDLE = msg("`{command}` lists one again", command=Command("bundle add", (Blank("BUNDLE"),)))


@frozen
class OldPatch:
    """`file` is in the profile's folder, where its relative paths start. It need not exist."""

    file: Path
    text: str
    origin: Path | None = None  # the file that it was read from
    corrections: tuple[Finding, ...] = ()  # where `text` differs from that file


@frozen
class OldState:
    patches: tuple[OldPatch, ...] = ()  # the oldest first
    bundles: tuple[str, ...] = ()  # to list again
    order: tuple[str, ...] = ()  # the list as it was, if a checkpoint has it
    settles: tuple[Path, ...] = ()  # the backups of the button that count as merged afterwards
    older: tuple[Path, ...] = ()  # those that stay unmerged
    notices: tuple[Finding, ...] = ()
    unrecorded: tuple[str, ...] = ()  # those of `bundles` of which nothing shows whether they were on


def from_file(today: Inspection, file: Path, store: Store) -> OldState:
    """A backup of the button comes with the later ones, which hold what the user set between two recoveries."""
    profile, data = today.stack.profile, current_bytes(file) or b""
    if file.name in merged_names(profile):
        message = msg("{backup} was merged before, and what was left out then is still in it", backup=file.name)
        hint = msg("to try that again, merge a copy of it under another name")
        return OldState(notices=(notice("merged-before", message, hint),))
    unmerged = unmerged_backups(profile)
    own = next((each for each in unmerged if each.name == file.name and current_bytes(each) == data), None)
    if own is None:
        shown = _stand_in(profile, file.name)
        if file.parent.resolve() == profile.directory.resolve() and file.name != PATCH_FILE:
            shown = profile.directory / file.name
        return OldState((_old_patch(today, shown, data, file),), settles=_with_bytes(unmerged, data))
    layers = {each: read_backup(today.stack, each) for each in unmerged}
    wanted = unmerged[unmerged.index(own) :]
    older = [each for each in unmerged if each not in wanted and (layers[each].patches or is_damaged(layers[each]))]
    patches = tuple(_old_patch(today, each, current_bytes(each) or b"", each) for each in wanted)
    bundles = unlisted_by_button(today.stack, today.installed, list(layers.values()))
    notices = []
    if older:
        message = msg("{backup} is older, and is not merged", backup=older[0].name)
        hint = msg("`{command}` merges it", command=Command("restore", (older[0].name,), (Option("merge"),)))
        notices.append(Finding("unmerged-backup", "warning", message, hint))
    order: tuple[str, ...] = ()
    then = _before_button(today, store, unmerged[0])
    if then:
        order = tuple(layer.name for layer in then.stack.layers if layer.bundle)
        at_hand = [layer.name for layer in then.stack.layers if layer.bundle and layer.bundle.found]
        bundles = _to_list(today, [*at_hand, *bundles])
    bundles, left_out = _without_switched_off(today, store, bundles, then)
    settles = tuple(each for each in unmerged if each not in older)
    unrecorded = tuple(name for name in bundles if name not in order)
    return OldState(patches, tuple(bundles), order, settles, tuple(older), (*notices, *left_out), unrecorded)


def from_checkpoint(today: Inspection, state: State, word: str, store: Store) -> OldState:
    """Only the profile's patch and its list of bundles are merged."""
    profile, then = today.stack.profile, inspect_at(today.stack.selection, state)
    name = f"profiles/{profile.name}/{PATCH_FILE}"
    if state.real_name(name) in state.omitted:
        message = msg("the checkpoint could not keep the profile's patch")
        raise refusal("not-reproduced", message, msg("name another one"), Location(None, str(profile.directory)))
    data = state.read(name) or b"[]\n"
    order = tuple(layer.name for layer in then.stack.layers if layer.bundle)
    patch = _old_patch(today, _stand_in(profile, word), data)
    unmerged = unmerged_backups(profile)
    before = _before_button(today, store, unmerged[0]) if unmerged else None
    bundles, notices = _without_switched_off(today, store, _to_list(today, order), before)
    return OldState((patch,), tuple(bundles), order, _with_bytes(unmerged, data), notices=tuple(notices))


def _without_switched_off(
    today: Inspection, store: Store, bundles: Sequence[str], before: Inspection | None
) -> tuple[list[str], list[Finding]]:
    """Leave out the unlisted bundles that the user took off the list, as dsh's UI does, and not the button.

    `before` is the profile before the button was pressed.
    """
    unmerged = unmerged_backups(today.stack.profile)
    since = _listed_since(today, store, unmerged[-1]) if unmerged and bundles else set(bundles)
    switched_off = [name for name in bundles if name in since]
    were_off = []
    if before:
        listed = {layer.name for layer in before.stack.layers if layer.bundle} | since
        were_off = [name for name in bundles if name not in listed and before.stack.profile.dependency_key(name)]
    notices = []
    if were_off:
        message = msg(
            "left out what a checkpoint shows as unlisted before the recovery: {bundles}", bundles=listing(were_off)
        )
        notices.append(notice("left-out", message, ADD_BUNDLE))
    if switched_off:
        message = msg("left out what you have switched off since: {bundles}", bundles=listing(switched_off))
        notices.append(notice("left-out", message, ADD_BUNDLE))
    return [name for name in bundles if name not in (*were_off, *switched_off)], notices


def _stand_in(profile: ProfileFolder, name: str) -> Path:
    return profile.directory / f"{PATCH_FILE}@{name}"


def _old_patch(today: Inspection, file: Path, data: bytes, origin: Path | None = None) -> OldPatch:
    mended = [step.text for step in repairs(data, PATCH_FILE)]
    text, corrections = without_slips(today, file, mended[-1] if mended else to_text(data))
    return OldPatch(file, text, origin, tuple(corrections))


def _with_bytes(backups: Sequence[Path], data: bytes) -> tuple[Path, ...]:
    return tuple(each for each in backups if current_bytes(each) == data)


def _to_list(today: Inspection, names: Sequence[str]) -> list[str]:
    """Keep the bundles that are neither listed today, nor were taken off on purpose."""
    passed_over = {layer.name for layer in today.stack.layers if layer.bundle}
    passed_over |= {package.name for package in today.installed if was_removed(package, today.stack)}
    return [name for name in dict.fromkeys(names) if name not in passed_over]


def _moment(seconds: float) -> str:
    """Write a time as a checkpoint has it."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _pressed(backup: Path) -> int:
    milliseconds, _ = pressed_at(backup) or (0, 0)
    return milliseconds // 1000


def _listed_since(today: Inspection, store: Store, backup: Path) -> set[str]:
    """Name the bundles that any checkpoint lists which is surely newer than a backup, by its name and by its file."""
    pressed = _moment(max(_pressed(backup), backup.lstat().st_ctime))
    names: set[str] = set()
    for listed in store.listed():
        if listed.checkpoint and max(listed.checkpoint.time, listed.checkpoint.shown_time) > pressed:
            with contextlib.suppress(DshconfError):
                then = inspect_at(today.stack.selection, store.find(listed.id).state)
                names.update(layer.name for layer in then.stack.layers if layer.bundle)
    return names


def _before_button(today: Inspection, store: Store, backup: Path) -> Inspection | None:
    """Read the profile as the last checkpoint before a backup has it."""
    pressed = _moment(_pressed(backup))
    moments = {}
    for listed in store.listed():
        times = (listed.checkpoint.time, listed.checkpoint.shown_time) if listed.checkpoint else ()
        if earlier := [moment for moment in times if moment < pressed]:
            moments[listed.id] = max(earlier)
    for each in sorted(moments, key=moments.__getitem__, reverse=True):
        with contextlib.suppress(DshconfError):
            then = inspect_at(today.stack.selection, store.find(each).state)
            if not then.stack.profile.problem:
                return then
    return None
