"""A patch or row has a key that dsh does not know. dsh ignores it without a word.

There is no `enabled`, `update`, `remove` or `merge`, and a plugin's options belong under `config`.

Bad:
```yaml
- id: tool-web
  enabled: false
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

from collections.abc import Iterator

from dshconf.check.context import CheckContext
from dshconf.composition.patches import PATCH_KEYS, ROW_KEYS
from dshconf.findings import Finding, Related, did_you_mean, quoted
from dshconf.syntax.values import truthy

_INSTEAD = {
    "write `disabled: true` or `disabled: false`": ("enabled", "enable", "disable", "active"),
    "rows cannot be removed; write `- id: ROW` with `disabled: true`": ("remove", "delete"),
    "to change a row, write `- id: ROW` with the keys to replace": (
        "update",
        "patch",
        "replace",
        "merge",
        "set",
        "override",
    ),
    "new rows go under `insert:`": ("add", "append", "plugins", "create"),
    "rows are always appended, and start when their services exist": ("before", "after", "position", "order"),
    "a plugin's options go under `config:`": ("options", "settings", "with"),
    "the plugin goes under `name:`": ("package", "plugin", "module", "path"),
}


def check(context: CheckContext) -> Iterator[Finding]:
    for entry in context.entries:
        allowed = PATCH_KEYS if entry.is_patch else ROW_KEYS
        keys = [key for key in entry.data if key not in allowed and key != "<<"]
        if not keys:
            continue
        has_target = not entry.is_patch or truthy(entry.data.get("id")) or truthy(entry.data.get("insert"))
        effect = f'on "{entry.label}" and ignores it' if has_target else "and skips this patch, which has no id"
        hint = next((hint for hint, words in _INSTEAD.items() if keys[0] in words), "") or did_you_mean(
            keys[0], allowed
        )
        message = f"dsh does not know {quoted(keys)} as a key {effect}"
        related = tuple(Related(entry.at(key), f'"{key}"') for key in keys[1:])
        nest = "if it is an option of the plugin, indent it under `config:`"
        hint = hint or (nest if has_target else "a patch has an `id:` with the keys to replace, or an `insert:`")
        yield Finding("unknown-patch-key", "warning", message, hint, entry.at(keys[0]), related)
