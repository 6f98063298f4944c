"""`<<` merges nothing in dsh's YAML. It is an ordinary key.

Bad:
```yaml
- id: tool-web
  config:
    <<: {fetch: true, searchTimeoutMs: 60000}
    search: false
```

Good:
```yaml
- id: tool-web
  config: {fetch: true, searchTimeoutMs: 60000, search: false}
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.base.messages import joined, listing, msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.fixes.context import FixContext
from dshconf.syntax.repairs import Mend, Repair
from dshconf.syntax.values import value_at


def check(context: CheckContext) -> Iterator[Finding]:
    for entry, path, value in context.values:
        if path[-1] == "<<":
            message = msg('`<<` in "{row}" is an ordinary key to dsh, and merges nothing', row=entry.label)
            if isinstance(value, dict) and value:
                message = joined([message, msg("{keys} will not be set", keys=listing(value))], ": ")
            yield entry.finding("merge-key", "warning", message, msg("write the keys out"), *path)


def fix(context: FixContext) -> Repair | None:
    for path, value in context.on_line():
        sources = value if isinstance(value, list) else [value]
        if path[-1] == "<<" and all(isinstance(source, dict) for source in sources):
            own = {key: item for key, item in value_at(context.document.value, *path[:-1]).items() if key != "<<"}
            merged = {key: item for source in (*reversed(sources), own) for key, item in source.items()}
            return Mend(context.changed(path[:-1], merged), msg("writes the merged keys out"), safe=False)
    return None


RULE = CheckRule("merge-key", Section.MISREAD, fixes=(fix,))
