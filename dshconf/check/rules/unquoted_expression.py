"""YAML cut a `!!js` expression short, because it is not in quotes.

In `a ? b : c` the colon makes it a mapping with the key `[object Object]`, and ` #` starts a comment.

Bad:
```yaml
- id: agent-instructions
  config:
    maxBytes: !!js process.env.BIG ? 65536 : 1024
```

Good:
```yaml
- id: agent-instructions
  config:
    maxBytes: !!js "process.env.BIG ? 65536 : 1024"
```
"""

import re
from collections.abc import Iterator

from dshconf.check.context import CheckContext
from dshconf.findings import Finding
from dshconf.syntax.values import dotted, is_js

_HINT = "put the whole expression in double quotes"
_COMMENTED = re.compile(r"""!!js\s+[^\s'"|>].*\s#""")


def check(context: CheckContext) -> Iterator[Finding]:
    decide = context.inputs.decider.decide
    for entry, path, value in context.values:
        if not isinstance(value, dict):
            continue
        place, what = entry.at(*path), f'the expression in {dotted(path)} of "{entry.label}"'
        if "[object Object]" in value and "!!js" in context.line(entry.at(*path, "[object Object]")):
            message = f"{what} holds ` : `, so YAML reads it as a mapping, and dsh never evaluates it"
            message += ": a mapping counts as true, so the row is always disabled" if path == ("disabled",) else ""
            yield Finding("unquoted-expression", "warning", message, _HINT, place)
        # A comment after an expression is fine, so it counts only if what is left does not parse.
        elif is_js(value) and _COMMENTED.search(context.line(place)) and "SyntaxError" in decide(value).detail:
            message = f"{what} is cut off at ` #`, which starts a comment"
            yield Finding("unquoted-expression", "warning", message, _HINT, place)
