"""Correct a diff of rows for the values that settings.yaml lays over them."""

from __future__ import annotations

from dshconf.composition.diff import TreeChange
from dshconf.mount.state import Mount, Mounted
from dshconf.syntax.values import KeyPath, Value, leaves, same, value_at


def with_saved_settings(changes: list[TreeChange], old: Mount, new: Mount) -> list[TreeChange]:
    """Compare each key that either side has saved by the value that holds, in place of that of its row."""
    before = {row.address: mounted for row, mounted in old.rows.items()}
    for row, now in new.rows.items():
        if not ((then := before.get(row.address)) and (then.saved or now.saved)):
            continue
        keys = dict.fromkeys(key for side in (then, now) if side.saved for key, _ in leaves(side.saved.values) if key)
        changes = [change for change in changes if change.row is not row or change.path[1:] not in keys]
        changes += [
            TreeChange("changed", row, ("config", *key), _held(then, key), _held(now, key), now.origin_of(*key))
            for key in keys
            if not same(_held(then, key), _held(now, key))
        ]
    return changes


def _held(mounted: Mounted, key: KeyPath) -> Value:
    """An expression stays as it is written."""
    if mounted.saved and mounted.saved.origin_of(*key):
        return value_at(mounted.saved.values, *key)
    return value_at(mounted.row.data, "config", *key)
