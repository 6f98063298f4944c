"""On dsh 0.1.x, the package.json of a running plugin lacks a `version` or a `name`, so every request to DeepSeek fails.

For a local file the nearest package.json counts, if that has a name. This is often the profile's own, which dsh
creates without a version. It is a warning where the default model may be another provider's.

Bad (headless, dsh 0.1.5):
```json node_modules/hello/package.json
{"name": "hello", "type": "module"}
```
```js node_modules/hello/index.js
export function apply() {}
```
```yaml
- insert:
    - {id: hello, name: hello}
- {id: session-title-llm, disabled: true}
```

Good:
```json node_modules/hello/package.json
{"name": "hello", "version": "1.0.0", "type": "module"}
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.mount.blockers import request_blockers
from dshconf.mount.unversioned_packages import unversioned


def check(context: CheckContext) -> Iterator[Finding]:
    """`failed_rows.py` reports those with which no request at all can be made."""
    mount = context.mount
    stops = {stop.location: stop for _, stop in unversioned(mount, mount.rows.values())}
    for _, blocker in request_blockers(mount, None) if stops else ():
        stops.pop(blocker.location, None)
    return (stop.finding() for stop in stops.values())


RULE = CheckRule("missing-version", Section.PACKAGES, from_behaviour="inventory_needs_versions")
