"""What a write does to the other profiles that read the same file, as all of them read the home patch."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location, Severity, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, listing, msg, plural, quoted, verbatim
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.diff import TreeChange, diff
from dshconf.composition.rows import Row
from dshconf.composition.trace import Replaced
from dshconf.editing.plan import foresee, inspect_with, to_bytes, to_text
from dshconf.editing.rows.targets import EditedFile
from dshconf.editing.scaffold import profile_dir
from dshconf.editing.text.lines import with_a_list
from dshconf.editing.writes import Write
from dshconf.home.profiles import PATCH_FILE, SETTINGS_FILE, profile_names
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.syntax.values import ABSENT, KeyPath, Value, dotted, leaves, same


@frozen(eq=False)
class Reader:
    """Another profile, and the name under which it reads the file."""

    name: str
    file: Path
    inspection: Inspection

    def after(self, text: str) -> Inspection:
        return foresee(self.inspection, [Write(self.file, None, to_bytes(text))])

    def changes(self, text: str) -> list[TreeChange]:
        return diff(self.inspection.rows, self.after(text).rows)

    def is_at_stake(self, text: str, rows: Sequence[Row], path: KeyPath) -> bool:
        """A shipped profile that was never started counts only if its sandbox widens, or more than `path` does."""
        from dshconf.review.comparison.compare import compare

        if self.inspection.stack.profile.exists:
            return True
        ids = {row.id for row in rows}
        for widening in compare(self.inspection, self.after(text)).widens:
            is_asked_for = widening.row and widening.row.id in ids and widening.key[: len(path)] == path
            if widening.kind == "permission" or not is_asked_for:
                return True
        return False

    def patches(self, row_id: Value) -> bool:
        """Return whether a patch of the file reaches a row of this id here."""
        events = (event for event in self.inspection.composition.events if isinstance(event, Replaced))
        return any(e.patch.layer.name == str(self.file) and same(e.patch.data["id"], row_id) for e in events)


@frozen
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
    known, unread = [], []
    for other, seen in _other_profiles(inspection.stack.selection, [file]):
        if not (seen or as_overlay):
            continue
        seen_as = next(iter(seen), file)
        try:
            found = _inspect(inspection, other if seen else replace(other, overlays=(file,)), {seen_as: to_bytes(text)})
            if found.rows:
                known.append(Reader(other.profile, seen_as, found))
            if found.stack.fatal:
                unread.append(other.profile)
        except DshconfError:
            unread.append(other.profile)
    return Readers(tuple(known), tuple(unread))


def others_after(inspection: Inspection, writes: Sequence[Write]) -> Iterator[tuple[Inspection, Inspection]]:
    """Yield each other existing profile that reads one of the written files, as it is and as it would be."""
    written = {write.file: write.after for write in writes}
    for other, seen in _other_profiles(inspection.stack.selection, written):
        if not (seen and profile_dir(other).is_dir()):
            continue
        contents = {}
        for name, file in seen.items():
            data, like_absent = written[file], b"[]" if name.name == PATCH_FILE else b""
            contents[name] = like_absent if data is None else data
        with contextlib.suppress(DshconfError):  # dsh cannot start it either way
            yield _inspect(inspection, other, {}), _inspect(inspection, other, contents)


def _other_profiles(selection: Selection, files: Iterable[Path]) -> Iterator[tuple[Selection, dict[Path, Path]]]:
    """Yield each other profile, with those of `files` that it reads, by the names that it has for them."""
    by_target = {os.path.realpath(file): file for file in files}
    for name in profile_names(selection.home, selection.runtime):
        if name != selection.profile:
            other = replace(selection, profile=name, overlays=(), user_layers=True, bundle_folders=(), thorough=False)
            home = other.home
            own = (home / PATCH_FILE, profile_dir(other) / PATCH_FILE, home / SETTINGS_FILE, home / ".env")
            targets = {file: os.path.realpath(file) for file in own}
            yield other, {file: by_target[target] for file, target in targets.items() if target in by_target}


def _inspect(like: Inspection, other: Selection, contents: dict[Path, bytes]) -> Inspection:
    return replace(inspect_with(other, contents.items()), known_catalog=like.catalog)


def other_profiles_notice(inspection: Inspection, write: Write) -> Iterator[Finding]:
    """Name the existing profiles, other than this one, whose rows a write to a patch file changes."""
    old, new = (with_a_list(to_text(data or b"")) for data in (write.before, write.after))
    others = readers(inspection, write.file, old)
    changed = [each.name for each in others.known if each.inspection.stack.profile.exists and each.changes(new)]
    if names := list(dict.fromkeys([*changed, *others.unread])):
        message = msg("this file is shared, so the change also reaches profile {profiles}", profiles=quoted(names))
        yield Finding("shared-layer", "warning", message, EMPTY, Location(None, str(write.file)))


def spills(target: EditedFile, text: str, rows: Sequence[Row], path: KeyPath) -> Iterator[Finding]:
    """Return an objection if the new text changes more than `path` of these rows in another profile."""
    others = readers(target.inspection, target.file, target.text)
    asked = {(row.id, row.preset) for row in rows}
    alike: dict[tuple[tuple[_Part, ...], Severity], list[str]] = {}
    for reader in others.known:
        if parts := tuple(dict.fromkeys(part for each in reader.changes(text) for part in _unasked(each, asked, path))):
            severity: Severity = "error" if reader.is_at_stake(text, rows, path) else "warning"
            alike.setdefault((parts, severity), []).append(reader.name)
    for (parts, severity), names in alike.items():
        message = plural(
            "a patch replaces a key whole, so in profile {profiles} this edit would also change {keys}",
            "a patch replaces a key whole, so in profiles {profiles} this edit would also change {keys}",
            len(names),
            profiles=quoted(names),
            keys=listing((part.name for part in parts), limit=6),
        )
        yield Finding("shared-layer", severity, message, msg("make the edit in each profile's own patch"))
    if others.unread:
        message = msg(
            "the effect on profile {profiles}, which dshconf cannot read in full, is not known",
            profiles=quoted(others.unread),
        )
        yield notice("shared-layer", message)


class _Part(NamedTuple):
    """A key of the edited row, a key of another row, or without `key` a whole row."""

    key: str
    row: str = ""
    preset: str | None = None

    @property
    def name(self) -> Message:
        key, row, preset = self
        if not row:
            return verbatim(key)
        if key and preset:
            return msg('{key} of "{row}" of preset "{preset}"', key=key, row=row, preset=preset)
        if key:
            return msg('{key} of "{row}"', key=key, row=row)
        if preset:
            return msg('row "{row}" of preset "{preset}"', row=row, preset=preset)
        return msg('row "{row}"', row=row)


def _unasked(change: TreeChange, asked: set[tuple[str | None, str | None]], path: KeyPath) -> list[_Part]:
    """List whatever in a change is not `path` of these rows."""
    if not change.path or (change.row.id, change.row.preset) not in asked:
        return [_Part(dotted(change.path), change.row.label, change.row.preset)]
    parts = []
    for place, value in (*leaves(change.old, change.path), *leaves(change.new, change.path)):
        # An empty holder on the way to the key comes and goes with it.
        is_empty_holder = place == path[: len(place)] and value in (None, {}, [])
        if place[: len(path)] != path and value is not ABSENT and not is_empty_holder:
            parts.append(_Part(dotted(place)))
    return parts
