"""Entries follow `[]`, or a list in brackets.

dsh creates a profile's patch with `[]` in it, and that is already a whole list.

Bad:
```yaml
[]
- id: tool-web
  disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

from dshconf.check.context import reported

check = reported("list-already-ended")
