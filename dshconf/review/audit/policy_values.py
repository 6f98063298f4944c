"""A policy's demands on the value at a row's key."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from dshconf.base.findings import Finding, Location, Related, did_you_mean
from dshconf.base.messages import EMPTY, Message, listing, msg
from dshconf.base.remedies import Command
from dshconf.composition.patches import ROW_KEYS
from dshconf.composition.rows import Row
from dshconf.mount.config_schemas import known_keys, schema_at, violations
from dshconf.mount.state import Mounted
from dshconf.mount.switches import switch
from dshconf.review.audit.deployment import Deployment, EffectiveSetting
from dshconf.review.audit.model import Breach
from dshconf.review.audit.policy_file import Policy
from dshconf.review.audit.policy_names import SEPARATOR, THE_POLICY, policy_fault
from dshconf.secrets.masking import MASK, Secrets, has_secret
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, as_text, dotted, is_index, same, value_at
from dshconf.syntax.writer import to_flow

_LONGEST_VALUE = 200


def value_violations(policy: Policy, deployment: Deployment) -> Iterator[Finding | Breach]:
    rows = list(deployment.mount.rows)
    for number, demand in enumerate(policy.at().get("values", ())):
        wanted, preset = demand["row"], demand.get("preset")
        matches = [row for row in rows if wanted in (row.id, row.address) and preset in (None, row.preset)]
        if not matches:
            yield missing_row(rows, wanted, preset, policy.location("values", number, "row"))
            continue
        # Many ids are a disabled host row and also a live row of a preset. It is the live ones that count.
        candidates = [deployment.mount.rows[row] for row in matches]
        running = [mounted for mounted in candidates if mounted.state != "off"]
        for mounted in running or candidates[-1:]:
            yield from _violations(deployment, mounted, demand, policy.location("values", number, "key"))


def missing_row(rows: Sequence[Row], wanted: str, preset: str | None, place: Location) -> Finding:
    where = msg('preset "{preset}"', preset=preset) if preset else msg("this profile")
    message = msg('the policy names the row "{id}", which {holder} does not have', id=wanted, holder=where)
    guess = did_you_mean(wanted, {row.id for row in rows if row.id})
    return policy_fault(message, guess or msg("list the rows with `{command}`", command=Command("explain")), place)


def _violations(
    deployment: Deployment, mounted: Mounted, demand: Mapping, place: Location
) -> Iterator[Finding | Breach]:
    row, path = mounted.row, _path(demand["key"], mounted)
    setting = _setting(deployment, mounted, path)
    key, related = setting.named, (Related(place, THE_POLICY),)
    if setting.doubt:
        message = msg("it cannot be decided whether {key} meets the policy: {cause}", key=key, cause=setting.doubt)
        finding = Finding("policy-undecided", "error", message, setting.undecided().hint, setting.location, related)
        yield Breach(finding, row, (dotted(path),), setting.evidence)
    elif hint := _misspelling(mounted, path, setting, demand):
        yield policy_fault(msg("the policy names {key}, and that plugin has no such key", key=key), hint, place)
    elif faults := list(_never_equal(mounted, path, setting, demand)):
        for item, hint in faults:
            message = msg("{key} can never be {item}, so `none-of` would always pass", key=key, item=_shown(item, path))
            yield policy_fault(message, hint, place)
    elif mounted.state == "off" and demand.get("or-disabled", False):
        return
    elif wanted := _unmet(demand, setting.value, path):
        message = msg("{fact}, and {demand}", fact=_held(setting), demand=wanted)
        if "reason" in demand:
            message = msg("{breach} ({reason})", breach=message, reason=demand["reason"])
        hint = msg("change the value, or the policy")
        if setting.variables:
            hint = msg("it follows {variables}", variables=listing(setting.variables))
        finding = Finding("forbidden-value", "error", message, hint, setting.location, related)
        yield Breach(finding, row, (dotted(path),), None if setting.value is ABSENT else setting.value)
    elif mounted.state == "off" and path != ("disabled",):
        message = msg("{key} meets the policy, but has no effect: the row is switched off", key=key)
        hint = msg("enable the row, or add `or-disabled: true` to the policy's entry")
        cause = mounted.stop.location if mounted.stop else row.origin
        yield Breach(Finding("forbidden-value", "error", message, hint, cause, related), row, (dotted(path), "off"))


def _path(key: str, mounted: Mounted) -> KeyPath:
    """A number is an index only in a list, and a key that holds dots is taken whole where it exists."""
    parts = re.sub(r"\[(\d+)\]", r".\1", key).split(".")
    value: Value = mounted.row.data | {"config": mounted.config}
    path: list[str | int] = []
    while parts:
        end = next((n for n in range(len(parts), 1, -1) if value_at(value, ".".join(parts[:n])) is not ABSENT), 1)
        step, parts = ".".join(parts[:end]), parts[end:]
        path.append(int(step) if isinstance(value, list) and is_index(step) else step)
        value = value_at(value, path[-1])
    return tuple(path)


def _setting(deployment: Deployment, mounted: Mounted, path: KeyPath) -> EffectiveSetting:
    row = mounted.row
    if path == ("disabled",):
        found = switch(row, deployment.mount.inputs.decider)
        decision = None if mounted.state == "off" else found.decision
        return EffectiveSetting(row, path, mounted.state == "off", found.row.origin_of("disabled"), decision)
    return deployment.setting(mounted, *path[1:]) if path[0] == "config" else deployment.written(row, path)


def _misspelling(mounted: Mounted, path: KeyPath, setting: EffectiveSetting, demand: Mapping) -> Message:
    """A hint, if the plugin's schema rules the key out. It may then be misspelt in the config as well."""
    if path[0] not in ROW_KEYS:
        guess = did_you_mean(str(path[0]), ROW_KEYS)
        return guess or msg('a key starts at the row, as in "config.{key}"', key=path[0])
    schema = mounted.package.plugin.schema
    for end in range(1, len(path)) if path[0] == "config" else ():
        known = known_keys(schema_at(schema, path[1:end]))
        if known is not None and path[end] not in known:
            return did_you_mean(str(path[end]), known) or msg("its keys are {keys}", keys=listing(known))
    if setting.value is ABSENT and "set" in demand and isinstance(held := value_at(mounted.config, *path[1:-1]), dict):
        return EMPTY if schema_at(schema, path[1:]) else did_you_mean(str(path[-1]), held)
    return EMPTY


def _never_equal(
    mounted: Mounted, path: KeyPath, setting: EffectiveSetting, demand: Mapping
) -> Iterator[tuple[Value, Message]]:
    """Yield each value of `none-of` that the key cannot have, or that is its value misspelt, with a hint."""
    schema = schema_at(mounted.package.plugin.schema, path[1:]) if path[0] == "config" else None
    schema = {"type": "boolean"} if path == ("disabled",) else schema
    listed = demand.get("none-of", ())
    offered = [setting.value, *(schema or {}).get("enum", ()), *((True, False) if schema else ())]
    possible = [value for value in offered if value is not ABSENT and not violations(schema, value)]
    for item in (item for item in listed if not any(same(item, value) for value in (None, *possible))):
        meant = [value for value in possible if _resembles(item, value) and not any(same(value, v) for v in listed)]
        if meant and not _is_from_a_secret(setting):
            shown = listing(dict.fromkeys(_shown(value, path) for value in meant))
            yield item, msg("did you mean {values}? List each value exactly as the config would have it", values=shown)
        elif broken := violations(schema, item):
            yield item, broken[0].about(msg("it"))


def _resembles(written: Value, value: Value) -> bool:
    """Tell whether a value was meant: it has another type or spelling, is one of several, or fits a pattern."""
    text, actual = (re.sub(r"[-_]", "", as_text(each)).lower().strip().rstrip("/") for each in (written, value))
    if isinstance(value, bool):
        return text in (("true", "yes", "on", "1") if value else ("false", "no", "off", "0"))
    pieces = (text, *SEPARATOR.split(text))
    return not isinstance(value, dict) and any(fnmatchcase(actual, piece.replace(".*", "*")) for piece in pieces)


def _unmet(demand: Mapping, value: Value, path: KeyPath) -> Message:
    """Say what the policy wants, if the value is not that. A key that is not set meets only `set: false`."""
    is_set = value is not ABSENT and value is not None
    is_number = isinstance(value, int | float) and not isinstance(value, bool)

    def any_of(values: Sequence[Value]) -> Message:
        return listing((_shown(item, path) for item in values), "or")

    if "set" in demand and demand["set"] != is_set:
        return msg("the policy wants it set") if demand["set"] else msg("the policy wants it not to be set")
    if "equals" in demand and not same(demand["equals"], value if is_set else None):
        return msg("the policy wants it to be {values}", values=any_of([demand["equals"]]))
    if "one-of" in demand and not any(same(item, value if is_set else None) for item in demand["one-of"]):
        return msg("the policy wants it to be {values}", values=any_of(demand["one-of"]))
    if "none-of" in demand and (not is_set or any(same(item, value) for item in demand["none-of"])):
        return msg("the policy wants it set, and not to {values}", values=any_of(demand["none-of"]))
    if "matches" in demand and not (isinstance(value, str) and re.fullmatch(demand["matches"], value)):
        return msg("the policy wants it to match {pattern}", pattern=demand["matches"])
    if "min" in demand and not (is_number and value >= demand["min"]):
        return msg("the policy wants it to be at least {number}", number=demand["min"])
    if "max" in demand and not (is_number and value <= demand["max"]):
        return msg("the policy wants it to be at most {number}", number=demand["max"])
    return EMPTY


def _shown(value: Value, path: KeyPath) -> str:
    return to_flow(Secrets().redact(value, path))


def _is_from_a_secret(setting: EffectiveSetting) -> bool:
    """Tell whether an expression may have made the value from a secret. A boolean gives none away."""
    if setting.decision is None or setting.value is ABSENT or isinstance(setting.value, bool | None):
        return False
    return setting.decision.secret or has_secret(setting.row.data)


def _held(setting: EffectiveSetting) -> Message:
    """The report masks a message only by shape, so a value that is secret by its key or its source is hidden here."""
    key = setting.named
    if setting.value is ABSENT or setting.value is None:
        return msg("{key} is not set", key=key)
    if _is_from_a_secret(setting):
        return msg("{key} is {held}", key=key, held=MASK)
    secrets = Secrets()
    secrets.learn(setting.row.data)
    text = to_flow(secrets.redact(setting.value, setting.path))
    if len(text) > _LONGEST_VALUE:
        return msg("{key} is another, long value", key=key)
    if setting.written:
        return msg("{key} is {held}", key=key, held=text)
    return msg("{key} is {held} by default", key=key, held=text)
