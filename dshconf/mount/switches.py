"""Whether a row is switched on: yes, no or unknown, from its own `disabled` and those of the groups above it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from dshconf.base.messages import EMPTY, Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row
from dshconf.mount.expressions.decide import Decider, Decision
from dshconf.syntax.values import is_js, truthy

Position = Literal["on", "off", "unknown", "error"]
RowState = Literal[Position, "replaced"]


class Switch(NamedTuple):
    position: Position
    row: Row  # whose `disabled` decided it: the row itself, or a group above it
    decision: Decision | None = None  # set if that `disabled` is an expression


def own_switch(row: Row, decider: Decider) -> Switch:
    disabled = None if row.ignores_disabled else row.data.get("disabled")
    if not is_js(disabled):
        return Switch("off" if truthy(disabled) else "on", row)
    decision = decider.decide(disabled)
    if decision.outcome != "value":
        return Switch(decision.outcome, row, decision)
    return Switch("off" if truthy(decision.value) else "on", row, decision)


def switch(row: Row, decider: Decider) -> Switch:
    """Decide whether a row is on. A certain "off" anywhere above wins over a doubt."""
    above = (each for each in row.ancestors() if not (row.ignores_disabled and truthy(each.data.get("group"))))
    chain = [own_switch(member, decider) for member in (row, *above)]
    settled = next((link for link in chain if link.position in ("off", "error")), None)
    return settled or next((link for link in chain if link.position == "unknown"), chain[0])


def row_states(rows: Sequence[Row], decider: Decider) -> Callable[[Row], tuple[RowState, Message]]:
    """A function from a row to its state in one word, and the reason where that is not the row's own `disabled`."""
    last = {row.slot: row for row in rows}

    def state(row: Row) -> tuple[RowState, Message]:
        for member in (row, *row.ancestors()):
            if last[member.slot] is not member:
                return "replaced", msg('a later row reuses the id "{id}"', id=member.id)
        found = switch(row, decider)
        if found.row is row:
            return found.position, EMPTY
        return found.position, msg('decided by "{group}", which holds it', group=found.row.label)

    return state
