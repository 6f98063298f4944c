"""The record of what a copy was made from, so that it can be merged with a later default."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence

from dshconf.base.errors import DshconfError
from dshconf.editing.plan import Base
from dshconf.editing.store.history import History, undone
from dshconf.fs.atomic import write_file
from dshconf.syntax.values import Mapping

FORMAT = 1
_FILE = "bases.json"
_KEPT = 5  # for one copy, so that `undo` can go back past a merge


def recorded_bases(history: History) -> dict[tuple[str, str], Base]:
    """Return the newest base of each file and row, among the writes that stand."""
    entries = _read(history)
    reverted: set[int] = set()
    if len({(base.file, base.row) for _, base in entries}) < len(entries):  # else the history need not be read
        with contextlib.suppress(DshconfError):
            reverted = undone(history.records())
    entries.sort(key=lambda entry: entry[0] not in reverted)
    return {(base.file, base.row): base for _, base in entries}


def record_bases(history: History, number: int, bases: Sequence[Base]) -> None:
    """Add the bases of a write. The caller holds the history's lock."""
    by_copy: dict[tuple[str, str], list[Mapping]] = {}
    for write, base in (*_read(history), *((number, base) for base in bases)):
        by_copy.setdefault((base.file, base.row), []).append({"write": write, **base._asdict()})
    entries = [entry for found in by_copy.values() for entry in found[-_KEPT:]]
    # The write stands without it, and a merge then goes by the defaults of the tested versions.
    with contextlib.suppress(OSError):
        write_file(history.folder / _FILE, json.dumps({"format": FORMAT, "bases": entries}).encode())


def _read(history: History) -> list[tuple[int, Base]]:
    try:
        data = json.loads((history.folder / _FILE).read_bytes())
        entries = data["bases"] if data["format"] == FORMAT else []
        return [(entry["write"], Base(*(entry[name] for name in Base._fields))) for entry in entries]
    except (OSError, ValueError, KeyError, TypeError):
        return []
