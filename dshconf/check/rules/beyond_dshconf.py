"""The file is past one of dshconf's limits, so nothing in it is checked. dsh may accept it.

Bad:
```yaml
- id: tool-web
  __proto__: {disabled: true}
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

from dshconf.check.context import reported

check = reported("beyond-dshconf")
