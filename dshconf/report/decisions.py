"""What an expression gave."""

from __future__ import annotations

from dshconf.analysis.expressions.decide import Decision
from dshconf.analysis.secrets.masking import MASK
from dshconf.messages import listing
from dshconf.report.presenter import Presenter
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, jsonable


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
        return decision.error.partition(":")[0] if "Error:" in decision.error else "an error"
    return show.text(decision.needs or decision.error)


def decision_text(decision: Decision, expression: Value, path: KeyPath, show: Presenter) -> str:
    if decision.outcome == "unknown":
        return f"unknown: it needs {_detail(decision, show)}"
    if decision.outcome == "error":
        return f"throws {_detail(decision, show)}"
    value = decided_value(decision, expression, path, show)
    reads = f"  (reads {show.text(listing(decision.reads, limit=4))})" if decision.reads else ""
    return (MASK if value == MASK else show.inline(value)) + reads


def decision_json(decision: Decision, expression: Value, path: KeyPath, show: Presenter) -> Mapping:
    result: Mapping = {"outcome": decision.outcome, "reads": [show.text(read) for read in decision.reads]}
    if decision.outcome != "value":
        return result | {"detail": _detail(decision, show)}
    value = decided_value(decision, expression, path, show)
    return result if value is ABSENT else result | {"value": jsonable(value)}
