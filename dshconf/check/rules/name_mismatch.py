"""A patch's `name` differs from the row's. `name` is only an assertion, so dsh skips the patch.

Bad:
```yaml
- id: tool-web
  name: '@deepseek-ai/dsh-web'
  disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

from dshconf.check.context import reported

check = reported("name-mismatch")
