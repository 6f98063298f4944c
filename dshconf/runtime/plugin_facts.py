"""What one plugin needs, provides and registers, read from its record in a catalog.

Each method takes a row's config with its `!!js` already decided. A key that is still an expression
counts as absent, and `undecided` says whether that matters.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple
from dshconf.syntax.values import Mapping, Value, as_text, is_js, same

# The pseudo-service that every row inside a preset has, and no host row.
PRESET_SCOPE = "scope:preset"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")

# Without the service, the row stays pending, or fails, or is active while every request fails.
Effect = Literal["waits", "fails", "blocks"]


@frozen
class Need:
    service: str
    effect: Effect
    key: str | None = None  # the config key that brings it about


@frozen
class Provision:
    service: str
    needs: tuple[str, ...] = ()  # without these the row is active, but does not provide it
    off_by: str | None = None  # the config key that switches it off
    named_by: str | None = None


@frozen
class ToolFacts:
    name: str
    needs: tuple[str, ...] = ()  # without these the row is active, and silently lacks the tool
    off_by: str | None = None  # the config key that switches it off
    on_values: tuple[Value, ...] = ()  # the values of `off_by` that would switch it on
    named_by: str | None = None
    per_agent: bool = False  # added to each new agent, so it shadows a tool of its name and never clashes
    via: str | None = None  # this service's provider registers it, once for all rows that ask
    exclusive: bool = False  # while it is there, no other tool is sent
    in_part: bool = False  # a child plugin registers it, and the row outlives that one's failure


class Name(NamedTuple):
    """An entry in a registry, such as the search provider "exa". No second row can take it."""

    kind: str
    name: str
    needs: tuple[str, ...] = ()
    in_part: bool = False


Abilities = tuple[tuple[Need, ...], tuple[Provision, ...], tuple[ToolFacts, ...]]


def is_pseudo_service(name: str) -> bool:
    """Return whether a name, such as `subagentProvider:fork`, is a registry's entry, which no realm hides."""
    return ":" in name


@frozen(eq=False)
class Plugin:
    name: str
    record: Mapping
    same_build: bool = True  # whether the catalog's import failures hold for the runtime in question

    @property
    def observed(self) -> bool:
        """Whether it could be made to start. If not, `provides` and `tools` are unknown, not empty."""
        return not self.record.get("unobserved", False)

    @property
    def import_fails(self) -> bool:
        return self.same_build and bool(self.record.get("importFails"))

    @property
    def missing_package(self) -> str | None:
        """The package that its import cannot find, which may be itself."""
        return self.record.get("missing") if self.import_fails else None

    @property
    def schema(self) -> Mapping | None:
        """The JSON Schema for a config without nulls: dsh reads a null as an absent key, and no config as `{}`."""
        return self.record.get("schema")

    def needs(self, config: Value = None) -> list[Need]:
        """List the services that it needs. A row also waits for those in its own `inject` key."""
        found = [Need(service, "waits") for service in self.record.get("inject", ())]
        for fact in self.record.get("needs", ()):
            if self._off_by(fact, config) is None:
                key = next(iter(fact.get("when", ())), _named_by(fact))
                found.append(Need(self._fill(fact["name"], config), fact["effect"], key))
        return found

    def provides(self, config: Value = None) -> list[Provision]:
        """List the services that it can provide. Those with `off_by` are not provided."""
        return [
            Provision(name, self._needs_of(fact, config), off_by, _named_by(fact))
            for name, fact, off_by in self._select("provides", config)
        ]

    def tools(self, config: Value = None) -> list[ToolFacts]:
        """List the tools that it can register. Those with `off_by` are not registered."""
        return [
            ToolFacts(
                name,
                self._needs_of(fact, config),
                off_by,
                tuple(fact["when"][off_by]) if off_by else (),
                _named_by(fact),
                fact.get("perAgent", False),
                fact.get("via"),
                fact.get("exclusive", False),
                fact.get("inPart", False),
            )
            for name, fact, off_by in self._select("tools", config)
        ]

    def switches(self) -> list[str]:
        """List the config keys that switch any of its tools."""
        return list(dict.fromkeys(key for fact in self.record.get("tools", ()) for key in fact.get("when", ())))

    def names(self, config: Value = None) -> list[Name]:
        """List the entries that it puts into registries."""
        if "names" not in self.record:
            return []
        return [
            Name(*name.partition(":")[::2], self._needs_of(fact, config), fact.get("inPart", False))
            for name, fact, off_by in self._select("names", config)
            if not off_by
        ]

    def tool_prefix(self, config: Value = None) -> str | None:
        """Return how the names of its further tools begin, if only a boot can list them, as for an MCP server."""
        prefix = self.record.get("toolPrefix")
        return self._fill(prefix, config) if prefix else None

    def undecided(self, config: Value) -> list[str]:
        """Return the keys that bear on the answers above and are still expressions."""
        if is_js(config):
            return list(self._deciding_keys)
        return [key for key in self._deciding_keys if isinstance(config, dict) and is_js(config.get(key))]

    def abilities(self, config: Value) -> Abilities:
        """Return `needs`, `provides` and `tools`. They are worked out once for all rows whose configs are alike."""
        deciding = repr([config.get(key) for key in self._deciding_keys]) if isinstance(config, dict) else None
        if deciding not in self._abilities:
            needs, provides, tools = self.needs(config), self.provides(config), self.tools(config)
            self._abilities[deciding] = tuple(needs), tuple(provides), tuple(tools)
        return self._abilities[deciding]

    @cached_property
    def _abilities(self) -> dict[str | None, Abilities]:
        return {}

    @cached_property
    def _deciding_keys(self) -> list[str]:
        keys: set[str] = set()
        for kind in ("needs", "provides", "tools"):
            for fact in self.record.get(kind, ()):
                templates = " ".join([fact["name"], *fact.get("needs", ())])
                keys.update(fact.get("when", ()), _PLACEHOLDER.findall(templates))
        return sorted(keys)

    def _select(self, kind: str, config: Value) -> Iterator[tuple[str, Mapping, str | None]]:
        """One fact for each name: the one that holds, else the first."""
        chosen: dict[str, tuple[Mapping, str | None]] = {}
        for fact in self.record.get(kind, ()):
            name, off_by = self._fill(fact["name"], config), self._off_by(fact, config)
            if name not in chosen or off_by is None:
                chosen[name] = fact, off_by
        return ((name, fact, off_by) for name, (fact, off_by) in chosen.items())

    def _off_by(self, fact: Mapping, config: Value) -> str | None:
        conditions: dict[str, list[Value]] = fact.get("when", {})
        unmet = (key for key, held in conditions.items() if not any(same(self._value(key, config), v) for v in held))
        return next(unmet, None)

    def _needs_of(self, fact: Mapping, config: Value) -> tuple[str, ...]:
        return tuple(self._fill(name, config) for name in fact.get("needs", ()))

    def _fill(self, template: str, config: Value) -> str:
        """A placeholder stays where the key has neither a value nor a default."""

        def filled(found: re.Match[str]) -> str:
            value = self._value(found[1], config)
            return found[0] if value is None else as_text(value)

        return _PLACEHOLDER.sub(filled, template) if "{" in template else template

    def _value(self, key: str, config: Value) -> Value:
        given = config.get(key) if isinstance(config, dict) else None
        if given is not None and not is_js(given):
            return given
        schema = self.schema or {}
        shape = (schema.get("anyOf") or schema.get("allOf") or [schema])[0]
        return shape.get("properties", {}).get(key, {}).get("default")


def _named_by(fact: Mapping) -> str | None:
    found = _PLACEHOLDER.search(fact["name"])
    return found[1] if found else None
