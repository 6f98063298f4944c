"""A row that works only inside a preset is mounted on the host, where it fails.

Bad:
```yaml
- insert:
    - {id: persona, name: '@deepseek-ai/dsh-persona', config: {prefix: You review code.}}
```

Good:
```yaml
- id: system-prompt
  config: {personaPrefix: You review code.}
```
"""

from dshconf.check.context import reported

check = reported("misplaced-row")
