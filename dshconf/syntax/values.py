"""Configuration values, and JavaScript's view of them.

A value is plain data: dict, list, str, int, float, bool or None. A `!!js` expression is
`{"__jsExpr": source}`, as it is inside dsh. Numbers are doubles, held as `int` when whole.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, Final, TypeAlias

from dshconf.base.messages import Message, msg
from dshconf.syntax import limits

Value: TypeAlias = Any
Mapping: TypeAlias = dict[str, Value]
KeyPath: TypeAlias = tuple[str | int, ...]

JS_KEY: Final = "__jsExpr"
_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")


class Absent:
    """The type of ABSENT, which stands for JavaScript's `undefined`."""

    def __repr__(self) -> str:
        return "ABSENT"


ABSENT: Final = Absent()


def js(source: str) -> Mapping:
    return {JS_KEY: source}


def is_js(value: Value) -> bool:
    return type(value) is dict and JS_KEY in value


def is_mapping(value: Value) -> bool:
    """Tell whether a value has keys of its own. An expression is held as a dict too."""
    return isinstance(value, dict) and not is_js(value)


def truthy(value: Value) -> bool:
    """Tell whether JavaScript takes the value for true: `[]` and `{}` are true, NaN is false."""
    if isinstance(value, (dict, list)):
        return True
    return value is not ABSENT and bool(value) and value == value


def number(value: float) -> int | float:
    """Return a double in its one Python form, so that 1.0 and 1 are the same value."""
    whole = math.isfinite(value) and value == int(value) and abs(value) <= 2**53
    return int(value) if whole and not (value == 0 and math.copysign(1, value) < 0) else value


def number_text(value: int | float) -> str:
    """Format a number as JavaScript's `String(value)` does."""
    if isinstance(value, int) or value == 0:
        return str(int(value))
    if not math.isfinite(value):
        return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
    mantissa, _, exponent = repr(value).partition("e")
    if not exponent:
        return mantissa.removesuffix(".0")
    if 1e-6 <= abs(value) < 1e21:
        from decimal import Decimal

        return format(Decimal(repr(value)), "f")
    return f"{mantissa}e{int(exponent):+d}"


def as_text(value: Value) -> str:
    """Convert a value to text as `String(value)` does, which is how any value becomes a key."""
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, list):
        return ",".join("" if item is None else as_text(item) for item in value)
    if isinstance(value, dict):
        return "[object Object]"
    return "undefined" if value is ABSENT else number_text(value)


def is_index(key: str) -> bool:
    return key[:1].isdigit() and _INDEX.fullmatch(key) is not None and int(key) < 2**32 - 1


def put_indexes_first(mapping: Mapping) -> None:
    """Order keys as a JavaScript object does: integer-like ones first, ascending."""
    items = sorted(mapping.items(), key=lambda item: int(item[0]) if is_index(item[0]) else 2**32)
    mapping.clear()
    mapping.update(items)


def same(left: Value, right: Value) -> bool:
    """Tell whether two values are deeply equal: 1 is not true, NaN equals itself, and the order of keys is free."""
    if isinstance(left, dict):
        return isinstance(right, dict) and left.keys() == right.keys() and all(same(left[k], right[k]) for k in left)
    if isinstance(left, list):
        return isinstance(right, list) and len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, bool) != isinstance(right, bool):
        return False
    return bool(left == right or (left != left and right != right))


def jsonable(value: Value) -> Value:
    """Return what `JSON.stringify` keeps: NaN and the infinities become null, and -0 becomes 0."""
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [jsonable(item) for item in value]
    if isinstance(value, float):
        return (value or 0) if math.isfinite(value) else None
    return None if value is ABSENT else value


def map_strings(value: Value, change: Callable[[str], str]) -> Value:
    """Return a copy in which each text value has been through `change`."""
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def children(value: Value) -> Iterator[tuple[str | int, Value]]:
    """Yield the keys or indexes of a container with their values. An expression has none."""
    if isinstance(value, list):
        return enumerate(value)
    return iter(value.items() if isinstance(value, dict) and JS_KEY not in value else ())


def is_leaf(value: Value) -> bool:
    return not isinstance(value, (dict, list)) or not value or is_js(value)


def leaves(value: Value, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Value]]:
    """Yield the scalars, expressions and empty containers, each with its path."""
    if is_leaf(value):
        yield path, value
    else:
        for key, item in children(value):
            yield from leaves(item, (*path, key))


def containers_in(value: Value) -> list[Value]:
    """List the lists and mappings in a value that has no aliases, level by level."""
    found = [value] if isinstance(value, (dict, list)) else []
    for container in found:
        for item in container.values() if isinstance(container, dict) else container:
            if isinstance(item, (dict, list)):
                found.append(item)
    return found


def value_at(value: Value, *path: str | int) -> Value:
    """Return the value at a path, or ABSENT."""
    for key in path:
        if isinstance(value, dict):
            value = value.get(key, ABSENT)
        elif isinstance(value, list) and isinstance(key, int) and 0 <= key < len(value):
            value = value[key]
        else:
            return ABSENT
    return value


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def expansion_fault(root: Value) -> Message | None:
    """Return why writing out a value that shares parts would not end or would pass a limit, or else None."""
    sizes: dict[int, tuple[int, int, int] | None] = {}
    distinct = 0

    def measure(value: Value, depth: int) -> tuple[int, int, int]:
        nonlocal distinct
        if not isinstance(value, dict | list):
            return 1, len(value) if isinstance(value, str) else 0, 0
        if id(value) not in sizes:
            if depth > limits.NESTING:
                return 0, 0, depth
            sizes[id(value)] = None
            distinct += len(value)
            count, characters, height = 1, sum(map(len, value)) if isinstance(value, dict) else 0, 0
            for item in value.values() if isinstance(value, dict) else value:
                size = measure(item, depth + 1)
                count, characters, height = count + size[0], characters + size[1], max(height, size[2])
            sizes[id(value)] = count, characters, height + 1
        known = sizes[id(value)]
        if known is None:
            raise RecursionError
        return known

    try:
        count, characters, height = measure(root, 0)
    except RecursionError:
        return msg("an alias makes a value contain itself")
    if height > limits.NESTING:
        return msg("aliases nest values more than {limit} levels deep", limit=limits.NESTING)
    if count - distinct > limits.EXPANDED_VALUES:
        return msg("aliases expand to more than {limit} values", limit=f"{limits.EXPANDED_VALUES:,}")
    if characters > limits.EXPANDED_CHARACTERS:
        return msg("aliases expand to more than {limit} MB of text", limit=limits.EXPANDED_CHARACTERS >> 20)
    return None
