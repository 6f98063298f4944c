"""Failures in a trial boot that leave their row running, and those of one row that another has caused."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.composition.rows import Row
from dshconf.mount.mcp_servers import server_fault
from dshconf.mount.observed_rows import culprits_of
from dshconf.mount.row_errors import cause_of_error, remedy_for_error
from dshconf.mount.state import Stop
from dshconf.mount.tools import missing_program

if TYPE_CHECKING:
    from dshconf.mount.boot_report import ObservedRow
    from dshconf.mount.culprits import Culprits


def check(context: CheckContext) -> Iterator[Finding]:
    if not (culprits := culprits_of(context.mount)):
        return
    for row, observed in culprits.seen.items():
        if observed.state == "active":
            yield from (stop.finding() for stop in _faults(culprits, row, observed) if stop)


def _faults(culprits: Culprits, row: Row, observed: ObservedRow) -> Iterator[Stop | None]:
    mount, mounted = culprits.mount, culprits.mount.rows[row]
    if mounted.tool_prefix:
        yield None if missing_program(mount, mounted) else server_fault(mount, mounted, observed)
    else:
        yield from (culprits.broken_by_plugin(row, complaint) for complaint in observed.complaints)
    if not (error := observed.error):
        return
    stop = culprits.clash(row, observed.clash, error, msg('a part of "{row}" fails', row=row.label))
    if not stop and culprits.is_foreign(row):
        title, cause = culprits.title(row), cause_of_error(culprits, observed)
        message = msg("{row} runs, but a part of it failed in a real boot: {cause}", row=title, cause=cause)
        stop = culprits.blame(row, PARTLY_FAILED.id, message, culprits.own_line(row, observed.frames))
        stop = replace(stop, hint=remedy_for_error(culprits, row))
    yield stop or culprits.broken_by_plugin(row, error, observed.frames)


MCP_SERVER_FAILS = CheckRule("mcp-server-fails", Section.SERVICES, from_catalog=True)
"""With `--live`: an MCP server exits, cannot be reached, or never answers. dsh starts without its tools.

The finding quotes the server's last words, with secrets masked. A server has two thirds of `--timeout` to answer.

Bad (sdk-minimal --live):
```yaml
- insert:
    - id: search
      name: '@deepseek-ai/dsh-mcp-client'
      config: {transport: streamable-http, serverName: search, url: 'http://127.0.0.1:9/mcp'}
```

Good:
```yaml
[]
```
"""

PARTLY_FAILED = CheckRule("partly-failed", Section.SERVICES, from_catalog=True)
"""With `--live`: what a plugin starts with `ctx.inject` or `ctx.plugin` failed. Its row runs on without that part.

Bad (sdk-minimal --live):
```js hello.js
export function apply(ctx) {
  ctx.inject(['tools'], (ctx) => ctx.tools.add('hello'))
}
```
```yaml
- insert:
    - {id: hello, name: ./hello.js}
```

Good:
```js hello.js
export function apply() {}
```
"""

DUPLICATE_NAME = CheckRule("duplicate-name", Section.DUPLICATES, from_catalog=True)
"""Two rows register one web route, provider, command or prompt section. The second to do so fails.

Of third-party plugins, this takes `--live`.

Bad (sdk-minimal --live):
```js rules.js
export const inject = ['systemPrompt']
export function apply(ctx, { name }) {
  ctx.systemPrompt.section({ name, order: 500, text: 'Be brief.' })
}
```
```yaml
- insert:
    - {id: team, name: ./rules.js, config: {name: rules}}
    - {id: mine, name: ./rules.js, config: {name: rules}}
```

Good:
```yaml
- insert:
    - {id: team, name: ./rules.js, config: {name: team}}
    - {id: mine, name: ./rules.js, config: {name: mine}}
```
"""

BROKEN_BY_PLUGIN = CheckRule("broken-by-plugin", Section.PACKAGES, consequence=2)
"""With `--live`: one of dsh's own rows fails on what a plugin gives it, such as its `./typert` or `./client` export.

The finding is at the plugin's row, since other rows need the one that failed.

Bad (web --live):
```json node_modules/my-notes/package.json
{"name": "my-notes", "version": "1.0.0", "type": "module", "exports": {".": "./index.js", "./typert": "./typert.js"}}
```
```js node_modules/my-notes/index.js
export function apply() {}
```
```js node_modules/my-notes/typert.js
export const TYPERT = {}
```
```yaml
- insert:
    - {id: notes, name: my-notes}
```

Good:
```json node_modules/my-notes/package.json
{"name": "my-notes", "version": "1.0.0", "type": "module", "exports": "./index.js"}
```
"""
