"""Hold a value against the keywords of JSON Schema that the catalog and the shapes of dsh's files use.

Importing jsonschema would take a quarter of the time of dsh's dump. A test holds this equal to it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.base.named_tuple import NamedTuple
from dshconf.syntax.values import KeyPath, Mapping, Value, same

_TYPES = {"object": dict, "array": list, "string": str, "boolean": bool, "null": type(None)}


class SchemaMiss(NamedTuple):
    """A value that fails one keyword. For `required` there is one for each key that it lacks."""

    path: KeyPath
    value: Value
    keyword: str
    wanted: Value  # the keyword's own value, or the key that is lacking
    branches: tuple[list[SchemaMiss], ...] = ()  # of `anyOf`: why each of them fails


def schema_misses(schema: Mapping, value: Value) -> list[SchemaMiss]:
    """Raises re.error on a pattern that Python cannot read."""
    return list(_misses(schema, value, (), schema.get("$defs", {})))


def _misses(schema: Mapping, value: Value, path: KeyPath, definitions: Mapping) -> Iterator[SchemaMiss]:
    for keyword, wanted in schema.items():
        if keyword == "anyOf":
            branches = tuple(list(_misses(branch, value, path, definitions)) for branch in wanted)
            if all(branches):
                yield SchemaMiss(path, value, keyword, wanted, branches)
        elif keyword == "allOf":
            for part in wanted:
                yield from _misses(part, value, path, definitions)
        elif keyword == "$ref":
            yield from _misses(definitions[wanted.removeprefix("#/$defs/")], value, path, definitions)
        elif keyword == "required" and isinstance(value, dict):
            yield from (SchemaMiss(path, value, keyword, key) for key in wanted if key not in value)
        elif not _meets(schema, keyword, value):
            yield SchemaMiss(path, value, keyword, wanted)
        else:
            for key, inner in _parts(schema, keyword, value):
                yield from _misses(inner, value[key], (*path, key), definitions)


def _parts(schema: Mapping, keyword: str, value: Value) -> list[tuple[str | int, Mapping]]:
    """List the keys or places in a value to which a keyword gives a schema of their own."""
    wanted = schema[keyword]
    if keyword == "items" and isinstance(value, list):
        return [(place, wanted) for place in range(len(value))]
    if keyword == "properties" and isinstance(value, dict):
        return [(key, inner) for key, inner in wanted.items() if key in value]
    if keyword == "additionalProperties" and isinstance(value, dict) and isinstance(wanted, dict):
        return [(key, wanted) for key in value if key not in schema.get("properties", ())]
    return []


def _meets(schema: Mapping, keyword: str, value: Value) -> bool:
    """Judge a keyword that is about the value as a whole. Any other, such as `default`, is met."""
    wanted = schema[keyword]
    match keyword:
        case "type":
            return any(_is_of_type(value, name) for name in ([wanted] if isinstance(wanted, str) else wanted))
        case "enum":
            return any(same(value, choice) for choice in wanted)
        case "const":
            return same(value, wanted)
        case "minimum":
            return not (_is_of_type(value, "number") and value < wanted)
        case "maximum":
            return not (_is_of_type(value, "number") and value > wanted)
        case "minLength" if isinstance(value, str):
            return bool(len(value) >= wanted)
        case "maxLength" if isinstance(value, str):
            return bool(len(value) <= wanted)
        case "pattern" if isinstance(value, str):
            return re.search(wanted, value) is not None
        case "minItems" if isinstance(value, list):
            return bool(len(value) >= wanted)
        case "maxItems" if isinstance(value, list):
            return bool(len(value) <= wanted)
        case "additionalProperties" if isinstance(value, dict) and wanted is False:
            return all(key in schema.get("properties", ()) for key in value)
    return True


def _is_of_type(value: Value, name: str) -> bool:
    if name in _TYPES:
        return isinstance(value, _TYPES[name])
    if isinstance(value, float):
        return name == "number" or value.is_integer()
    return isinstance(value, int) and not isinstance(value, bool)
