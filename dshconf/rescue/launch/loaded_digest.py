"""The digest that bundles/companion/loaded.js makes of the rows which dsh has loaded."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator

from dshconf.runtime.roles import ROSTER_ROW
from dshconf.syntax.values import Mapping, Value, as_text, truthy


def loaded_digest(rows: Iterable[Mapping]) -> str:
    words = (word for row in rows for word in _row_words(row))
    return hashlib.sha256("\n".join(words).encode("utf-8", "replace")).hexdigest()


def _row_words(row: Mapping) -> Iterator[str]:
    """dsh makes up ids, and turns names into addresses. On 0.1.0 it also sets the folders of its presets."""
    rest = {key: value for key, value in row.items() if key not in ("id", "name")}
    config, children = row.get("config"), []
    if truthy(row.get("group")) and isinstance(config, list):
        children = [child for child in rest.pop("config") if isinstance(child, dict)]
    elif row.get("id") == ROSTER_ROW:
        rest["config"] = {**(config if isinstance(config, dict) else {}), "roots": None}
    yield from _value_words(rest)
    for child in children:
        yield from _row_words(child)


def _value_words(value: Value) -> Iterator[str]:
    if isinstance(value, list):
        yield "["
        for item in value:
            yield from _value_words(item)
        yield "]"
    elif isinstance(value, dict):
        yield "{"
        for key in sorted(value):
            yield key
            yield from _value_words(value[key])
        yield "}"
    else:
        yield as_text(value)
