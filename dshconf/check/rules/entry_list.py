"""The file lists rows, as a `cordis.yml` does. Read as patches, they aim at ids that do not exist.

Bad:
```yaml
- id: editor
  name: '@deepseek-ai/dsh-tool-str-replace-editor'
- id: ask
  name: '@deepseek-ai/dsh-tool-ask-user'
```

Good:
```yaml
- insert:
    - id: editor
      name: '@deepseek-ai/dsh-tool-str-replace-editor'
    - id: ask
      name: '@deepseek-ai/dsh-tool-ask-user'
```
"""

from dshconf.check.context import reported

check = reported("entry-list")
