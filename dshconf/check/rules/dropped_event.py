"""A plugin listens to an event that an older dsh sent, and this one does not. It starts, and that part never runs.

There is no finding if another plugin sends the event, or if the plugin knows its new name too. It is only a note if
the event is no part of a session's work, and the plugin does other things.

Bad:
```js hello.js
export function apply(ctx) {
  ctx.on('agent/session-start', () => ctx.logger.info('hello'))
}
```
```yaml
- insert:
    - {id: hello, name: ./hello.js}
```

Good:
```js hello.js
export function apply(ctx) {
  ctx.on('agent/created', () => ctx.logger.info('hello'))
}
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.mount.dropped_events import vain_waits


def check(context: CheckContext) -> Iterator[Finding]:
    for mounted in context.mount.rows.values():
        if mounted.package.events.heard:
            yield from (wait.finding for wait in vain_waits(context.mount, mounted))


RULE = CheckRule("dropped-event", Section.PACKAGES)
