"""The file is not a list, or one of its entries is not a mapping.

Bad:
```yaml
id: tool-web
disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

from dshconf.check.context import reported

check = reported("not-a-patch-list")
