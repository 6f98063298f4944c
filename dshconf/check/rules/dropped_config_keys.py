"""A patch replaces a row's whole `config`, and leaves out keys that an earlier layer had set.

Nothing is merged. The finding says what applies instead. Keys whose dropped value is the plugin's default are not
reported, and it is a note when every dropped expression gives nothing here.

Bad:
```yaml
- id: web
  config:
    searchProvider: deepseek-search-api
```

Good:
```yaml
- id: web
  config:
    searchProvider: deepseek-search-api
    fetchProvider: http
```
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dshconf.base import rules
from dshconf.base.findings import Finding, Related
from dshconf.base.messages import Message, joined, listing, msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.composition.blame import DroppedValue, RowHistory
from dshconf.composition.rows import Row, children_path
from dshconf.editing.fixes.common_fixers import edited_file
from dshconf.editing.fixes.context import FixContext
from dshconf.editing.text.keys import with_value
from dshconf.mount.config_schemas import schema_at, unknown_keys
from dshconf.mount.row_names import named
from dshconf.mount.state import Mounted, stop_at
from dshconf.secrets.names import is_secret_place
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.repairs import Repair
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, dotted, is_js, is_mapping, same, value_at
from dshconf.syntax.writer import to_flow

if TYPE_CHECKING:
    from dshconf.editing.rows.shared_files import Reader


def check(context: CheckContext) -> Iterator[Finding]:
    for mounted in context.configured:
        row, schema = mounted.row, mounted.package.plugin.schema
        is_restated = row.parent and len(context.inputs.row_history.lives(row)) > 1
        if not (id(row.data) in context.composition.replacements or is_restated):
            continue
        if value_at(row.data, "config", "<<") is not ABSENT or mounted.stopped_by is rules.INVALID_CONFIG:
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
        paths = (lost.path[1:2] if isinstance(lost.path[-1], int) else lost.path[1:] for lost in dropped)
        keys = listing(dict.fromkeys(map(dotted, paths)))
        message = msg("this replaces the whole config of {row} and drops {keys}", row=named(row), keys=keys)
        harmless = all(
            is_js(lost.value) and _value(lost, context) in (ABSENT, _default(lost, schema)) for lost in dropped
        )
        hint = _hint(row, dropped[0], context)
        stop = stop_at(row, "dropped-config-keys", message, hint, "config", related=related)
        yield stop.finding("note" if harmless else "warning")


def _hint(row: Row, lost: DroppedValue, context: CheckContext) -> Message:
    """`check --fix` mends the user's own patch. A bundle's needs a patch on top of it."""
    by_bundle = any(layer.name == row.origin_of("config").layer for layer in context.bundles)
    path, text = lost.path, to_flow(lost.value)
    if not by_bundle or is_js(lost.value) or path != _up_to_a_list(path) or _shown_value(lost, context) != text:
        return msg("restate the keys that you want to keep")
    command = context.inputs.command("set", row, dotted(path), text)
    return msg("set the keys that you want to keep, as with {command}", command=command)


def _default(lost: DroppedValue, schema: Mapping | None) -> Value:
    return (schema_at(schema, lost.path[1:]) or {}).get("default", ABSENT)


def _value(lost: DroppedValue, context: CheckContext) -> Value:
    decision = context.inputs.decider.decide(lost.value)
    return decision.value if decision.outcome == "value" else lost.value


def _matters(lost: DroppedValue, mounted: Mounted, context: CheckContext) -> bool:
    """A shorter list, a row left out of a group and a value of another kind are choices, not oversights."""
    path, data = lost.path, mounted.row.data
    if path[0] != "config" or len(path) < 2:
        return False
    kept = next(end for end in range(len(path) - 1, -1, -1) if value_at(data, *path[:end]) is not ABSENT)
    holder = value_at(data, *path[:kept])
    is_in_list = any(isinstance(key, int) for key in path[: kept + 1])
    if is_in_list or not (holder is None or is_mapping(holder)):
        return False
    # One of the user's own patches that a later one hides has a rule of its own.
    was_patch = any(
        e.origin.file == lost.origin.file and e.patch.layer.is_users
        for e in context.composition.replacements.get(id(data), [])[:-1]
    )
    return not was_patch and not same(lost.value, _default(lost, mounted.package.plugin.schema))


def _what_applies(lost: DroppedValue, schema: Mapping | None, context: CheckContext) -> Message:
    key, layer = dotted(lost.path[1:]), lost.origin.layer
    before = msg("{key} was set by {layer}", key=key, layer=layer)
    if value := _shown_value(lost, context):
        before = msg("{key}: {value} was set by {layer}", key=key, value=value, layer=layer)
    if (default := _default(lost, schema)) is ABSENT:
        return joined([before, msg("now the plugin's own default, if any, applies")], "; ")
    return joined([before, msg("now the default {default} applies", default=to_flow(default))], "; ")


def _shown_value(lost: DroppedValue, context: CheckContext) -> str:
    secrets, text = context.mount.secrets, to_flow(lost.value)
    # In a message the report knows a secret by its shape, but not by its place, such as after `--token`.
    is_hidden = is_secret_place(lost.path) or secrets.scrub(text) != to_flow(secrets.redact(lost.value, lost.path))
    return "" if is_hidden else secrets.clip(text, 80)


def fix(context: FixContext) -> Repair | None:
    reported = {related.location for related in context.finding.related}
    namesakes = (row for row in context.file_text.rows_by_label[context.finding.row] if "config" in row.data)
    for row in (row for row in namesakes if row.origin_of("config") == context.finding.location):
        dropped = [lost for lost in RowHistory().blame(row).dropped if lost.path[0] == "config"]
        wanted = {_up_to_a_list(lost.path) for lost in dropped if lost.origin in reported}
        restored = [lost for lost in dropped if _up_to_a_list(lost.path) in wanted]
        data = row.data
        for lost in restored:
            data = with_value(data, lost.path, lost.value)
        text = None if same(data, row.data) else _with_config(context, row, data["config"])
        if text and all(_lost_the_same(reader, row, restored) for reader in context.file_text.readers.known):
            return Repair(text, msg("restates the dropped keys"), safe=False)
    return None


def _with_config(context: FixContext, row: Row, config: Value) -> str | None:
    """Where a config is written out once, reading the file again proves the change, and nothing needs composing."""
    target = edited_file(context, context.inspection, context.text)
    if target is None:
        return None
    written = [path for path, value in context.on_line() if path[-1] == "config" and same(value, row.data["config"])]
    # Later patches change the rows in a config, and with them each alias of those.
    if len(written) == 1 and not (context.document.aliased and children_path(row.data)):
        path, events = written[0], row.composition.replacements.get(id(row.data), ())
        if len(path) == 2 and same([event.old for event in events if event.key == "config"][-1:], [config]):
            is_all = context.document.value[path[0]].keys() <= {"id", "name", "config"}
            path, config = path[:1] if is_all else path, ABSENT
        with contextlib.suppress(UnreadableError):
            return context.changed(path, config)
    from dshconf.editing.plan import to_text
    from dshconf.editing.rows.edits import rewrite
    from dshconf.editing.rows.targets import choose_row
    from dshconf.explain.rows import row_key

    own = choose_row(target.through(context.inspection).rows, row_key(row), None)
    return to_text(rewrite(target, own, {**own.data, "config": config})[0].after or b"")


def _lost_the_same(reader: Reader, row: Row, restored: list[DroppedValue]) -> bool:
    """Whether another profile would get back only values of its own, and none of this profile's."""
    place = str(reader.file), row.origin_of("config").line
    for other in reader.inspection.rows:
        if other.id == row.id and "config" in other.data and other.origin_of("config")[1:] == place:
            own = {lost.path: lost.value for lost in RowHistory().blame(other).dropped}
            if not all(same(own.get(lost.path, ABSENT), lost.value) for lost in restored):
                return False
    return True


def _up_to_a_list(path: KeyPath) -> KeyPath:
    return path[: next((n for n, key in enumerate(path) if isinstance(key, int)), len(path))]


RULE = CheckRule("dropped-config-keys", Section.CONFIGS, row_fixes=(fix,), recomposes="with aliases", consequence=2)
