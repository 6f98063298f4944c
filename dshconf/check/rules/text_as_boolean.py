"""`disabled` holds text, and any text counts as true: `disabled: no` switches the row off.

Bad:
```yaml
- id: tool-web
  disabled: no
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

import re
from collections.abc import Iterator

from dshconf.check.context import CheckContext
from dshconf.findings import Finding
from dshconf.syntax.writer import to_flow

_MEANT_AS_TRUE = ("yes", "y", "on", "true", "1")


def check(context: CheckContext) -> Iterator[Finding]:
    for entry in context.entries:
        value = entry.data.get("disabled")
        if not isinstance(value, str) or not value or value.startswith("!!js"):
            continue
        as_meant = value.lower() in _MEANT_AS_TRUE
        is_code = re.search(r"process\.|ctx\.|[=!]==?", value) is not None
        message = f'`disabled: {to_flow(value)}` is text, and any text counts as true, so dsh disables "{entry.label}"'
        hint = "put `!!js` before the expression" if is_code else f"write `disabled: {'true' if as_meant else 'false'}`"
        yield Finding("text-as-boolean", "note" if as_meant else "warning", message, hint, entry.at("disabled"))
