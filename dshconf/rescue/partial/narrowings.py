"""The changes to a boot's rows that undo one widening. There are none where they would rest on a guess."""

from __future__ import annotations

from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row
from dshconf.inspection import Inspection
from dshconf.mount.blockers import preset_registry
from dshconf.mount.config_schemas import held_at
from dshconf.mount.expressions.decide import expressions_in
from dshconf.mount.saved_settings import merged
from dshconf.mount.state import Mounted
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.running_rows import runs_code
from dshconf.review.comparison.widening import RowKey, Widening, key_of
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, is_js, leaves, same, value_at

_GUARDS = (roles.SANDBOX_POLICY, roles.APPROVAL, roles.PERMISSION_PRESETS)


class RowChange(NamedTuple):
    row: Row
    path: KeyPath
    value: Value  # ABSENT removes the key


@frozen
class Narrowing:
    """Changes that work only together."""

    changes: tuple[RowChange, ...]
    inserts: tuple[Mapping, ...] = ()
    variables: tuple[str, ...] = ()  # that the new values read

    @property
    def switches_off(self) -> RowKey | None:
        row, path, _ = self.changes[0]
        return key_of(row) if path == ("disabled",) else None


class _UndecidedError(Exception):
    """A config holds an expression that only a boot can decide, and that may be what stops dsh."""


def narrowing_for(widening: Widening, allowance: Allowance, now: Inspection) -> Narrowing | None:
    row, key = widening.row, widening.key
    if row is None or widening.is_guess:
        return None
    if key == ("disabled",):
        return Narrowing((RowChange(row, key, True),))
    if widening.kind == "permission":
        return whole_configs(allowance, now, [each for each in now.tree.active if each.name in _GUARDS])
    if widening.kind == "host":
        return _host(widening, row, allowance, now)
    if widening.kind != "tool" or any(expressions_in(widening.allowed)):
        return None
    if row is preset_registry(now.mount):
        return _default_preset(RowChange(row, key, widening.allowed), allowance, now)
    return Narrowing((RowChange(row, key, widening.allowed),))


def _host(widening: Widening, row: Row, allowance: Allowance, now: Inspection) -> Narrowing | None:
    # The user named both addresses, as in a checkpoint and today. Only they know which is right.
    own_layers = [layer.name for layer in now.stack.layers if layer.kind in ("profile", "home")]
    mounted, path = now.mount.rows[row], widening.key[1:]
    if held_at(mounted.config, *path) is not ABSENT and mounted.origin_of(*path).layer in own_layers:
        return None
    if row.name in (roles.DEFAULT_MODEL, roles.ACP_SERVER):
        return model_route(row, allowance, now)
    was = allowance.twin(row)
    if was and row.name in (*roles.ENDPOINTS, roles.MODEL_ROUTER) and held_at(was.config, *path) is not ABSENT:
        return whole_configs(allowance, now, [row])  # the key and the headers go with the address
    if isinstance(widening.allowed, str):
        return Narrowing((RowChange(row, widening.key, widening.allowed),))
    return None


def model_route(chooser: Row, allowance: Allowance, now: Inspection) -> Narrowing | None:
    """Return the user's choice of provider and model, with the definition of that provider and of no other."""
    choice, was = whole_configs(allowance, now, [chooser]), allowance.twin(chooser)
    if not (choice and was):
        return None
    router = now.tree.setting(roles.MODEL_ROUTER)[0]
    had = allowance.twin(router) if router else None
    name = held_at(was.config, "provider")
    if not (router and had and isinstance(name, str)) or held_at(had.config, "providers", name) is ABSENT:
        return choice
    try:
        definition = _portable(had, router, allowance, ("providers", name))
    except _UndecidedError:
        return None
    change = RowChange(router, ("config", "providers", name), definition)
    return Narrowing((*choice.changes, change), variables=_variables(definition, allowance))


def whole_configs(allowance: Allowance, now: Inspection, rows: list[Row]) -> Narrowing | None:
    changes = []
    for row in rows:
        was = allowance.twin(row)
        if was and not same(was.config, now.mount.rows[row].config):
            try:
                changes.append(RowChange(row, ("config",), _portable(was, row, allowance)))
            except _UndecidedError:
                return None
    variables = _variables([change.value for change in changes], allowance)
    return Narrowing(tuple(changes), variables=variables) if changes else None


def _portable(was: Mounted, row: Row, allowance: Allowance, part: KeyPath = ()) -> Value:
    """Return a config, or a part of it, in a form that means the same in another home and environment."""

    def decided(value: Value, path: KeyPath) -> Value:
        if is_js(value):
            decision = allowance.meant.decider.decide(value)
            if same(value, value_at(row.data, "config", *path)) and not decision.variables:
                return value
            if decision.outcome != "value":
                raise _UndecidedError
            if decision.secret and path[: len(part)] == part:
                return value  # so that the secret is written to no file
            return None if decision.value is ABSENT else decision.value
        if isinstance(value, dict):
            wanted = [key for key in value if len(path) >= len(part) or key == part[len(path)]]
            return {key: decided(value[key], (*path, key)) for key in wanted}
        if isinstance(value, list):
            return [decided(item, (*path, number)) for number, item in enumerate(value)]
        return value

    config = decided(was.row.data.get("config"), ())
    return value_at(merged(config, was.saved.values) if was.saved else config, *part)


def _variables(config: Value, allowance: Allowance) -> tuple[str, ...]:
    """Return the variables that a config's expressions read, and those that it names, as `apiKeyEnv` does."""
    names: list[str] = []
    for path, value in leaves(config):
        if is_js(value):
            names += allowance.meant.decider.decide(value).variables
        elif isinstance(value, str) and path and str(path[-1]).endswith("Env"):
            names.append(value)
    return tuple(names)


def _default_preset(choice: RowChange, allowance: Allowance, now: Inspection) -> Narrowing | None:
    """A preset of the user's own comes along, if it has dsh's plugins only."""
    if not isinstance(choice.value, str):
        return None
    if choice.value in now.mount.scopes:
        return Narrowing((choice,))
    before = allowance.meant.mount
    holders = [each.row for each in before.scopes[None] if each.row.defines_preset == choice.value and each.may_run]
    if not holders or any(runs_code(each) and each.state != "off" for each in before.scopes[choice.value]):
        return None
    return Narrowing((choice,), inserts=(holders[-1].data,))
