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

from dshconf.base.findings import Finding, Related, close_matches, question, sole
from dshconf.base.messages import msg, quoted
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.composition.patches import PATCH_KEYS, ROW_KEYS
from dshconf.editing.fixes.common_fixers import rename_key
from dshconf.editing.fixes.context import FixContext
from dshconf.syntax.repairs import Mend, Repair
from dshconf.syntax.values import truthy

_INSTEAD = {
    ("enabled", "enable", "disable", "active"): msg("write `disabled: true` or `disabled: false`"),
    ("remove", "delete"): msg("rows cannot be removed; write `- id: ROW` with `disabled: true`"),
    ("update", "patch", "replace", "merge", "set", "override"): msg(
        "to change a row, write `- id: ROW` with the keys to replace"
    ),
    ("add", "append", "plugins", "create"): msg("new rows go under `insert:`"),
    ("before", "after", "position", "order"): msg("rows are always appended, and start when their services exist"),
    ("options", "settings", "with"): msg("a plugin's options go under `config:`"),
    ("package", "plugin", "module", "path"): msg("the plugin goes under `name:`"),
}


def check(context: CheckContext) -> Iterator[Finding]:
    for entry in context.entries:
        allowed = PATCH_KEYS if entry.is_patch else ROW_KEYS
        keys = [key for key in entry.data if key not in allowed and key != "<<"]
        if not keys:
            continue
        names = quoted(keys)
        if not entry.is_patch or truthy(entry.data.get("id")) or truthy(entry.data.get("insert")):
            message = msg('dsh does not know {keys} as a key on "{row}" and ignores it', keys=names, row=entry.label)
            hint = msg("if it is an option of the plugin, indent it under `config:`")
        else:
            message = msg("dsh does not know {keys} as a key and skips this patch, which has no id", keys=names)
            hint = msg("a patch has an `id:` with the keys to replace, or an `insert:`")
        instead = next((hint for words, hint in _INSTEAD.items() if keys[0] in words), None)
        matches = [] if instead else close_matches(keys[0], allowed)
        finding = entry.finding("unknown-patch-key", "warning", message, instead or question(matches) or hint, keys[0])
        related = tuple(Related(entry.at(key), quoted([key])) for key in keys[1:])
        yield replace(finding, related=related, suggestion=sole(matches))


def _invented_switch(context: FixContext) -> Repair | None:
    for path, value in context.on_line():
        is_switch = path[-1] in ("enabled", "enable", "active", "disable") and isinstance(value, bool)
        if is_switch and context.is_about(path[:-1]) and context.can_rename(path, "disabled"):
            off = value if path[-1] == "disable" else not value
            text = context.renamed(path, "disabled", off)
            return Mend(text, msg("writes `disabled: {boolean}`", boolean=str(off).lower()), safe=False)
    return None


RULE = CheckRule("unknown-patch-key", Section.MISREAD, fixes=(_invented_switch, rename_key), consequence=1)
