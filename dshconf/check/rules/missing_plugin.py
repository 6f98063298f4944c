"""A row's package, its entry file, its local file or something that this imports does not exist, so the row fails.

Bad:
```yaml
- insert:
    - {id: hello, name: ./hello.js}
```

Good:
```js hello.js
export function apply() {}
```
"""

from dshconf.check.context import reported

check = reported("missing-plugin")
