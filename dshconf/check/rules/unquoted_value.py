"""A value starts with, or holds, a character that means something to YAML, such as the `@` of a package.

Bad:
```yaml
- insert:
    - id: editor
      name: @deepseek-ai/dsh-tool-str-replace-editor
```

Good:
```yaml
- insert:
    - id: editor
      name: '@deepseek-ai/dsh-tool-str-replace-editor'
```
"""

from dshconf.check.context import reported

check = reported("unquoted-value")
