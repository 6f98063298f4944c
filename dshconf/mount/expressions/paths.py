"""Work out which paths the expressions of a config name, where the decider leaves them to a boot.

The stand-ins for Node are rough, so an answer only picks files to hash. It never decides what a row does.
"""

from __future__ import annotations

import json
from pathlib import Path

from dshconf.composition.patches import file_url
from dshconf.mount.expressions.decide import Decider, expressions_in, with_expressions
from dshconf.syntax.values import ABSENT, JS_KEY, Value, as_text


def with_paths(config: Value, decider: Decider, base: Path) -> Value:
    """Replace each expression by its value. `base` is the folder of `baseUrl`.

    One that needs a boot, or a variable that is not set, stays as it is.
    """
    target = decider.target
    folders = {"HOME": target.user_home, "USERPROFILE": target.user_home, "DSH_HOME": target.home, "PWD": target.cwd}
    facts = json.dumps([file_url(str(base)) + "/", f"{target.profile_dir}/node_modules", folders])

    def wrapped(expression: Value) -> Value:
        function = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
        return {JS_KEY: f"{function}({json.dumps(as_text(expression[JS_KEY]))}, ...{facts}, process)"}

    def is_open(expression: Value) -> bool:
        decision = decider.decide(expression)
        is_unset = any(name not in target.env for name in decision.variables)
        return decision.outcome != "value" or is_unset or "baseUrl" in decision.reads

    def decide(value: Value) -> Value:
        decision = decider.decide(wrapped(value) if is_open(value) else value)
        lacks_variable = any(name not in target.env and name not in folders for name in decision.variables)
        is_empty = decision.value in (ABSENT, None, "", []) or "undefined" in as_text(decision.value)
        if decision.outcome != "value" or (lacks_variable and is_empty and not decision.secret):
            return value
        return None if decision.value is ABSENT else decision.value

    decider.prepare(wrapped(expression) for _, expression in expressions_in(config) if is_open(expression))
    return with_expressions(config, decide)
