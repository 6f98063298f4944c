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

from dshconf.check.context import CheckContext
from dshconf.findings import Finding, listing


def check(context: CheckContext) -> Iterator[Finding]:
    for entry, path, value in context.values:
        if path[-1] == "<<":
            lost = f": {listing(value)} will not be set" if isinstance(value, dict) and value else ""
            message = f'`<<` in "{entry.label}" is an ordinary key to dsh, and merges nothing{lost}'
            yield Finding("merge-key", "warning", message, "write the keys out", entry.at(*path))
