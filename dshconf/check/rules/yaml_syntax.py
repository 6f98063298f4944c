"""The file is not valid YAML for dsh's parser.

dsh stops on a profile, home or overlay patch like this. From 0.2.1 it skips a bundle that has one.

Bad:
```yaml
- id: tool-web
   disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

from dshconf.check.context import reported

check = reported("yaml-syntax")
