"""The rows that a boot would start, and the value that each of their keys would have."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field
from functools import cached_property

from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, joined, msg
from dshconf.composition.layers import SCOPE
from dshconf.composition.rows import Row
from dshconf.mount.config_schemas import held_at, schema_at
from dshconf.mount.expressions.decide import Decision
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted
from dshconf.mount.tools import Surface, surfaces
from dshconf.review.audit.model import Fact, Risk, Topic
from dshconf.syntax.values import ABSENT, KeyPath, Value, dotted, is_js, js, leaves, value_at


@frozen
class EffectiveSetting:
    """The value of one key of a row: ABSENT if nothing sets it and it has no default, or if it is in `doubt`."""

    row: Row
    path: KeyPath
    value: Value
    location: Location
    decision: Decision | None = None  # of the expression that gives it
    written: bool = True

    @property
    def doubt(self) -> Message | None:
        if self.decision is None or self.decision.outcome == "value":
            return None
        if self.decision.outcome == "unknown":
            return msg("it needs {something}", something=self.decision.needs)
        return msg("its expression throws")

    @property
    def named(self) -> Message:
        return key_of_row(self.path, self.row)

    @property
    def variables(self) -> list[str]:
        return self.decision.variables if self.decision else []

    @property
    def held(self) -> Value:
        """The value as `held_at` would give it: an expression if it is in doubt."""
        return js(dotted(self.path)) if self.doubt else self.value

    @property
    def evidence(self) -> Value:
        """The value with its expressions undecided, since those may give another path or key on each machine."""
        value = held_at(self.row.data, *self.path) if self.decision else self.value
        return None if value is ABSENT else value

    def risk(self, rule: str, title: Message, hint: Message, *values: str, message: Message = EMPTY) -> Risk:
        """Make a risk that rests on this value."""
        return Risk(rule, title, self.location, hint, self.row, message, values=values, evidence=self.evidence)

    def undecided(self) -> Risk:
        title = msg("{key} cannot be decided before a boot", key=self.named)
        hint = msg("write the value out, or let it depend only on the environment and the platform")
        message = joined([title, self.doubt or EMPTY], ": ")
        return self.risk("undecided", title, hint, "key", dotted(self.path), message=message)

    def unknown(self, topic: Topic) -> Fact:
        """Make the line of the summary for a value that is in doubt."""
        return unknown_fact(topic, self.doubt or EMPTY)


def key_of_row(path: KeyPath, row: Row) -> Message:
    return msg("{key} of {row}", key=dotted(path), row=named(row))


def unknown_fact(topic: Topic, cause: Message) -> Fact:
    return Fact(topic, msg("unknown: {cause}", cause=cause), True)


@frozen(eq=False)
class Deployment:
    """It notes the settings and the variables that it is asked for, since the verdict rests on those."""

    mount: Mount
    asked_settings: list[EffectiveSetting] = field(default_factory=list)
    asked_variables: dict[str, None] = field(default_factory=dict)

    @cached_property
    def enabled(self) -> list[Mounted]:
        """The rows that are not off. Failing ones count: a package missing here may be there when deployed."""
        return [mounted for mounted in self.mount.rows.values() if mounted.state != "off"]

    @cached_property
    def surfaces(self) -> dict[str | None, Surface]:
        return surfaces(self.mount)

    def of(self, *plugins: str) -> list[Mounted]:
        """Return the enabled rows of these plugins."""
        return [mounted for mounted in self.enabled if mounted.row.name in plugins]

    def switch_off(self, row: Row) -> Message:
        return msg("switch it off with {command}", command=self.mount.inputs.command("disable", row))

    def unlisted_tools(self, mounted: Mounted) -> tuple[str, Message] | None:
        """Return a pattern for the tools of a row that are not known by name, and why. None if it has no such tools.

        An MCP server or a package that is missing here may well be there where this is deployed.
        """
        row, package, is_seen = mounted.row, mounted.package, mounted.seen_in is not None
        prefix = (mounted.tool_prefix or "").partition("{")[0]
        if mounted.not_judged and (prefix or package.hides_tools):
            return f"{prefix}*", msg("the sealed trial could not list them")
        if prefix and not (is_seen and any(tool.name.startswith(prefix) for tool in mounted.tools)):
            if is_seen:
                return f"{prefix}*", msg("its MCP server listed no tool in the trial boot")
            return f"{prefix}*", msg("its MCP server lists its tools only when it starts")
        if package.kind == "missing" and row.name and not row.name.startswith(SCOPE) and not package.directory:
            return "*", msg("its plugin is not installed here")
        if is_seen or not mounted.may_run:
            return None
        if package.kind == "copy":
            return "*", msg("it runs the profile's own copy")
        return ("*", msg("its source does not plainly declare its tools")) if package.hides_tools else None

    def variable(self, name: str) -> str | None:
        self.asked_variables[name] = None
        return self.mount.inputs.decider.target.env.get(name)

    def setting(self, mounted: Mounted, *keys: str | int) -> EffectiveSetting:
        """Return a key of the config: from settings.yaml, else from the row, else the plugin's default."""
        row, path = mounted.row, ("config", *keys)
        if mounted.saved and value_at(mounted.saved.values, *keys) not in (ABSENT, None):
            return EffectiveSetting(row, path, value_at(mounted.config, *keys), mounted.origin_of(*keys))
        found = self.written(row, path)
        if found.doubt or found.value not in (ABSENT, None):
            return found
        default = (schema_at(mounted.package.plugin.schema, keys) or {}).get("default", ABSENT)
        return EffectiveSetting(row, path, default, found.location, found.decision, written=False)

    def written(self, row: Row, path: KeyPath) -> EffectiveSetting:
        """Return what the row holds at `path`, with the expressions on the way there and below it decided."""
        self.asked_settings.append(found := self._written(row, path))
        return found

    def _written(self, row: Row, path: KeyPath) -> EffectiveSetting:
        decider, place = self.mount.inputs.decider, row.origin_of(*path)
        for end in range(1, len(path) + 1):
            if is_js(expression := value_at(row.data, *path[:end])):
                decision = decider.decide(expression)
                return EffectiveSetting(row, path, value_at(decision.value, *path[end:]), place, decision)
        inner = [decider.decide(leaf) for _, leaf in leaves(value_at(row.data, *path)) if is_js(leaf)]
        if doubtful := next((decision for decision in inner if decision.outcome != "value"), None):
            return EffectiveSetting(row, path, ABSENT, place, doubtful)
        if inner and path[0] == "config":
            reads = tuple(dict.fromkeys(read for decision in inner for read in decision.reads))
            telling = inner[0]._replace(reads=reads)
            return EffectiveSetting(row, path, value_at(self.mount.rows[row].config, *path[1:]), place, telling)
        return EffectiveSetting(row, path, value_at(row.data, *path), place)

    def paths(self, mounted: Mounted) -> Iterator[KeyPath]:
        """Return the path of each leaf of a config, with those that settings.yaml adds."""
        return (path for path, _ in leaves(mounted.config) if path)
