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
from itertools import pairwise

from dshconf.base.findings import Finding
from dshconf.base.messages import msg, plural
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.fixes.context import FixContext
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.libyaml import parse_events
from dshconf.syntax.repairs import Mend, Repair
from dshconf.syntax.values import is_js, js


def check(context: CheckContext) -> Iterator[Finding]:
    for entry, path, value in context.values:
        if isinstance(value, str) and re.match(r"!!?js\s", value):
            message = msg("{key} has `!!js` inside its quotes, so it is plain text", key=entry.named(path))
            yield entry.finding("wrong-js-tag", "warning", message, msg("put the tag before the quotes"), *path)
        elif is_js(value) and path[0] in ("id", "name", "inject", "isolate", "group", "insert"):
            message = msg(
                "{key} is an expression, and dsh evaluates those only in config and disabled", key=entry.named(path)
            )
            yield entry.finding("wrong-js-tag", "warning", message, msg("write the value out"), *path)


def fix(context: FixContext) -> Repair | None:
    line = re.sub(r"(?<=[:,\[-] )!js(?=\s)", "!!js", context.line, count=1)
    if line != context.line and context.finding.severity == "error" and not context.is_in_text:
        return _every_tag(context.text) or Mend(context.with_line(line), msg("writes `!!js`"))
    for path, value in context.on_line():
        if isinstance(value, str) and (inside := re.match(r"!!?js\s+", value)):
            return Mend(context.changed(path, js(value[inside.end() :])), msg("makes it an expression"), safe=False)
    return None


def _every_tag(text: str) -> Repair | None:
    """Mend them all at once where the file parses, since dsh's parser would reveal them one by one."""
    body = text.removeprefix("\ufeff")
    try:
        starts = [event.start_mark.index for event in parse_events(body) if getattr(event, "tag", None) == "!js"]
    except UnreadableError:
        return None
    starts = [len(text) - len(body) + start for start in starts if body.startswith("!js", start)]
    pieces = (text[start:end] for start, end in pairwise([0, *starts, len(text)]))
    what = plural("writes `!!js` in {count} place", "writes `!!js` in {count} places", len(starts))
    return Mend("!".join(pieces), what) if starts[1:] else None


RULE = CheckRule("wrong-js-tag", Section.MISREAD, fixes=(fix,))
