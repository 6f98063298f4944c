"""A config has a key that its plugin does not know. dsh passes over it without a word.

It is a warning if the key resembles a known one, and otherwise a note.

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

from dshconf.analysis.config_schemas import known_keys, schema_at, unknown_keys
from dshconf.analysis.mounting.model import named
from dshconf.check.context import CheckContext
from dshconf.findings import Finding, listing, quoted
from dshconf.syntax.values import dotted


def check(context: CheckContext) -> Iterator[Finding]:
    for mounted in context.configured:
        row, schema = mounted.row, mounted.package.plugin.schema
        for path, guesses in unknown_keys(schema, mounted.config):
            if path[-1] in ("<<", "[object Object]"):
                continue
            misplaced = len(path) == 1 and path[0] in ("disabled", "enabled", "inject", "config")
            known = listing(known_keys(schema_at(schema, path[:-1])) or (), limit=12)
            hint = f"did you mean {quoted(guesses, 'or')}?" if guesses else f"its keys are {known}"
            hint = (
                "it belongs beside `config`, not inside it; a row is switched off with `disabled: true`"
                if misplaced and not guesses
                else hint
            )
            message = f"the plugin of {named(row)} does not know {dotted(('config', *path))}, and dsh ignores it"
            yield Finding(
                "misspelt-config-key",
                "warning" if guesses or misplaced else "note",
                message,
                hint,
                row.origin_of("config", *path),
            )
