"""Whether a row is switched on: yes, no or unknown, from its own `disabled` and those of the groups above it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from dshconf.analysis.expressions.decide import Decider, Decision
from dshconf.composition.rows import Row
from dshconf.syntax.values import is_js, truthy

Position = Literal["on", "off", "unknown", "error"]


@dataclass(frozen=True)
class Switch:
    position: Position
    row: Row  # whose `disabled` decided it: the row itself, or a group above it
    decision: Decision | None = None  # set if that `disabled` is an expression


def own_switch(row: Row, decider: Decider) -> Switch:
    disabled = row.data.get("disabled")
    if not is_js(disabled):
        return Switch("off" if truthy(disabled) else "on", row)
    decision = decider.decide(disabled)
    if decision.outcome != "value":
        return Switch(decision.outcome, row, decision)
    return Switch("off" if truthy(decision.value) else "on", row, decision)


def switch(row: Row, decider: Decider) -> Switch:
    """A certain "off" anywhere above wins over a doubt."""
    chain = [own_switch(member, decider) for member in (row, *row.ancestors())]
    settled = next((link for link in chain if link.position in ("off", "error")), None)
    return settled or next((link for link in chain if link.position == "unknown"), chain[0])
