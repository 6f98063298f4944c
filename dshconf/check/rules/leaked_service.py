"""A preset's row provides a service outside a realm, so the preset will not mount.

Bad (web):
```yaml
- insert:
    - id: preset-planner
      name: '@deepseek-ai/dsh-agent-preset'
      config:
        id: planner
        plugins:
          - {id: terminals, name: '@deepseek-ai/dsh-terminal'}
```

Good:
```yaml
- insert:
    - id: preset-planner
      name: '@deepseek-ai/dsh-agent-preset'
      config:
        id: planner
        plugins:
          - {id: terminals, name: '@deepseek-ai/dsh-terminal', isolate: {terminals: true}}
```
"""

from dshconf.check.context import reported

check = reported("leaked-service")
