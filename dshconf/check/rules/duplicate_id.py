"""Two rows have one id. From 0.2.1 the later one silently replaces the earlier; before, the boot stops.

Bad:
```yaml
- insert:
    - id: tool-todo
      name: '@deepseek-ai/dsh-tool-ask-user'
```

Good:
```yaml
- insert:
    - id: ask
      name: '@deepseek-ai/dsh-tool-ask-user'
```
"""

from dshconf.check.context import reported

check = reported("duplicate-id")
