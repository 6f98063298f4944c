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
from dataclasses import replace

from dshconf.check.context import CheckContext
from dshconf.check.rule import CheckRule, Section
from dshconf.composition.patches import PATCH_KEYS, ROW_KEYS
from dshconf.editing.fixes.context import FixContext
from dshconf.editing.fixes.shared import rename_key
from dshconf.findings import Finding, Related, close_matches, question, sole
from dshconf.messages import quoted
from dshconf.syntax.repairs import Mend, Repair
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
        instead = next((hint for hint, words in _INSTEAD.items() if keys[0] in words), "")
        matches = [] if instead else close_matches(keys[0], allowed)
        hint = "if it is an option of the plugin, indent it under `config:`"
        if not has_target:
            hint = "a patch has an `id:` with the keys to replace, or an `insert:`"
        message = f"dsh does not know {quoted(keys)} as a key {effect}"
        finding = entry.finding("unknown-patch-key", "warning", message, instead or question(matches) or hint, keys[0])
        related = tuple(Related(entry.at(key), f'"{key}"') for key in keys[1:])
        yield replace(finding, related=related, suggestion=sole(matches))


def _invented_switch(context: FixContext) -> Repair | None:
    for path, value in context.on_line():
        is_switch = path[-1] in ("enabled", "enable", "active", "disable") and isinstance(value, bool)
        if is_switch and context.is_about(path[:-1]) and context.can_rename(path, "disabled"):
            off = value if path[-1] == "disable" else not value
            renamed = replace(context, file_text=replace(context.file_text, text=context.renamed(path, "disabled")))
            text = renamed.changed((*path[:-1], "disabled"), off)
            return Mend(text, f"writes `disabled: {str(off).lower()}`", safe=False)
    return None


RULE = CheckRule("unknown-patch-key", Section.MISREAD, fixes=(_invented_switch, rename_key), consequence=1)
