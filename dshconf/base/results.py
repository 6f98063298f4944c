"""Declare a result: a type from which a command's JSON and its schema are both made.

A result stands beside the code that fills it in. That is the command's module in `operations/`, or the one in `report/`
if filling it in takes the `Presenter`, as for every class of the Python API. To add a field to the JSON, add it to
that type, and run `scripts/build_schemas.py`. A comment after the field becomes its description in the schema.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from typing import Any, TypeVar

from dshconf.base.named_tuple import NamedTuple

Kind = TypeVar("Kind", bound=type)


class Key(NamedTuple):
    """How a field appears in JSON. By default it has its own name and place, and its text is masked."""

    name: str | None = None
    is_inline: bool = False  # its own fields stand in its place
    is_optional: bool = False  # it is left out if it is None
    is_masked: bool = True
    after: str | None = None  # the field that it follows
    only: tuple[str, ...] = ()  # the keys that each of its items keeps


PLAIN, INLINE, OPTIONAL = Key(), Key(is_inline=True), Key(is_optional=True)
UNMASKED = Key(is_masked=False)  # for an id, a version or a time, which programs need as it is
NOT_IN_JSON = None

KEYS: dict[type, dict[str, Key]] = {}  # of each result, by field and in the order of its JSON


def result(**unusual: Key | None) -> Callable[[Kind], Kind]:
    """Publish each field of a NamedTuple or a dataclass. Name only those that need more than the default Key."""

    def declare(kind: Kind) -> Kind:
        names = list(kind.__annotations__)
        assert unusual.keys() <= set(names), f"{kind.__name__} lacks one of {list(unusual)}"
        for name, key in unusual.items():
            if key and key.after:
                names.remove(name)
                names.insert(names.index(key.after) + 1, name)
        keys = {name: unusual.get(name, PLAIN) for name in names}
        KEYS[kind] = {name: key for name, key in keys.items() if key}
        return kind

    return declare


def added(default: object = None) -> Any:
    """Declare a field that a class of the API has gained. Its constructor, equality and repr stay as they were."""
    return field(default=default, compare=False, repr=False)
