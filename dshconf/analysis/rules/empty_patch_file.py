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

from dshconf.analysis.checking.subject import reported

check = reported("empty-patch-file")
