"""`diff`: match the rows of two trees by identity, then compare them down to the value."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Literal

from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.composition.blame import RowHistory
from dshconf.composition.rows import Row, children_path, own_data
from dshconf.syntax.values import ABSENT, JS_KEY, KeyPath, Mapping, Value, as_text, is_js, same, value_at


@frozen
class TreeChange:
    """One difference. With an empty `path` it is of a whole row; `old` and `new` of a move are positions."""

    kind: Literal["added", "removed", "changed", "moved"]
    row: Row
    path: KeyPath
    old: Value
    new: Value
    origin: Location


def diff(old: Sequence[Row], new: Sequence[Row]) -> list[TreeChange]:
    """Compare two trees. Changes come in the order of the new tree, then the removed rows."""
    partners = _match(old, new)
    moved = _moved(old, new, partners)
    old_positions, new_positions = _positions(old), _positions(new)
    row_history = RowHistory()
    changes: list[TreeChange] = []
    for row in new:
        before = partners.get(row)
        if before is None:
            changes.append(TreeChange("added", row, (), ABSENT, own_data(row), row.origin))
            continue
        if row in moved:
            changes.append(TreeChange("moved", row, (), old_positions[before], new_positions[row], row.origin))
        changes += _value_changes(before, row, row_history)
    successors = {before: row for row, before in partners.items()}
    for row in old:
        if row not in successors:
            holder = next((successors[above] for above in row.ancestors() if above in successors), None)
            origin = holder.origin_of(*(children_path(holder.data) or ("config",))) if holder else row.origin
            changes.append(TreeChange("removed", row, (), own_data(row), ABSENT, origin))
    return changes


def _match(old: Sequence[Row], new: Sequence[Row]) -> dict[Row, Row]:
    """New row to old row. Where an id repeats, the closest likeness is paired first."""
    likenesses: tuple[Callable[[Row], Hashable], ...] = (
        lambda row: (row.name, row.parent and row.parent.address, repr(own_data(row))),
        lambda row: (row.name, row.parent and row.parent.address),
        lambda row: row.name,
        lambda row: None,
    )
    groups: dict[Hashable, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for side, rows in enumerate((old, new)):
        for row in rows:
            groups[row.preset, row.id, None if row.id else row.name][side].append(row)
    partners: dict[Row, Row] = {}
    for before, after in groups.values():
        for likeness in likenesses[-1:] if len(before) == len(after) == 1 else likenesses:
            waiting: dict[Hashable, list[Row]] = defaultdict(list)
            for row in reversed(before):
                waiting[likeness(row)].append(row)
            for row in after:
                if row not in partners and (candidates := waiting.get(likeness(row))):
                    partners[row] = candidates.pop()
            left = {row for rows in waiting.values() for row in rows}
            before = [row for row in before if row in left]
    return partners


def _moved(old: Sequence[Row], new: Sequence[Row], partners: dict[Row, Row]) -> set[Row]:
    """Rows with another parent, and the fewest rows whose move explains a new order."""
    ranks = {row: rank for rank, row in enumerate(old)}
    moved: set[Row] = set()
    siblings: dict[Hashable, list[Row]] = defaultdict(list)
    for row in new:
        if before := partners.get(row):
            if before.parent is (partners.get(row.parent, row.parent) if row.parent else None):
                siblings[row.preset, row.parent].append(row)
            else:
                moved.add(row)
    for rows in siblings.values():
        staying = _longest_rising([ranks[partners[row]] for row in rows])
        moved.update(row for index, row in enumerate(rows) if index not in staying)
    return moved


def _longest_rising(ranks: list[int]) -> set[int]:
    ends: list[int] = []
    previous: list[int | None] = []
    for index, rank in enumerate(ranks):
        length = bisect_left(ends, rank, key=ranks.__getitem__)
        previous.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [index]
    chain: set[int] = set()
    last = ends[-1] if ends else None
    while last is not None:
        chain.add(last)
        last = previous[last]
    return chain


def _positions(rows: Sequence[Row]) -> dict[Row, Mapping]:
    last: dict[Hashable, Row] = {}
    positions = {}
    for row in rows:
        after = last.get((row.preset, row.parent))
        positions[row] = {"group": row.parent and row.parent.label, "after": after and after.label}
        last[row.preset, row.parent] = row
    return positions


def _value_changes(before: Row, after: Row, row_history: RowHistory) -> Iterator[TreeChange]:
    old, new = own_data(before), own_data(after)
    if same(old, new):
        return
    for path, in_old, in_new in _differing_paths(old, new):
        was, now = value_at(old, *path) if in_old else ABSENT, value_at(new, *path) if in_new else ABSENT
        if now is not ABSENT:
            yield TreeChange("added" if was is ABSENT else "changed", after, path, was, now, after.origin_of(*path))
        else:
            yield TreeChange("removed", after, path, was, ABSENT, origin_of_loss(before, after, path, row_history))


def origin_of_loss(before: Row, after: Row, path: KeyPath, row_history: RowHistory) -> Location:
    """Blame the key that no longer holds a value, if the new side wrote one. Else it is the old line that is gone."""
    holder, origin = after.origin_of(*path[:-1]), before.origin_of(*path)
    rewritten = holder[:2] != origin[:2] and row_history.last_change(after) is not None
    return holder if rewritten or (len(path) > 1 and holder != before.origin_of(*path[:-1])) else origin


def _differing_paths(old: Mapping, new: Mapping) -> list[tuple[KeyPath, bool, bool]]:
    """Each path that differs, and on which sides it counts. In a list, one index can be both removed and added."""
    found: list[tuple[KeyPath, bool, bool]] = []
    for key in {**old, **new}:
        was, now = old.get(key, ABSENT), new.get(key, ABSENT)
        if was is ABSENT and isinstance(now, dict) and now and not is_js(now):
            found += [((key, name), False, True) for name in now]
        elif now is ABSENT and isinstance(was, dict) and was and not is_js(was):
            found += [((key, name), True, False) for name in was]
        else:
            found += [((key, *path), in_old, in_new) for path, in_old, in_new in _deep_paths(was, now)]
    return found


def _deep_paths(old: Value, new: Value) -> list[tuple[KeyPath, bool, bool]]:
    """Only lists need aligning, and importing deepdiff for that takes a third of a run."""
    if same(old, new):
        return []
    if isinstance(old, list) and isinstance(new, list):
        return _aligned_paths(old, new)
    if not (isinstance(old, dict) and isinstance(new, dict)) or is_js(old) or is_js(new):
        return [((), old is not ABSENT, new is not ABSENT)]
    return [
        ((key, *path), in_old, in_new)
        for key in sorted({*old, *new})
        for path, in_old, in_new in _deep_paths(old.get(key, ABSENT), new.get(key, ABSENT))
    ]


def _aligned_paths(old: list[Value], new: list[Value]) -> list[tuple[KeyPath, bool, bool]]:
    from deepdiff import DeepDiff

    tree = DeepDiff(
        _comparable(old), _comparable(new), view="tree", threshold_to_diff_deeper=0, ignore_private_variables=False
    )
    found: list[tuple[KeyPath, bool, bool]] = []
    for kind, levels in tree.items():
        for level in levels:
            in_old, in_new = not kind.endswith("_added"), not kind.endswith("_removed")
            old_path = tuple(level.path(output_format="list"))
            new_path = tuple(level.path(output_format="list", use_t2=True))
            if in_old and in_new and old_path != new_path:
                found += [(old_path, True, False), (new_path, False, True)]
            else:
                found.append((old_path if in_old else new_path, in_old, in_new))
    return sorted(found, key=lambda item: ([(isinstance(key, str), key) for key in item[0]], item[2]))


def _comparable(value: Value) -> Value:
    """Every leaf as text, so that an expression is one value and the comparison is JavaScript's."""
    if is_js(value):
        return f"js {as_text(value[JS_KEY])}"
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    return ascii(value) if isinstance(value, str) else as_text(value)
