"""A row's config fails its plugin's schema, so the row fails. Inside a preset, the whole preset fails.

Bad:
```yaml
- id: tool-todo
  config:
    allowParallelInProgress: sometimes
```

Good:
```yaml
- id: tool-todo
  config:
    allowParallelInProgress: false
```
"""

from dshconf.check.context import reported

check = reported("invalid-config")
