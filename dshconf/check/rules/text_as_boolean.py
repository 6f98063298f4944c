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

from dshconf.base.findings import Finding, Severity
from dshconf.base.messages import msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.fixes.context import FixContext
from dshconf.syntax.repairs import Mend, Repair
from dshconf.syntax.values import js
from dshconf.syntax.writer import to_flow

_MEANT_AS_TRUE = ("yes", "y", "on", "true", "1")
_MEANT_AS_FALSE = ("no", "n", "off", "false", "0")


def check(context: CheckContext) -> Iterator[Finding]:
    for entry in context.entries:
        value = entry.data.get("disabled")
        if not isinstance(value, str) or not value or value.startswith("!!js"):
            continue
        as_meant, rejects = value.lower() in _MEANT_AS_TRUE, context.stack.runtime.behaviour.validates_rows
        text, row = to_flow(value), entry.label
        message = msg('`disabled: {text}` is text, so dsh rejects "{row}"', text=text, row=row)
        if not rejects:
            message = msg(
                '`disabled: {text}` is text, and any text counts as true, so dsh disables "{row}"', text=text, row=row
            )
        hint = msg("write `disabled: {boolean}`", boolean=to_flow(as_meant))
        if re.search(r"process\.|ctx\.|[=!]==?", value):
            hint = msg("put `!!js` before the expression")
        severity: Severity = "note" if as_meant and not rejects else "warning"
        yield entry.finding("text-as-boolean", severity, message, hint, "disabled")


def fix(context: FixContext) -> Repair | None:
    for path, value in context.on_line():
        if path[-1] == "disabled" and isinstance(value, str) and context.is_about(path[:-1]):
            if (meant := value.lower() in _MEANT_AS_TRUE) or value.lower() in _MEANT_AS_FALSE:
                text, what = context.changed(path, meant), msg("writes `disabled: {boolean}`", boolean=to_flow(meant))
                if value.lower() == "off":  # it may as well mean that the row is off
                    return Repair(text, what)
                return Mend(text, what)
            if re.search(r"process\.|ctx\.", value):
                return Mend(context.changed(path, js(value)), msg("makes it an expression"), safe=False)
    return None


RULE = CheckRule("text-as-boolean", Section.MISREAD, fixes=(fix,))
