"""A line is indented with a tab, shown here as ⇥.

Bad:
```yaml
- id: tool-web
⇥disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

from dshconf.check.context import reported

check = reported("tab-indentation")
