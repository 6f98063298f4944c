"""A patch file cannot be opened: it is a folder, a loop of links or closed to you, or an overlay does not exist.

Bad:
```yaml cordis.patch.yml/notes.yml
[]
```

Good:
```yaml
[]
```
"""

from collections.abc import Iterator
from dataclasses import replace

from dshconf.check.context import CheckContext
from dshconf.findings import Finding


def check(context: CheckContext) -> Iterator[Finding]:
    found = (finding for finding in context.reported if finding.rule in ("unreadable-file", "missing-file"))
    return (replace(finding, rule="unreadable-file") for finding in found)
