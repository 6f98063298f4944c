"""A key of a patch, row or manifest holds the wrong kind of value, by the JSON Schemas in `schemas/`.

Bad:
```yaml
- id: tool-web
  inject: web
```

Good:
```yaml
- id: tool-web
  inject: [web]
```
"""

from collections.abc import Iterator
from pathlib import Path

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.base.messages import Message, msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.home.profiles import BUNDLES_KEY
from dshconf.mount.config_schemas import unknown_keys, violations
from dshconf.mount.row_names import named
from dshconf.mount.state import stop_at
from dshconf.runtime.shipped_data import read_schema
from dshconf.syntax.values import KeyPath, Value, dotted, truthy, value_at

# Values of these types are fine or have a rule of their own, and so need no validator.
_USUAL: dict[str, tuple[type, ...]] = {
    "id": (str, dict),
    "name": (str, dict),
    "disabled": (bool, str, dict),
    "group": (bool,),
    "inject": (),
    "intercept": (),
    "isolate": (),
}


def check(context: CheckContext) -> Iterator[Finding]:
    # A row that fails on such a value is reported with what that costs.
    stops = (mounted.stop for mounted in context.mount.rows.values() if mounted.is_broken)
    places = {stop.location for stop in stops if stop and stop.rule is rules.INVALID_SHAPE}
    yield from (finding for finding in _entries(context) if finding.location not in places)
    for row in context.mount.rows:
        if row.ignores_disabled and truthy(row.data.get("disabled")):
            message = msg(
                "{row} is marked as a group and is none, so dsh ignores its `disabled` and starts it", row=named(row)
            )
            yield stop_at(row, "invalid-shape", message, msg("remove its `group` key"), "group").finding()
    profile = context.stack.profile
    if profile.exists and not profile.problem and not _is_plain(profile.manifest.get("dsh")):
        yield from _manifest(context, "profile-manifest", profile.manifest_file)
    for layer in context.unpublished:
        if layer.bundle and layer.bundle.found and layer.status == "loaded":
            yield from _manifest(context, "bundle-manifest", Path(layer.bundle.found.directory, "package.json"))


def _is_plain(settings: Value) -> bool:
    return bool(settings == {"profile": {"bundles": value_at(settings, "profile", "bundles")}})


def _entries(context: CheckContext) -> Iterator[Finding]:
    shapes = read_schema("patch")["$defs"]
    for entry in context.entries:
        for key, usual in _USUAL.items():
            if (value := entry.data.get(key)) is None or isinstance(value, usual):
                continue
            shape = {**shapes["row"]["properties"][key], "$defs": shapes}
            for violation in violations(shape, value)[:1]:
                path = (key, *violation.path)
                message = msg("{fault}; dsh does not check this", fault=violation.about(entry.named(path)))
                yield entry.finding("invalid-shape", "warning", message, msg("correct the value"), *path)


def _manifest(context: CheckContext, schema: str, file: Path) -> Iterator[Finding]:
    shape, manifest = read_schema(schema), context.stack.texts.optional_manifest(file)

    def named_key(path: KeyPath) -> Message:
        return msg("{key} in this package.json", key=dotted(path))

    for violation in violations(shape, manifest):
        if violation.path[:3] != BUNDLES_KEY and violation.keyword != "additionalProperties":
            message, hint = violation.about(named_key(violation.path)), msg("correct it")
            yield Finding(RULE.id, "warning", message, hint, context.manifest_key(file.parent, *violation.path))
    for path, guesses in unknown_keys(shape["properties"]["dsh"], manifest.get("dsh"), ("dsh",)):
        if schema == "profile-manifest" and (guesses or path[-1] == "bundles"):
            message = msg("{key} means nothing to dsh", key=named_key(path))
            hint = msg("the bundle list is dsh.profile.bundles")
            yield Finding(RULE.id, "warning", message, hint, context.manifest_key(file.parent, *path))


RULE = CheckRule("invalid-shape", Section.MISREAD, consequence=2)
