"""Two rows provide one service in one realm, and the one that starts second fails.

Between two different plugins that is a race, which an inserted row can win against a shipped one.

Bad:
```yaml
- insert:
    - {id: my-jobs, name: '@deepseek-ai/dsh-jobs-local'}
```

Good:
```yaml
- {id: jobs, disabled: true}
- insert:
    - {id: my-jobs, name: '@deepseek-ai/dsh-jobs-local'}
```
"""

from dshconf.check.context import reported

check = reported("duplicate-service")
