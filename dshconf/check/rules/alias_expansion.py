"""Aliases make a value contain itself, or expand past dshconf's limit. dsh overflows its stack or hangs.

Bad:
```yaml
- &patch {id: tool-web, config: [*patch]}
```

Good:
```yaml
- {id: tool-web, disabled: true}
```
"""

from dshconf.check.context import reported

check = reported("alias-expansion")
