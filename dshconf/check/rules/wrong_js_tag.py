"""An expression is not tagged `!!js`, or stands where dsh evaluates none.

`!js` does not parse. Inside quotes the tag is just text. Only `config` and `disabled` are evaluated.

Bad:
```yaml
- id: system-prompt
  config:
    personaPrefix: "!!js process.env.PERSONA ?? ''"
```

Good:
```yaml
- id: system-prompt
  config:
    personaPrefix: !!js "process.env.PERSONA ?? ''"
```
"""

import re
from collections.abc import Iterator

from dshconf.check.context import CheckContext, reported
from dshconf.findings import Finding
from dshconf.syntax.values import dotted, is_js


def check(context: CheckContext) -> Iterator[Finding]:
    yield from reported("wrong-js-tag")(context)
    for entry, path, value in context.values:
        what = f'{dotted(path)} of "{entry.label}"'
        if isinstance(value, str) and re.match(r"!!?js\s", value):
            message = f"{what} has `!!js` inside its quotes, so it is plain text"
            yield Finding("wrong-js-tag", "warning", message, "put the tag before the quotes", entry.at(*path))
        elif is_js(value) and path[0] in ("id", "name", "inject", "isolate", "group", "insert"):
            message = f"{what} is an expression, and dsh evaluates those only in config and disabled"
            yield Finding("wrong-js-tag", "warning", message, "write the value out", entry.at(*path))
