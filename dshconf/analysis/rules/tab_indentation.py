"""A line is indented with a tab.

Bad:
```yaml
- id: tool-web
\tdisabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

from dshconf.analysis.checking.subject import reported

check = reported("tab-indentation")
