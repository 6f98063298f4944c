"""A config has a key that its plugin does not know. dsh passes over it without a word.

It is a warning if the key resembles a known one or belongs to another model adapter, and otherwise a note.

Bad:
```yaml
- id: llm-deepseek
  config:
    baseUrl: http://127.0.0.1:8000
```

Good:
```yaml
- id: llm-deepseek
  config:
    baseURL: http://127.0.0.1:8000
```
"""

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Finding, question, sole
from dshconf.base.messages import joined, listing, msg
from dshconf.check.context import CheckContext
from dshconf.check.rule import CheckRule, Section
from dshconf.editing.fixes.common_fixers import rename_key
from dshconf.mount.config_schemas import known_keys, schema_at, unknown_keys
from dshconf.mount.models import home_of_key
from dshconf.mount.state import named
from dshconf.syntax.values import dotted


def check(context: CheckContext) -> Iterator[Finding]:
    for mounted in context.configured:
        row, schema = mounted.row, mounted.package.plugin.schema
        for path, guesses in unknown_keys(schema, mounted.config):
            if path[-1] in ("<<", "[object Object]"):
                continue
            misplaced = len(path) == 1 and path[0] in ("disabled", "enabled", "inject", "config")
            known = listing(known_keys(schema_at(schema, path[:-1])) or (), limit=12)
            hint = question(guesses) or msg("its keys are {keys}", keys=known)
            if misplaced and not guesses:
                hint = msg("it belongs beside `config`, not inside it; a row is switched off with `disabled: true`")
            if home := home_of_key(context.inputs.catalog, row.name, path[-1]):
                hint, misplaced = joined([home, question(guesses)], "; "), True
            key = dotted(("config", *path))
            message = msg("the plugin of {row} does not know {key}, and dsh ignores it", row=named(row), key=key)
            stop = mounted.stop_at("misspelt-config-key", message, hint, *path)
            yield replace(stop.finding("warning" if guesses or misplaced else "note"), suggestion=sole(guesses))


RULE = CheckRule("misspelt-config-key", Section.CONFIGS, row_fixes=(rename_key,), consequence=2, from_catalog=True)
