"""A row's package, its entry file or its local file does not exist, so the row fails to import.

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

from dshconf.analysis.checking.subject import reported

check = reported("missing-plugin")
