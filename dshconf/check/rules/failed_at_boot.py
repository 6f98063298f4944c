"""With `--live`: a row failed in a real boot, for a reason that no other rule can see.

Bad (sdk-minimal --live):
```js hello.js
export function apply() { throw new Error('no licence file') }
```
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

check = reported("failed-at-boot")
