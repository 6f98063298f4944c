"""A patch aims at an id that no row has at that point, so dsh skips it. Only its dump warns.

The finding suggests the id, the missing `insert`, or the dsh version that still had the row. It is a note if the
home patch or a bundle aims at a row of another shipped profile.

Bad:
```yaml
- id: tool-wbe
  disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

from dshconf.check.context import reported

check = reported("unknown-target")
