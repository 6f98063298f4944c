"""`insert` holds something other than a list of rows. dsh dies with a TypeError that names no file.

Bad:
```yaml
- insert:
    id: editor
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

check = reported("insert-not-a-list")
