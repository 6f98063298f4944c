"""Decide whether a value that was typed without quotes is text or a number, by what its key holds."""

from __future__ import annotations

from typing import Literal

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import either, msg
from dshconf.base.patterns import lazy_pattern
from dshconf.composition.rows import Row
from dshconf.editing.rows.validation import config_schema
from dshconf.editing.text.keys import ADD_STRING, PUT_IN_QUOTES, Spellings, check_exact, with_value
from dshconf.inspection import Inspection
from dshconf.mount.config_schemas import allowed_types, schema_at
from dshconf.syntax.scalars import resolve_plain
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, as_text, dotted, value_at

_Kind = Literal["text", "number", "unknown"]
_NUMBER_NOTATION = lazy_pattern(r"[-+]?(?:0[box].*|\d(?:\.\d+)?[eE][-+]?\d\d?)")  # 0x10 and 1e3, but no commit


def as_typed(
    inspection: Inspection, row: Row, path: KeyPath, value: Value, spellings: Spellings
) -> tuple[Value, list[Finding]]:
    """Return the value for `path`, with text wherever its key holds text, and notes on what was read how.

    Refuses a number that would lose characters, such as 0123 or 3.10, if nothing says that its key holds numbers.
    """
    schema = config_schema(inspection, row) if spellings else None
    notes = []
    for inner, written in spellings:
        place, parsed = (*path, *inner), resolve_plain(written)
        declared = _declared_types(schema, place)
        if declared == {"string"}:
            value = with_value(value, inner, written)
            continue
        if isinstance(parsed, bool):
            continue
        is_respelt = as_text(parsed) != written
        kind = _held_kind(row, place)
        if declared & {"number", "integer"} and not ("string" in declared and is_respelt):
            kind = "number"
        as_text_hint = PUT_IN_QUOTES if inner else ADD_STRING
        if kind == "text":
            value = with_value(value, inner, written)
            message = msg("{key} holds text, so the value is written as text", key=dotted(place))
            notes.append(notice("value-type", message, msg("to make it a number, put `!!float ` before it")))
            continue
        check_exact(written, as_text_hint)
        if is_respelt and kind == "unknown" and not _NUMBER_NOTATION.fullmatch(written):
            message = msg(
                "dsh would read the value of {key} as a number, and lose some of its characters", key=dotted(place)
            )
            raise refusal("bad-value", message, either([as_text_hint, msg("write the number in its shortest form")]))
        if is_respelt and not declared:
            message = msg("the value of {key} is written as a number, in its shortest form", key=dotted(place))
            notes.append(notice("value-type", message, as_text_hint))
    return value, notes


def _declared_types(schema: Mapping | None, path: KeyPath) -> set[str]:
    return allowed_types(schema_at(schema, path[1:])) if path[0] == "config" else set()


def _held_kind(row: Row, path: KeyPath) -> _Kind:
    """Say what a key of the config holds now. A new item of a list goes by the other items."""
    if path[0] != "config":
        return "number"
    held = [value_at(row.data, *path)]
    holder = value_at(row.data, *path[:-1])
    if held[0] is ABSENT and isinstance(holder, list) and holder:
        held = holder
    if all(isinstance(item, str) for item in held):
        return "text"
    if all(type(item) in (int, float) for item in held):
        return "number"
    return "unknown"
