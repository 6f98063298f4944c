"""A bundle still switches a row off, or points it at another provider, to make room for a row that is now disabled.

This is a note, since the bundle may have meant it as a restriction.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app", "my-todo"]}}}
```
```json node_modules/my-todo/package.json
{"name": "my-todo", "version": "1.0.0", "type": "module", "dsh": {"bundle": {"patch": "patch.yml"}}}
```
```js node_modules/my-todo/index.js
import { gone } from '@deepseek-ai/dsh-tools'
export const apply = gone
```
```yaml node_modules/my-todo/patch.yml
- insert: [{id: my-todo, name: my-todo}]
- {id: tool-todo, disabled: true}
```
```yaml
- {id: my-todo, disabled: true}
```

Good:
```yaml
- {id: my-todo, disabled: true}
- {id: tool-todo, disabled: false}
```
"""

from collections.abc import Iterator

from dshconf.base import rules
from dshconf.base.findings import Finding, Related
from dshconf.base.messages import joined, msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.home.releases import unlist_step
from dshconf.mount.row_names import named
from dshconf.mount.taken_rows import bundle_of, losses, taken_for


def check(context: CheckContext) -> Iterator[Finding]:
    mount = context.mount
    users = {layer.name for layer in context.stack.layers if layer.is_users}
    seen = set()
    for row, mounted in mount.rows.items():
        stop = mounted.stop
        if not (stop and stop.rule is rules.ROW_DISABLED and stop.location.layer in users):
            continue
        if not (bundle := bundle_of(mount, row)):
            continue
        for taken in taken_for(mount, row):
            if taken.location in seen:
                continue
            seen.add(taken.location)
            fault = msg("{row} of {bundle} is disabled, but {what}", row=named(row), bundle=bundle, what=taken.what)
            hint = unlist_step(context.stack.profile, bundle)
            if taken.give_back:
                hint = msg("undo that with {command}", command=taken.give_back)
            related = (Related(stop.location, stop.message),)
            message = joined([fault, losses([taken])], "; ")
            yield Finding(RULE.id, "note", message, hint, taken.location, related, package=bundle)


RULE = CheckRule("left-off", Section.PACKAGES)
