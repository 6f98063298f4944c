"""Say what became of a config key that is no slip: dsh has renamed or dropped it, or it is another model adapter's."""

from __future__ import annotations

from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.mount.config_schemas import known_keys, places_of_key, schema_at, violations
from dshconf.runtime import roles
from dshconf.runtime.catalog import Catalog
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, dotted, value_at


class KeyAdvice(NamedTuple):
    hint: Message
    name: str | None = None  # set if the key needs nothing but this name


def is_same_setting(one: str, other: str) -> bool:
    renames = ((old, new) for (_, old), new in roles.RENAMED_KEYS.items())
    return any(one in names and other in names for names in (*renames, *roles.ADAPTER_KEYS))


def renamed_key(plugin: str | None, schema: Mapping | None, config: Value, path: KeyPath) -> KeyAdvice | None:
    """Give this version's name for an unknown key that an older or a newer dsh reads."""
    known = known_keys(schema) or {}
    for (owner, old), new in roles.RENAMED_KEYS.items():
        if owner != plugin:
            continue
        if path == (old,) and new in known and old not in known:
            name, hint = new, msg("dsh has renamed `{old}` to `{new}`", old=old, new=new)
        elif path == (new,) and old in known and new not in known:
            name, hint = old, msg("`{new}` is the name in a later dsh, and this one calls it `{old}`", old=old, new=new)
        else:
            continue
        if value_at(config, name) is not ABSENT:
            return KeyAdvice(msg("this dsh reads `{name}` in its place, which is set too; keep only that", name=name))
        return KeyAdvice(hint, name)
    return None


def adapters_key(plugin: str | None, schema: Mapping | None, config: Value, path: KeyPath) -> KeyAdvice | None:
    """Give this model adapter's key for an unknown one that means the same in another."""
    if plugin not in (roles.MODEL_ROUTER, *roles.DEFAULT_ADAPTERS):
        return None
    names = [name for group in roles.ADAPTER_KEYS if path[-1] in group for name in group]
    for end in reversed(range(len(path))):
        known = known_keys(schema_at(schema, path[:end])) or {}
        if not (name := next((name for name in names if name in known), None)):
            continue
        place = (*path[:end], name)
        if end < len(path) - 1:
            return KeyAdvice(msg("this adapter takes it at {key}", key=dotted(("config", *place))))
        if value_at(config, *place) is not ABSENT:
            return KeyAdvice(msg("this adapter reads `{name}` here, which is set too; keep only that", name=name))
        if faults := violations(known[name], value_at(config, *path)):
            fault = faults[0].about(dotted((name, *faults[0].path)))
            return KeyAdvice(msg("this adapter calls it `{name}` here, and {fault}", name=name, fault=fault))
        if name == "reasoning":
            hint = msg("this adapter calls it `reasoning`, and a model of your own must list it in `reasoningEfforts`")
            return KeyAdvice(hint, name)
        return KeyAdvice(msg("this adapter calls it `{name}` here", name=name), name)
    for name in names:
        if elsewhere := next(places_of_key(schema, name), None):
            return KeyAdvice(msg("this adapter takes it at {key}", key=dotted(("config", *elsewhere))))
    return None


def known_name(plugin: str | None, schema: Mapping | None, config: Value, path: KeyPath) -> KeyAdvice | None:
    return renamed_key(plugin, schema, config, path) or adapters_key(plugin, schema, config, path)


def home_of_key(catalog: Catalog, plugin: str | None, key: str | int) -> Message | None:
    """Say where a key belongs that stands in the config of a model's row, if one of those rows has it elsewhere."""
    if plugin not in roles.MODEL_PLUGINS:
        return None
    for name in sorted(roles.MODEL_PLUGINS, key=lambda name: name != plugin):
        if (other := catalog.plugin(name)) and (path := next(places_of_key(other.schema, str(key)), None)):
            if name == plugin:
                return msg("it belongs at {key}", key=dotted(("config", *path)))
            return msg("it belongs at {key} of {plugin}", key=dotted(("config", *path)), plugin=name)
    return None
