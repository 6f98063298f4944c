"""A patch file in memory, of which an edit opens only the entries that it can depend on.

Such a file grows by the rows that it inserts. An edit of one row would take longer with each of them, though the others
play no part in it.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import field, replace

from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row, children_path
from dshconf.editing.plan import foresee
from dshconf.editing.rows.session_faults import DECISIVE_PLUGINS
from dshconf.editing.rows.targets import EditedFile
from dshconf.runtime import roles
from dshconf.syntax import limits
from dshconf.syntax.values import Mapping, Value, as_text, children, value_at

NO_ENTRIES = "[]\n"
# These rows decide which other rows there are, and which of them settings.yaml outranks.
_PLUGINS_OF_ALL = {
    roles.PRESET_ROSTER,
    *roles.SETTINGS,
    *(plugin for plugins, _ in roles.SAVED_SECTIONS.values() for plugin in plugins),
}
_IDS_OF_ALL = {row_id for ids in roles.IMPORTED_INTO.values() for row_id in ids}


class _EntryKey(NamedTuple):
    inserts: bool
    row_id: str
    repeat: int = 0


class _Entry(NamedTuple):
    text: str
    size: int  # its number of values
    names: frozenset[str]  # by which an edit asks for the row that it inserts. Without any, every edit opens it.


@frozen(eq=False)
class MemoryFile:
    """Only edits write its text, so each entry starts with a dash in the first column, and there are no aliases."""

    empty: EditedFile
    _entries: dict[_EntryKey, _Entry] = field(default_factory=dict)
    _recent: tuple[EditedFile, ...] = ()  # these have been composed already

    @property
    def text(self) -> str:
        return _joined(self._entries.values())

    def whole(self) -> EditedFile:
        return self._opened(self.text)

    def part(self, names: Collection[str]) -> EditedFile:
        """Open the file without the rows that it inserts, except those of these ids, plugins or MCP servers."""
        entries = self._entries.values()
        return self._opened(_joined(each for each in entries if not (each.names and each.names.isdisjoint(names))))

    def suffices(self, part: EditedFile, row: Row) -> bool:
        """Tell whether an edit of a row of `part` comes out as it would in the whole file."""
        if row.name in DECISIVE_PLUGINS:
            return False  # what a session can do depends on every row
        opened = _entries_of(part)
        rivals = (_EntryKey(True, each.id) for each in (row, *row.ancestors()) if each.id)
        return all(key in opened for key in rivals if key in self._entries)

    def with_whole(self, edited: EditedFile) -> MemoryFile:
        return MemoryFile(self.empty, _entries_of(edited), (edited,))

    def with_part(self, part: EditedFile, edited: EditedFile) -> MemoryFile | None:
        """Take over one edit of a part. None if it has to be made in the whole file."""
        old, new = _entries_of(part), _entries_of(edited)
        if any(key.repeat for key in (*old, *new)):
            return None  # it is not known which of two entries has gone
        entries = self._entries | new
        for key in old.keys() - new.keys():
            del entries[key]
        if sum(entry.size for entry in entries.values()) > limits.FILE_VALUES:
            return None
        return MemoryFile(self.empty, entries, (part, edited))

    def _opened(self, text: str) -> EditedFile:
        empty = self.empty
        for known in (*self._recent, empty):
            if known.text == text:
                return known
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
        entries[key._replace(repeat=seen[key])] = _Entry(text, _size(patch), names)
        seen[key] += 1
    return entries


def _names(rows: list[Mapping]) -> frozenset[str]:
    """Name an inserted row, if it stands alone."""
    row = rows[0]
    if rows[1:] or children_path(row) or as_text(row["name"]) in _PLUGINS_OF_ALL or row["id"] in _IDS_OF_ALL:
        return frozenset()
    return frozenset(map(as_text, (row["id"], row["name"], value_at(row, "config", "serverName"))))


def _size(value: Value) -> int:
    return 1 + sum(_size(item) for _, item in children(value))
