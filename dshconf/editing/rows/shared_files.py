"""What a write does to the other profiles that read the same file, as all of them read the home patch."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dshconf.analysis.diff import Change, diff
from dshconf.composition.rows import Row
from dshconf.composition.trace import Replaced
from dshconf.editing.plan import foresee, inspect_with, to_bytes, to_text
from dshconf.editing.rows.targets import EditedFile
from dshconf.editing.text.lines import with_a_list
from dshconf.editing.writes import Write
from dshconf.errors import DshconfError
from dshconf.findings import Finding, Location, Severity, notice
from dshconf.inspection import Inspection
from dshconf.installation.home.profiles import PATCH_FILE, SETTINGS_FILE, profile_names
from dshconf.installation.home.stack import Selection
from dshconf.messages import listing, quoted
from dshconf.syntax.values import ABSENT, KeyPath, Value, dotted, leaves, same


@dataclass(frozen=True, eq=False)
class Reader:
    """Another profile, and the name under which it reads the file."""

    name: str
    file: Path
    inspection: Inspection

    def after(self, text: str) -> Inspection:
        return foresee(self.inspection, [Write(self.file, None, to_bytes(text))])

    def changes(self, text: str) -> list[Change]:
        return diff(self.inspection.rows, self.after(text).rows)

    def is_at_stake(self, text: str, row: Row, path: KeyPath) -> bool:
        """A shipped profile that was never started counts only if its sandbox widens, or more than `path` does."""
        from dshconf.comparison.compare import compare

        if self.inspection.stack.profile.exists:
            return True
        for widening in compare(self.inspection, self.after(text)).widens:
            is_asked_for = widening.row and widening.row.id == row.id and widening.key[: len(path)] == path
            if widening.kind == "permission" or not is_asked_for:
                return True
        return False

    def patches(self, row_id: Value) -> bool:
        """Return whether a patch of the file reaches a row of this id here."""
        events = (event for event in self.inspection.composition.events if isinstance(event, Replaced))
        return any(e.patch.layer.name == str(self.file) and same(e.patch.data["id"], row_id) for e in events)


@dataclass(frozen=True)
class Readers:
    known: tuple[Reader, ...] = ()
    unread: tuple[str, ...] = ()  # profiles that read the file, and that we cannot compose in full

    def changed_by(self, text: str) -> Iterator[tuple[Inspection, Inspection]]:
        """Yield each profile whose rows the new text changes, as it is and as it would be.

        Of the shipped profiles that were never started, one stands for all in which the same rows change alike.
        """
        unstarted: list[Value] = []
        for reader in self.known:
            after = reader.after(text)
            changes = diff(reader.inspection.rows, after.rows)
            if not changes:
                continue
            if not reader.inspection.stack.profile.exists:
                effect = [(change.row.address, change.row.data, change.path, change.old) for change in changes]
                if effect in unstarted:
                    continue
                unstarted.append(effect)
            yield reader.inspection, after


def readers(inspection: Inspection, file: Path, text: str, *, as_overlay: bool = False) -> Readers:
    """Return the other profiles that read `file`, shipped ones included. With `as_overlay`, every one is given it."""
    selection, real = inspection.stack.selection, os.path.realpath(file)
    known, unread = [], []
    for name in profile_names(selection.home, selection.runtime):
        own = (selection.home / PATCH_FILE, selection.home / "profiles" / name / PATCH_FILE)
        seen_as = next((each for each in own if os.path.realpath(each) == real), None)
        if name == selection.profile or not (seen_as or as_overlay):
            continue
        chosen = _as_profile(selection, name, () if seen_as else (file,))
        try:
            other = replace(inspect_with(chosen, [(seen_as or file, to_bytes(text))]), known_catalog=inspection.catalog)
            if other.rows:
                known.append(Reader(name, seen_as or file, other))
            if other.stack.fatal:
                unread.append(name)
        except DshconfError:
            unread.append(name)
    return Readers(tuple(known), tuple(unread))


def others_after(inspection: Inspection, writes: Sequence[Write]) -> Iterator[tuple[Inspection, Inspection]]:
    """Yield each other existing profile that reads one of the written files, as it is and as it would be."""
    selection = inspection.stack.selection
    written = {os.path.realpath(write.file): write for write in writes}
    for name in profile_names(selection.home, selection.runtime):
        folder = selection.home / "profiles" / name
        if name == selection.profile or not folder.is_dir():
            continue
        contents = []
        for file in (selection.home / PATCH_FILE, folder / PATCH_FILE, selection.home / SETTINGS_FILE):
            if write := written.get(os.path.realpath(file)):
                like_absent = b"[]" if file.name == PATCH_FILE else b""
                contents.append((file, like_absent if write.after is None else write.after))
        if not contents:
            continue
        chosen = _as_profile(selection, name, ())
        try:
            before, after = inspect_with(chosen, []), inspect_with(chosen, contents)
        except DshconfError:
            continue  # dsh cannot start it either way
        yield replace(before, known_catalog=inspection.catalog), replace(after, known_catalog=inspection.catalog)


def _as_profile(selection: Selection, name: str, overlays: tuple[Path, ...]) -> Selection:
    return replace(selection, profile=name, overlays=overlays, user_layers=True, bundle_folders=(), thorough=False)


def other_profiles_notice(inspection: Inspection, write: Write) -> Iterator[Finding]:
    """Name the existing profiles, other than this one, whose rows a write to a patch file changes."""
    old, new = (with_a_list(to_text(data or b"")) for data in (write.before, write.after))
    others = readers(inspection, write.file, old)
    changed = [each.name for each in others.known if each.inspection.stack.profile.exists and each.changes(new)]
    if names := list(dict.fromkeys([*changed, *others.unread])):
        message = f"this file is shared, so the change also reaches profile {quoted(names)}"
        yield Finding("shared-layer", "warning", message, "", Location(None, str(write.file)))


def spills(target: EditedFile, text: str, row: Row, path: KeyPath) -> Iterator[Finding]:
    """Return an objection if the new text changes more than `path` of this row in another profile."""
    others = readers(target.inspection, target.file, target.text)
    alike: dict[tuple[str, Severity], list[str]] = {}
    for reader in others.known:
        if keys := dict.fromkeys(key for change in reader.changes(text) for key in _unasked(change, row, path)):
            severity: Severity = "error" if reader.is_at_stake(text, row, path) else "warning"
            alike.setdefault((listing(keys, limit=6), severity), []).append(reader.name)
    for (what, severity), names in alike.items():
        where = f"{'profiles' if names[1:] else 'profile'} {quoted(names)}"
        message = f"a patch replaces a key whole, so in {where} this edit would also change {what}"
        yield Finding("shared-layer", severity, message, "make the edit in each profile's own patch")
    if others.unread:
        message = f"the effect on profile {quoted(others.unread)}, which dshconf cannot read in full, is not known"
        yield notice("shared-layer", message)


def _unasked(change: Change, row: Row, path: KeyPath) -> list[str]:
    """Names for whatever in a change is not `path` of this row."""
    label = f'"{change.row.label}"' + (f' of preset "{change.row.preset}"' if change.row.preset else "")
    if not change.path:
        return [f"row {label}"]
    if (change.row.id, change.row.preset) != (row.id, row.preset):
        return [f"{dotted(change.path)} of {label}"]
    found = (leaf for side in (change.old, change.new) for leaf in leaves(side, change.path))
    return [
        dotted(place)
        for place, value in found
        # An empty holder on the way to the key comes and goes with it.
        if place[: len(path)] != path
        and value is not ABSENT
        and not (place == path[: len(place)] and value in (None, {}, []))
    ]
