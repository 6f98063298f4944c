"""Rows are inserted into a row that is not a group, or held by a row whose plugin is not `cordis:group`.

Bad:
```yaml
- id: tools
  insert:
    - id: editor
      name: '@deepseek-ai/dsh-tool-str-replace-editor'
```

Good:
```yaml
- insert:
    - id: editor
      name: '@deepseek-ai/dsh-tool-str-replace-editor'
```
"""

from dshconf.check.context import reported

check = reported("not-a-group")
