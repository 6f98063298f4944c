"""A patch replaces a row's whole `config`, and leaves out keys that an earlier layer had set.

Nothing is merged. The finding says what applies instead. Keys whose dropped value is the plugin's default are not
reported, and it is a note when every dropped expression gives nothing here.

Bad:
```yaml
- id: web
  config:
    searchProvider: exa
```

Good:
```yaml
- id: web
  config:
    searchProvider: exa
    fetchProvider: http
```
"""

from collections.abc import Iterator

from dshconf.analysis.blame import Dropped
from dshconf.analysis.config_schemas import schema_at, unknown_keys
from dshconf.analysis.mounting.model import Mounted, named
from dshconf.analysis.secrets import is_secret_place
from dshconf.check.context import CheckContext
from dshconf.findings import Finding, Related, listing
from dshconf.syntax.values import ABSENT, Mapping, Value, dotted, is_js, same, value_at
from dshconf.syntax.writer import to_flow


def check(context: CheckContext) -> Iterator[Finding]:
    for mounted in context.configured:
        row, schema = mounted.row, mounted.package.plugin.schema
        if id(row.data) not in context.composition.replacements and not (
            row.parent and len(context.inputs.row_history.lives(row)) > 1
        ):
            continue
        if value_at(row.data, "config", "<<") is not ABSENT or (mounted.stop and mounted.stop.rule == "invalid-config"):
            continue
        meant = {
            ("config", *path[:-1], guess) for path, guesses in unknown_keys(schema, mounted.config) for guess in guesses
        }
        dropped = [
            lost
            for lost in context.inputs.row_history.blame(row).dropped
            if _matters(lost, mounted, context) and lost.path not in meant
        ]
        if not dropped:
            continue
        related = tuple(Related(lost.origin, _what_applies(lost, schema, context)) for lost in dropped)
        keys = listing(
            dict.fromkeys(
                dotted(lost.path[1:2] if isinstance(lost.path[-1], int) else lost.path[1:]) for lost in dropped
            )
        )
        message = f"this replaces the whole config of {named(row)} and drops {keys}"
        harmless = all(
            is_js(lost.value) and _value(lost, context) in (ABSENT, _default(lost, schema)) for lost in dropped
        )
        hint = "restate the keys that you want to keep"
        yield Finding(
            "dropped-config-keys", "note" if harmless else "warning", message, hint, row.origin_of("config"), related
        )


def _default(lost: Dropped, schema: Mapping | None) -> Value:
    return (schema_at(schema, lost.path[1:]) or {}).get("default", ABSENT)


def _value(lost: Dropped, context: CheckContext) -> Value:
    decision = context.inputs.decider.decide(lost.value)
    return decision.value if decision.outcome == "value" else lost.value


def _matters(lost: Dropped, mounted: Mounted, context: CheckContext) -> bool:
    """A shorter list, a row left out of a group and a value of another kind are choices, not oversights."""
    path, data = lost.path, mounted.row.data
    if path[0] != "config" or len(path) < 2:
        return False
    kept = next(end for end in range(len(path) - 1, -1, -1) if value_at(data, *path[:end]) is not ABSENT)
    holder = value_at(data, *path[:kept])
    if (
        any(isinstance(key, int) for key in path[: kept + 1])
        or is_js(holder)
        or not (isinstance(holder, dict) or holder is None)
    ):
        return False
    # One of the user's own patches that a later one hides has a rule of its own.
    was_patch = any(
        e.origin.file == lost.origin.file and e.patch.layer.is_users
        for e in context.composition.replacements.get(id(data), [])[:-1]
    )
    return not was_patch and not same(lost.value, _default(lost, mounted.package.plugin.schema))


def _what_applies(lost: Dropped, schema: Mapping | None, context: CheckContext) -> str:
    default = _default(lost, schema)
    instead = (
        "the plugin's own default, if any, applies" if default is ABSENT else f"the default {to_flow(default)} applies"
    )
    secrets, text = context.mount.secrets, to_flow(lost.value)
    # In a message the report knows a secret by its shape, but not by its place, such as after `--token`.
    is_hidden = is_secret_place(lost.path) or secrets.scrub(text) != to_flow(secrets.redact(lost.value, lost.path))
    value = "" if is_hidden else f": {secrets.clip(text, 80)}"
    return f"{dotted(lost.path[1:])}{value} was set by {lost.origin.layer}; now {instead}"
