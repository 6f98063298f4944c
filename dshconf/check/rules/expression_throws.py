"""A `!!js` expression throws for this platform and environment, which fails its row.

Bad:
```yaml
- id: tool-web
  disabled: !!js process.env.MODE.startsWith('offline')
```

Good:
```yaml
- id: tool-web
  disabled: !!js process.env.MODE?.startsWith('offline')
```
"""

from dshconf.check.context import reported

check = reported("expression-throws")
