"""A row that is switched off is needed: a tool that rests on it silently vanishes, or no request can be made.

Bad:
```yaml
- id: subagent-fork-in-process
  disabled: true
```

Good:
```yaml
- id: subagent-fork-in-process
  disabled: true
- id: tool-subagent-fork
  disabled: true
```
"""

from dshconf.check.context import reported

check = reported("lost-provider")
