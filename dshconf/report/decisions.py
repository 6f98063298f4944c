"""What an expression gave."""

from __future__ import annotations

from typing import Any, Literal, Required, TypedDict

from dshconf.base.messages import listing, msg, say
from dshconf.mount.expressions.decide import Decision
from dshconf.report.presenter import Presenter
from dshconf.secrets.masking import MASK
from dshconf.syntax.values import ABSENT, KeyPath, Value, jsonable


class Decided(TypedDict, total=False):
    """What a `!!js` expression gives. This is a dict, since a `value` of null is not the same as none."""

    outcome: Required[Literal["value", "error", "unknown"]]
    reads: Required[list[str]]
    value: Any  # absent for undefined
    detail: str  # the error, or what the answer depends on


def decided_value(decision: Decision, expression: Value, path: KeyPath, show: Presenter) -> Value:
    """Return the value, masked if it came from a secret variable or a secret literal.

    Yes, no and nothing tell no secret.
    """
    value = decision.value
    if show.show_secrets or value is ABSENT or value is None or value == "" or isinstance(value, bool):
        return value
    if decision.variables:
        show.secrets.learn(value, path)
    return MASK if decision.secret or show.value(expression, path) != expression else show.value(value, path)


def _detail(decision: Decision, show: Presenter) -> str:
    if decision.secret and decision.outcome == "error" and not show.show_secrets:
        return decision.error.partition(":")[0] if "Error:" in decision.error else show.words(msg("an error"))
    return show.text(decision.needs or decision.error)


def decision_text(decision: Decision, expression: Value, path: KeyPath, show: Presenter) -> str:
    if decision.outcome == "unknown":
        return say("unknown: it needs {what}", what=_detail(decision, show))
    if decision.outcome == "error":
        return say("throws {error}", error=_detail(decision, show))
    value = decided_value(decision, expression, path, show)
    reads = "  " + show.text(msg("(reads {names})", names=listing(decision.reads, limit=4))) if decision.reads else ""
    return (MASK if value == MASK else show.inline(value)) + reads


def decided_of(decision: Decision, expression: Value, path: KeyPath, show: Presenter) -> Decided:
    decided = Decided(outcome=decision.outcome, reads=[show.text(read) for read in decision.reads])
    if decision.outcome != "value":
        decided["detail"] = _detail(decision, show)
    elif (value := decided_value(decision, expression, path, show)) is not ABSENT:
        decided["value"] = jsonable(value)
    return decided
