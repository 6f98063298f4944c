"""One third-party plugin is mounted twice with the same config, under two ids, so it does everything twice.

Bad:
```js hello.js
export function apply() {}
```
```yaml
- insert:
    - {id: hello, name: ./hello.js}
    - {id: hello-again, name: ./hello.js}
```

Good:
```yaml
- insert:
    - {id: hello, name: ./hello.js}
```
"""

from collections.abc import Hashable, Iterator

from dshconf.analysis.mounting.model import named
from dshconf.check.context import CheckContext
from dshconf.composition.rows import Row
from dshconf.findings import Finding, Related
from dshconf.hints import phrase


def check(context: CheckContext) -> Iterator[Finding]:
    first: dict[Hashable, Row] = {}
    for row, mounted in context.mount.rows.items():
        if (
            mounted.state != "on"
            or mounted.package.kind == "group"
            or any(a.data.get("isolate") for a in (row, *row.ancestors()))
        ):
            continue
        earlier = first.setdefault((row.preset, row.name, repr(mounted.config or None)), row)
        if earlier is not row and not context.inputs.is_shipped(row.origin):
            message = f"{row.name} is mounted twice with the same config, as {named(earlier)} and {named(row)}"
            related = (Related(earlier.origin, f'"{earlier.label}" is inserted here'),)
            yield Finding(
                "duplicate-plugin",
                "warning",
                message,
                phrase("remove one, or run ", context.inputs.command("disable", row)),
                row.origin,
                related,
            )
