"""The file is empty or holds only comments, which is not a list.

Bad:
```yaml
# nothing for now
```

Good:
```yaml
# nothing for now
[]
```
"""

from dshconf.check.context import reported

check = reported("empty-patch-file")
