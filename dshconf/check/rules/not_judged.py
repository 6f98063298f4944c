"""What a sealed trial could not judge."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext


def check(context: CheckContext) -> Iterator[Finding]:
    for stop in context.mount.not_judged:
        yield stop.finding("note")


NOT_JUDGED = CheckRule("not-judged", Section.SERVICES, from_catalog=True)
"""With `--live`: a row or an MCP server failed after the seal had kept something from it. It may well work for real.

This blames nobody, but no gate passes on it: the exit status is 2. `--unsealed` judges the row.
With `--with-bundle` it also says that no `pnpm` could be asked about the `files` list.

Bad (sdk-minimal --live):
```js weather.js
export async function apply() { await fetch('https://weather.example/today') }
```
```yaml
- insert:
    - {id: weather, name: ./weather.js}
```

Good:
```js weather.js
export function apply() {}
```
"""
