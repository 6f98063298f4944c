"""A template's placeholder was never filled in. dsh expands neither `{{ }}` nor `${ }`.

Unquoted, `{{ x }}` is a mapping with the key `[object Object]`. A placeholder inside longer text is left alone,
since prompts have their own.

Bad:
```yaml
- id: llm-deepseek
  config:
    apiKeyEnv: {{ key_name }}
```

Good:
```yaml
- id: llm-deepseek
  config:
    apiKeyEnv: MY_KEY
```
"""

import re
from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.composition.layers import SCOPE
from dshconf.runtime.roles import PROMPT_KEYS
from dshconf.syntax.values import KeyPath, as_text


def check(context: CheckContext) -> Iterator[Finding]:
    for entry, path, value in context.values:
        if isinstance(value, dict) and "[object Object]" in value:
            if "!!js" in context.line(entry.at(*path, "[object Object]")):
                continue
            hint = msg("fill it in, or put it in quotes if it is meant as text")
        elif not isinstance(value, str) or "{" not in value:
            continue
        elif variable := re.fullmatch(r"(?:Bearer )?\$\{(?:env:)?([A-Z_][A-Z0-9_]*)(?::?-[^}]*)?\}", value):
            hint = msg("read the variable with `!!js process.env.{variable}`", variable=variable[1])
        elif re.fullmatch(r"\{\{\s*[\w.]+\s*\}\}", value) and not _is_prompt(path):
            hint = msg("fill it in")
        else:
            continue
        effect = msg("dsh passes it on as it is") if isinstance(value, str) else msg("YAML reads it as a mapping")
        # A third-party plugin may have a template language of its own.
        foreign = isinstance(value, str) and not as_text(entry.data.get("name", SCOPE)).startswith(SCOPE)
        message = msg("{key} is a placeholder that was not filled in; {effect}", key=entry.named(path), effect=effect)
        yield entry.finding("unfilled-placeholder", "note" if foreign else "warning", message, hint, *path)


def _is_prompt(path: KeyPath) -> bool:
    """dsh fills in the variables of such a text itself, or fails on them."""
    return len(path) == 2 and any(path[1] in keys for keys in PROMPT_KEYS.values())


RULE = CheckRule("unfilled-placeholder", Section.MISREAD)
