"""Two rows define a preset of one id, and the later one fails.

Bad (web):
```yaml
- insert:
    - {id: mine, name: '@deepseek-ai/dsh-agent-preset', config: {id: standard, plugins: []}}
```

Good:
```yaml
- insert:
    - {id: mine, name: '@deepseek-ai/dsh-agent-preset', config: {id: mine, plugins: []}}
```
"""

from dshconf.check.context import reported

check = reported("duplicate-preset")
