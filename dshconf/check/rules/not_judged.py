"""What a sealed trial, or a bundle's folder, leaves open."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.base.messages import listing, msg
from dshconf.base.remedies import Command
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext


def check(context: CheckContext) -> Iterator[Finding]:
    for stop in context.mount.not_judged:
        yield stop.finding("note")
    for draft in context.stack.drafts:
        if draft.missing:
            message = msg(
                'what "{bundle}" needs from {packages} was not judged, since its folder has no suitable copy',
                bundle=draft.name,
                packages=listing(draft.missing),
            )
            command = Command("preview", (str(draft.folder),))
            hint = msg("install its dependencies there, or let `{command}` fetch them", command=command)
            place = context.manifest_key(draft.folder, "dependencies")
            yield Finding("not-judged", "note", message, hint, place, package=draft.name)


NOT_JUDGED = CheckRule("not-judged", Section.SERVICES, from_catalog=True)
"""With `--live`: a row or an MCP server failed after the seal had kept something from it. It may well work for real.

This blames nobody, but no gate passes on it: the exit status is 2. `--unsealed` judges the row.
With `--with-bundle` it also says that the folder lacks a dependency, or that no `pnpm` could be asked what it packs.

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
