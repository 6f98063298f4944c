"""A row needs a service that nothing provides, so it waits for ever. The finding is at the line that took the provider
away, if there is one.

Bad:
```yaml
- id: web
  disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

from dshconf.check.context import reported

check = reported("missing-service")
