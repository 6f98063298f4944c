"""An input method left full-width punctuation where YAML needs the ASCII kind.

Often the file then does not parse. Sometimes it does, and a key and its value are read as one piece of text.

Bad:
```yaml
- id: tool-web
  config:
    fetch：false
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

import re
from collections.abc import Iterator

from dshconf.check.context import CheckContext, reported
from dshconf.findings import Finding
from dshconf.syntax.values import dotted


def check(context: CheckContext) -> Iterator[Finding]:
    yield from reported("full-width-punctuation")(context)
    for entry, path, value in context.values:
        if not isinstance(value, str):
            continue
        if len(path) == 1 and re.match(r"[A-Za-z][\w.-]*：", value):
            what, hint = "a full-width `：`, so it is read as text and not as a key", "write `: `"
        elif re.fullmatch(r"[“‘][!-~]+[”’]", value):
            what, hint = "curly quotes, which become part of the value", "use straight quotes"
        else:
            continue
        message = f'{dotted(path)} of "{entry.label}" has {what}'
        yield Finding("full-width-punctuation", "warning", message, hint, entry.at(*path))
