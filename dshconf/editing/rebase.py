"""Merge a copy of a default three ways: the old default, the user's copy, and the new default.

The old default is only an outline, with a digest for each value. That is enough to tell who changed what, and so
neither dshconf nor its records hold a copy of dsh's text, or of a secret.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import is_row_list, steps
from dshconf.syntax.values import ABSENT, KeyPath, Value, dotted, is_mapping, jsonable, same, value_at

# A mapping of outlines, a list of [name, outline] for rows, or the digest of any other value.
Outline: TypeAlias = Value


def outline(value: Value) -> Outline:
    if value is ABSENT:
        return ABSENT
    if is_row_list(value):
        return [[name, outline(row)] for name, row in steps(value)]
    if is_mapping(value):
        return {key: outline(item) for key, item in value.items()}
    return hashlib.sha256(json.dumps(jsonable(value), sort_keys=True).encode()).hexdigest()[:10]


def distance(one: Outline, other: Outline, *, by_value: bool = True) -> int:
    """Count the keys and rows that only one side has, and `by_value` also the values that differ."""
    if isinstance(one, dict | list) and type(one) is type(other):
        left, right = dict(one), dict(other)
        inner = sum(distance(left[key], right[key], by_value=by_value) for key in left.keys() & right.keys())
        return len(left.keys() ^ right.keys()) + inner
    return int(by_value and one != other)


class Update(NamedTuple):
    """A place where the default has changed. In `path`, a row goes by its id."""

    kind: Literal["added", "removed", "changed", "conflict"]  # in a conflict, the user's value stays
    path: KeyPath
    mine: Value
    theirs: Value
    is_row: bool = False

    @property
    def name(self) -> str:
        """Such as `delegation.tool-subagent.maxDepth`."""
        return dotted(tuple(key for key in self.path if key not in ("config", "plugins"))) or "config"


class Merged(NamedTuple):
    value: Value
    updates: tuple[Update, ...]


def rebase(base: Outline, mine: Value, theirs: Value, *, follows_rows: bool = True) -> Merged:
    """Give `mine` each change from `base` to `theirs`. Without `follows_rows`, it gains and loses no row."""
    merger = _Merger(follows_rows)
    return Merged(merger.merge(base, mine, theirs, ()), tuple(merger.updates))


@dataclass(eq=False, repr=False)
class _Merger:
    follows_rows: bool
    updates: list[Update] = field(default_factory=list)

    def merge(self, base: Outline, mine: Value, theirs: Value, path: KeyPath, *, is_row: bool = False) -> Value:
        if outline(theirs) == base or same(mine, theirs):
            return mine
        if is_row_list(mine) and is_row_list(theirs):
            return self._rows(base if isinstance(base, list) else [], mine, theirs, path)
        is_untouched = outline(mine) == base
        # A mapping that only one side has is still merged by key, so that what the user added to it stays.
        by_key = [side for side in (mine, theirs) if is_mapping(side)]
        if len(by_key) == 2 or (by_key and theirs is ABSENT and not (is_row or is_untouched)):
            known = base if isinstance(base, dict) else {}
            keys = {**mine, **({} if theirs is ABSENT else theirs)}
            found = {
                key: self.merge(known.get(key, ABSENT), value_at(mine, key), value_at(theirs, key), (*path, key))
                for key in keys
            }
            return {key: value for key, value in found.items() if value is not ABSENT}
        if is_row and mine is ABSENT and base is not ABSENT:
            return ABSENT  # whatever has become of it, the user did not want it
        if is_untouched or (is_row and theirs is ABSENT and _is_only_switched_off(base, mine)):
            kind: Literal["added", "removed", "changed"]
            kind = "added" if mine is ABSENT else "removed" if theirs is ABSENT else "changed"
            self.updates.append(Update(kind, path, mine, theirs, is_row))
            return theirs
        self.updates.append(Update("conflict", path, mine, theirs, is_row))
        return mine

    def _rows(self, base: Outline, mine: Value, theirs: Value, path: KeyPath) -> Value:
        old, own, new = dict(base), dict(steps(mine)), dict(steps(theirs))
        merged = {}
        for name in own | new:
            before, kept, offered = (side.get(name, ABSENT) for side in (old, own, new))
            is_merged = self.follows_rows or (name in own and name in new and name in old)
            merged[name] = self.merge(before, kept, offered, (*path, name), is_row=True) if is_merged else kept
        is_reordered = [name for name in own if name in old] != [name for name in old if name in own]
        order = _woven(list(own), list(new)) if is_reordered or not self.follows_rows else _woven(list(new), list(own))
        return [merged[name] for name in order if merged[name] is not ABSENT]


def _is_only_switched_off(base: Outline, row: Value) -> bool:
    return value_at(row, "disabled") is True and outline(row) | {"disabled": ""} == dict(base) | {"disabled": ""}


def _woven(leading: list[str], other: list[str]) -> Iterator[str]:
    """Yield the names of `leading` in its order, and each name that only `other` has after its neighbour there."""
    following: dict[str | None, list[str]] = {None: [], **{name: [] for name in leading}}
    last = None
    for name in other:
        if name in following:
            last = name
        else:
            following[last].append(name)
    for key, names in following.items():
        yield from names if key is None else (key, *names)
