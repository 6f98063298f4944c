"""The tree as a boot would mount it."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from dshconf.composition.rows import Row, children_path
from dshconf.mount.expressions.decide import Decision
from dshconf.mount.saved_settings import merged
from dshconf.mount.state import Mount
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, is_js

# The value to show for a decided expression, given the expression and its path in the row.
Reveal = Callable[[Decision, Value, KeyPath], Value]


def mounted_rows(rows: Iterable[Row]) -> list[Row]:
    """Collapse siblings with repeated ids: the last row of an id takes the place of the first."""
    return list({row.slot: row for row in rows}.values())


def effective_data(row: Row, mount: Mount, reveal: Reveal) -> Mapping:
    """Return a row's data with its expressions decided and its saved settings.

    Expressions that throw or need a boot stay as they are.
    """

    def decide(value: Value, path: KeyPath) -> Value:
        if is_js(value):
            decision = mount.inputs.decider.decide(value)
            return reveal(decision, value, path) if decision.outcome == "value" else value
        if isinstance(value, dict):
            items = ((key, decide(item, (*path, key))) for key, item in value.items())
            return {key: item for key, item in items if item is not ABSENT}
        if isinstance(value, list):
            return [None if (item := decide(part, (*path, n))) is ABSENT else item for n, part in enumerate(value)]
        return value

    data, mounted = dict(row.data), mount.rows[row]
    nested = children_path(data)
    children = [effective_data(child, mount, reveal) for child in mounted_rows(row.children)]
    if nested:
        data["config"] = {**data["config"], nested[1]: children} if nested[1:] else children
    elif "config" in data and (config := decide(data.pop("config"), ("config",))) is not ABSENT:
        data["config"] = config
    if mounted.saved:
        data["config"] = merged(data.get("config"), mounted.saved.values)
    if mounted.state == "off":
        data["disabled"] = True
    elif "disabled" in data and not (
        is_js(data["disabled"]) and mount.inputs.decider.decide(data["disabled"]).outcome != "value"
    ):
        data["disabled"] = False
    return {key: data[key] for key in (*row.data, "config", "disabled") if key in data}
