"""A plugin outside the profile imports a package of dsh's, which dsh lends only to files inside it.

A linked package gets those that it lists as peer dependencies.

Bad:
```js ../../hello.js
import { Service } from '@deepseek-ai/cordis'
export function apply() {}
```
```yaml
- insert:
    - {id: hello, name: ../../hello.js}
```

Good:
```js hello.js
import { Service } from '@deepseek-ai/cordis'
export function apply() {}
```
```yaml
- insert:
    - {id: hello, name: ./hello.js}
```
"""

from dshconf.check.context import reported

check = reported("unreachable-import")
