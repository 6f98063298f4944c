"""A patch file in memory, of which an edit opens only the entries that it can depend on.

Such a file grows by the rows that it inserts. An edit of one row would take longer with each of them, though the others
play no part in it.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import field, replace

from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row, children_path
from dshconf.editing.plan import foresee
from dshconf.editing.rows.lower_rows import LowerRows, concerns_all
from dshconf.editing.rows.session_faults import DECISIVE_PLUGINS
from dshconf.editing.rows.targets import EditedFile
from dshconf.syntax import limits
from dshconf.syntax.values import Mapping, Value, as_text, children, value_at

NO_ENTRIES = "[]\n"


class _EntryKey(NamedTuple):
    inserts: bool
    row_id: str
    repeat: int = 0


class _Entry(NamedTuple):
    text: str
    size: int  # its number of values
    names: frozenset[str]  # by which an edit asks for the row that it inserts. Without any, every edit opens it.
    may_nest: bool  # it may give its row other rows to hold


class _Index(NamedTuple):
    """Finds the entries that are asked for without a pass over all of them."""

    places: dict[_EntryKey, int]  # they rise in the order of the file
    by_name: dict[str | None, frozenset[_EntryKey]]  # under None are those that every edit opens
    size: int  # the number of values in all entries

    def keys_for(self, names: Collection[str]) -> list[_EntryKey]:
        found = {key for name in (None, *names) for key in self.by_name.get(name, ())}
        return sorted(found, key=self.places.__getitem__)

    def after(self, old: dict[_EntryKey, _Entry], new: dict[_EntryKey, _Entry]) -> _Index:
        """Return the index after these old entries have become the new ones."""
        places, by_name = self.places.copy(), self.by_name.copy()
        for key in old.keys() - new.keys():
            del places[key]
        for key in new:
            places.setdefault(key, next(reversed(places.values()), 0) + 1)
        gone, come = _by_name(old), _by_name(new)
        for name in {*gone, *come}:
            by_name[name] = by_name.get(name, frozenset()).difference(gone[name]).union(come[name])
        growth = sum(entry.size for entry in new.values()) - sum(entry.size for entry in old.values())
        return _Index(places, by_name, self.size + growth)


_NO_INDEX = _Index({}, {}, 0)


def _by_name(entries: dict[_EntryKey, _Entry]) -> defaultdict[str | None, list[_EntryKey]]:
    found: defaultdict[str | None, list[_EntryKey]] = defaultdict(list)
    for key, entry in entries.items():
        for name in entry.names or (None,):
            found[name].append(key)
    return found


@frozen(eq=False)
class MemoryFile:
    """Only edits write its text, so each entry starts with a dash in the first column, and there are no aliases."""

    profile: LowerRows
    _entries: dict[_EntryKey, _Entry] = field(default_factory=dict)
    _index: _Index = _NO_INDEX
    _recent: tuple[EditedFile, ...] = ()  # these have been composed already

    @property
    def text(self) -> str:
        return _joined(self._entries.values())

    def whole(self) -> EditedFile:
        return self._opened(self.text)

    def part(self, names: Collection[str]) -> EditedFile:
        """Open the file without the rows that it inserts, except those of these ids, plugins or MCP servers."""
        return self._opened(_joined(self._entries[key] for key in self._index.keys_for(names)))

    def alone(self, row_id: str) -> EditedFile | None:
        """Open it on a profile that is cut down for an edit of one of its rows. None if the row depends on others."""
        lone = self.profile.lone_ids - {key.row_id for key in self._entries if key.inserts}
        if row_id not in lone:
            return None
        entries = {}
        for key in self._index.keys_for([row_id]):
            entry = self._entries[key]
            is_about_another = not (key.inserts or entry.may_nest) and key.row_id != row_id and key.row_id in lone
            if not is_about_another:
                entries[key] = entry
        empty = self.profile.cut_down({row_id, *(key.row_id for key in entries)})
        return _with_text(empty, _joined(entries.values()))

    def suffices(self, part: EditedFile, row: Row) -> bool:
        """Tell whether an edit of a row of `part` comes out as it would in the whole file."""
        if row.name in DECISIVE_PLUGINS:
            return False  # what a session can do depends on every row
        opened = _entries_of(part)
        rivals = (_EntryKey(True, each.id) for each in (row, *row.ancestors()) if each.id)
        return all(key in opened for key in rivals if key in self._entries)

    def with_whole(self, edited: EditedFile) -> MemoryFile:
        entries = _entries_of(edited)
        return MemoryFile(self.profile, entries, _NO_INDEX.after({}, entries), (edited,))

    def with_part(self, part: EditedFile, edited: EditedFile) -> MemoryFile | None:
        """Take over one edit of a part. None if it has to be made in the whole file."""
        old, new = _entries_of(part), _entries_of(edited)
        if any(key.repeat for key in (*old, *new)):
            return None  # it is not known which of two entries has gone
        entries = self._entries | new
        for key in old.keys() - new.keys():
            del entries[key]
        index = self._index.after({key: self._entries[key] for key in {*old, *new} if key in self._entries}, new)
        if index.size > limits.FILE_VALUES:
            return None
        is_cut_down = part.below is not self.profile.empty.below
        return MemoryFile(self.profile, entries, index, () if is_cut_down else (part, edited))

    def _opened(self, text: str) -> EditedFile:
        known = next((each for each in self._recent if each.text == text), None)
        return known or _with_text(self.profile.empty, text)


def _with_text(empty: EditedFile, text: str) -> EditedFile:
    if text == empty.text:
        return empty
    inspection = foresee(empty.inspection, [empty.write_of(text)])
    return replace(empty, inspection=inspection, text=text, known_below=empty.below)


def _joined(entries: Iterable[_Entry]) -> str:
    return "".join(entry.text for entry in entries) or NO_ENTRIES


def _entries_of(file: EditedFile) -> dict[_EntryKey, _Entry]:
    patches = file.layer.patches
    patched = {as_text(patch["id"]) for patch in patches if "id" in patch}
    entries: dict[_EntryKey, _Entry] = {}
    seen: Counter[_EntryKey] = Counter()
    for patch, text in zip(patches, re.split(r"(?m)^(?=- )", file.text)[1:], strict=True):
        inserts = "insert" in patch
        key = _EntryKey(inserts, as_text(value_at(patch, "insert", 0, "id") if inserts else patch["id"]))
        names = _names(patch["insert"]) if inserts and key.row_id not in patched else frozenset()
        entries[key._replace(repeat=seen[key])] = _Entry(text, _size(patch), names, "group" in patch)
        seen[key] += 1
    return entries


def _names(rows: list[Mapping]) -> frozenset[str]:
    """Name an inserted row, if it stands alone."""
    row = rows[0]
    if rows[1:] or children_path(row) or concerns_all(row["id"], as_text(row["name"])):
        return frozenset()
    return frozenset(map(as_text, (row["id"], row["name"], value_at(row, "config", "serverName"))))


def _size(value: Value) -> int:
    return 1 + sum(_size(item) for _, item in children(value))
