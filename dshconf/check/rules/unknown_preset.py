"""The default preset does not exist, so no new session can start.

Bad (web):
```yaml
- id: agent-preset-registry
  config: {default: minimall}
```

Good:
```yaml
- id: agent-preset-registry
  config: {default: minimal}
```
"""

from dshconf.check.context import reported

check = reported("unknown-preset")
