"""A row's config as its plugin gets it, held against that plugin's schema."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.base.findings import close_matches
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, listing, msg, plural
from dshconf.composition.rows import Row, children_path
from dshconf.mount.expressions.decide import Decider, with_expressions
from dshconf.mount.schema_misses import SchemaMiss, schema_misses
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, as_text, dotted, is_js, value_at

_TYPES = {
    "object": msg("a mapping"),
    "array": msg("a list"),
    "string": msg("text"),
    "boolean": msg("true or false"),
    "integer": msg("a whole number"),
    "number": msg("a number"),
}


def decided_config(row: Row, decider: Decider) -> Value:
    """Return a row's config with its expressions decided.

    Those that throw or need a boot stay as they are, and so do child rows: each decides its own.
    """

    def decide(expression: Value) -> Value:
        decision = decider.decide(expression)
        if decision.outcome != "value":
            return expression
        return None if decision.value is ABSENT else decision.value

    config = row.data.get("config")
    return config if children_path(row.data) else with_expressions(config, decide)


def held_at(config: Value, *path: str | int) -> Value:
    """Return the value at a path, or the expression on the way there that hides it. dsh reads a null as ABSENT."""
    for key in path:
        config = config if is_js(config) else value_at(config, key)
    return ABSENT if config is None else config


@frozen
class Violation:
    """A value that fails its schema. `path` starts inside the config, and for a missing key ends with that key."""

    path: KeyPath
    keyword: str  # of JSON Schema
    wanted: Message = EMPTY  # such as "a list"
    takes_text: bool = False

    @property
    def missing(self) -> bool:
        return self.keyword == "required"

    @property
    def message(self) -> Message:
        return self.about(dotted(("config", *self.path)))

    def about(self, key: str | Message) -> Message:
        """Say what is wrong, under another name for the key."""
        if self.missing:
            return msg("{key} is required", key=key)
        return msg("{key} must be {wanted}", key=key, wanted=self.wanted)


def violations(schema: Mapping | None, config: Value) -> list[Violation]:
    """List why dsh would refuse the config. Expressions that are still undecided get the benefit of the doubt."""
    if not schema or is_js(config):
        return []
    try:
        misses = schema_misses(schema, _without_nulls({} if config in (None, ABSENT) else config))
    except re.error:  # a JavaScript pattern that Python cannot take
        return []
    return list(dict.fromkeys(violation for miss in misses for violation in _explain(miss)))


def _without_nulls(value: Value) -> Value:
    """dsh reads a null as an absent key."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None and item is not ABSENT}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _explain(miss: SchemaMiss) -> Iterator[Violation]:
    path, value, kind, wanted, _ = miss
    if is_js(value) or "__jsExpr" in path or value is None:
        return
    if kind == "required":
        yield Violation((*path, wanted), kind)
    elif kind == "anyOf":
        yield from _closest_branch(miss)
    else:
        takes_text = kind == "pattern" or (kind == "type" and "string" in wanted)
        yield Violation(path, kind, _wanted(kind, wanted), takes_text)


def _closest_branch(miss: SchemaMiss) -> list[Violation]:
    explained = [[violation for inner in branch for violation in _explain(inner)] for branch in miss.branches]
    if all(len(found) == 1 and found[0].path == miss.path for found in explained):
        wanted = listing((found[0].wanted for found in explained), "or")
        return [Violation(miss.path, "anyOf", wanted, any(found[0].takes_text for found in explained))]
    # A wrong constant, such as `transport`, says that the author meant another branch.
    distances = [
        sum(10 if inner.keyword in ("enum", "type") and len(inner.path) - len(miss.path) < 2 else 1 for inner in branch)
        for branch in miss.branches
    ]
    return [] if not all(explained) else explained[distances.index(min(distances))]


def _wanted(kind: str, wanted: Value) -> Message:
    match kind:
        case "type":
            return listing((_TYPES.get(name, name) for name in ([wanted] if isinstance(wanted, str) else wanted)), "or")
        case "enum":
            return listing(map(as_text, wanted), "or")
        case "minimum":
            return msg("at least {limit}", limit=as_text(wanted))
        case "maximum":
            return msg("at most {limit}", limit=as_text(wanted))
        case "pattern":
            return msg("text that matches {pattern}", pattern=wanted)
        case "minLength":
            return plural("text of at least {count} character", "text of at least {count} characters", wanted)
        case "minItems":
            return msg("a list of at least {limit}", limit=as_text(wanted))
    return msg("a value that meets {keyword} {limit}", keyword=kind, limit=as_text(wanted))


def _branches(schema: Mapping) -> list[Mapping]:
    nested = [*schema.get("anyOf", ()), *schema.get("allOf", ())]
    return [schema, *(branch for inner in nested for branch in _branches(inner))]


def allowed_types(schema: Mapping | None) -> set[str]:
    """Return the JSON types that a schema names, other than null. The set is empty if it names none."""
    types: set[str] = set()
    for branch in _branches(schema or {}):
        named = branch.get("type", [])
        types.update([named] if isinstance(named, str) else named)
        for choice in branch.get("enum", ()):
            if isinstance(choice, str | int | float):
                types.add({str: "string", bool: "boolean"}.get(type(choice), "number"))
    return types - {"null"}


def known_keys(schema: Mapping | None) -> dict[str, Mapping] | None:
    """Return the keys that a schema names, or None if it takes any."""
    branches = _branches(schema or {})
    keys = {key: inner for branch in branches for key, inner in branch.get("properties", {}).items()}
    return None if not keys or any("additionalProperties" in branch for branch in branches) else keys


def places_of_key(schema: Mapping | None, key: str, path: KeyPath = ()) -> Iterator[KeyPath]:
    """Yield the paths at which a schema names a key, nearest first. `NAME` stands for a key of the user's choice."""
    for branch in _branches(schema or {}):
        if key in branch.get("properties", ()):
            yield (*path, key)
        if isinstance(inner := branch.get("additionalProperties"), dict):
            yield from places_of_key(inner, key, (*path, "NAME"))
        for name, inner in branch.get("properties", {}).items():
            yield from places_of_key(inner, key, (*path, name))


def _inner_schema(schema: Mapping, key: str | int) -> Mapping | None:
    for branch in _branches(schema):
        found = branch.get("items") if isinstance(key, int) else value_at(branch, "properties", key)
        for inner in (found, branch.get("additionalProperties")):
            if isinstance(inner, dict):
                return inner
    return None


def schema_at(schema: Mapping | None, path: KeyPath) -> Mapping | None:
    for key in path:
        schema = _inner_schema(schema or {}, key)
    return schema


def unknown_keys(schema: Mapping | None, config: Value, path: KeyPath = ()) -> Iterator[tuple[KeyPath, list[str]]]:
    """Yield the keys that the schema does not name, each with the known ones it resembles.

    dsh ignores them silently.
    """
    if not schema or is_js(config) or not isinstance(config, dict | list):
        return
    known = known_keys(schema) if isinstance(config, dict) else None
    for key, value in config.items() if isinstance(config, dict) else enumerate(config):
        if known is not None and key not in known:
            spelled = {re.sub(r"[-_]", "", name).lower(): name for name in known}
            exact = spelled.get(re.sub(r"[-_]", "", str(key)).lower())
            unused = (name for name in known if name not in config)
            yield (*path, key), [exact] if exact else close_matches(str(key), unused)
        else:
            yield from unknown_keys(_inner_schema(schema, key), value, (*path, key))
