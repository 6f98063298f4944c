"""A policy's demands on the value at a row's key."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from dshconf.analysis.audit.deployment import Deployment, Setting
from dshconf.analysis.audit.model import Breach
from dshconf.analysis.audit.policy_names import SEPARATOR
from dshconf.analysis.config_schemas import known_keys, schema_at, violations
from dshconf.analysis.mounting.model import Mounted, named
from dshconf.analysis.secrets.masking import MASK, Secrets
from dshconf.analysis.switches import switch
from dshconf.composition.patches import ROW_KEYS
from dshconf.composition.rows import Row
from dshconf.findings import Finding, Location, Related, did_you_mean
from dshconf.hints import Command, phrase
from dshconf.installation.policy import Policy
from dshconf.messages import listing, msg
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
    where = f'preset "{preset}"' if preset else "this profile"
    guess = did_you_mean(wanted, {row.id for row in rows if row.id})
    message = f'the policy names the row "{wanted}", which {where} does not have'
    return Finding(
        "policy-mismatch", "error", message, guess or phrase("list the rows with ", Command("explain")), place
    )


def _violations(
    deployment: Deployment, mounted: Mounted, demand: Mapping, place: Location
) -> Iterator[Finding | Breach]:
    row, path = mounted.row, _path(demand["key"], mounted)
    subject, related = f"{dotted(path)} of {named(row)}", (Related(place, "the policy"),)
    setting = _setting(deployment, mounted, path)
    if setting.doubt:
        message = f"it cannot be decided whether {subject} meets the policy: {setting.doubt}"
        finding = Finding("policy-undecided", "error", message, setting.undecided().hint, setting.location, related)
        yield Breach(finding, row, (dotted(path),), setting.evidence)
    elif hint := _misspelling(mounted, path, setting, demand):
        message = f"the policy names {subject}, and that plugin has no such key"
        yield Finding("policy-mismatch", "error", message, hint, place)
    elif faults := list(_never_equal(mounted, path, setting, demand)):
        for item, hint in faults:
            message = f"{subject} can never be {to_flow(Secrets().redact(item, path))}, so `none-of` would always pass"
            yield Finding("policy-mismatch", "error", message, hint, place)
    elif mounted.state == "off" and demand.get("or-disabled", False):
        return
    elif wanted := _unmet(demand, setting.value, path):
        reason = f" ({demand['reason']})" if "reason" in demand else ""
        message = f"{subject} is {_held(setting)}, and the policy wants it {wanted}{reason}"
        hint = f"it follows {listing(setting.variables)}" if setting.variables else "change the value, or the policy"
        finding = Finding("forbidden-value", "error", message, hint, setting.location, related)
        yield Breach(finding, row, (dotted(path),), None if setting.value is ABSENT else setting.value)
    elif mounted.state == "off" and path != ("disabled",):
        message = f"{subject} meets the policy, but has no effect: the row is switched off"
        hint = "enable the row, or add `or-disabled: true` to the policy's entry"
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


def _setting(deployment: Deployment, mounted: Mounted, path: KeyPath) -> Setting:
    row = mounted.row
    if path == ("disabled",):
        found = switch(row, deployment.mount.inputs.decider)
        decision = None if mounted.state == "off" else found.decision
        return Setting(row, path, mounted.state == "off", found.row.origin_of("disabled"), decision)
    return deployment.setting(mounted, *path[1:]) if path[0] == "config" else deployment.written(row, path)


def _misspelling(mounted: Mounted, path: KeyPath, setting: Setting, demand: Mapping) -> str | None:
    """A hint, if the plugin's schema rules the key out. It may then be misspelt in the config as well."""
    if path[0] not in ROW_KEYS:
        return did_you_mean(str(path[0]), ROW_KEYS) or f'a key starts at the row, as in "config.{path[0]}"'
    schema = mounted.package.plugin.schema
    for end in range(1, len(path)) if path[0] == "config" else ():
        known = known_keys(schema_at(schema, path[1:end]))
        if known is not None and path[end] not in known:
            return did_you_mean(str(path[end]), known) or f"its keys are {listing(known)}"
    if setting.value is ABSENT and "set" in demand and isinstance(held := value_at(mounted.config, *path[1:-1]), dict):
        return None if schema_at(schema, path[1:]) else did_you_mean(str(path[-1]), held) or None
    return None


def _never_equal(mounted: Mounted, path: KeyPath, setting: Setting, demand: Mapping) -> Iterator[tuple[Value, str]]:
    """Yield each value of `none-of` that the key cannot have, or that is its value misspelt, with a hint."""
    schema = schema_at(mounted.package.plugin.schema, path[1:]) if path[0] == "config" else None
    schema = {"type": "boolean"} if path == ("disabled",) else schema
    listed = demand.get("none-of", ())
    offered = [setting.value, *(schema or {}).get("enum", ()), *((True, False) if schema else ())]
    possible = [value for value in offered if value is not ABSENT and not violations(schema, value)]
    for item in (item for item in listed if not any(same(item, value) for value in (None, *possible))):
        meant = [value for value in possible if _resembles(item, value) and not any(same(value, v) for v in listed)]
        if meant and _held(setting) != MASK:
            shown = listing(dict.fromkeys(to_flow(Secrets().redact(value, path)) for value in meant))
            yield item, f"did you mean {shown}? List each value exactly as the config would have it"
        elif broken := violations(schema, item):
            yield item, broken[0].about(msg("it"))


def _resembles(written: Value, value: Value) -> bool:
    """Tell whether a value was meant: it has another type or spelling, is one of several, or fits a pattern."""
    text, actual = (re.sub(r"[-_]", "", as_text(each)).lower().strip().rstrip("/") for each in (written, value))
    if isinstance(value, bool):
        return text in (("true", "yes", "on", "1") if value else ("false", "no", "off", "0"))
    pieces = (text, *SEPARATOR.split(text))
    return not isinstance(value, dict) and any(fnmatchcase(actual, piece.replace(".*", "*")) for piece in pieces)


def _unmet(demand: Mapping, value: Value, path: KeyPath) -> str | None:
    """What the policy wants, if the value is not that. A key that is not set meets only `set: false`."""
    is_set = value is not ABSENT and value is not None
    is_number = isinstance(value, int | float) and not isinstance(value, bool)

    def shown(key: str) -> str:
        values = [demand[key]] if key == "equals" else demand[key]
        return listing((to_flow(Secrets().redact(item, path)) for item in values), "or")

    if "set" in demand and demand["set"] != is_set:
        return "set" if demand["set"] else "not to be set"
    if "equals" in demand and not same(demand["equals"], value if is_set else None):
        return f"to be {shown('equals')}"
    if "one-of" in demand and not any(same(item, value if is_set else None) for item in demand["one-of"]):
        return f"to be {shown('one-of')}"
    if "none-of" in demand and (not is_set or any(same(item, value) for item in demand["none-of"])):
        return f"set, and not to {shown('none-of')}"
    if "matches" in demand and not (isinstance(value, str) and re.fullmatch(demand["matches"], value)):
        return f"to match {demand['matches']}"
    if "min" in demand and not (is_number and value >= demand["min"]):
        return f"to be at least {demand['min']}"
    if "max" in demand and not (is_number and value <= demand["max"]):
        return f"to be at most {demand['max']}"
    return None


def _held(setting: Setting) -> str:
    """The report masks a message only by shape, so a value that is secret by its key or its source is hidden here."""
    if setting.value is ABSENT or setting.value is None:
        return "not set"
    secrets, written = Secrets(), setting.row.data
    secrets.learn(written)
    is_derived = setting.decision and (setting.decision.secret or secrets.redact(written) != written)
    if is_derived and not isinstance(setting.value, bool):
        return MASK
    text = to_flow(secrets.redact(setting.value, setting.path))
    return "another, long value" if len(text) > _LONGEST_VALUE else text + ("" if setting.written else " by default")
