"""Rows whose plugin cannot be loaded. `installation/packages/` finds the fault, and `failed_rows.py` reports it."""

from dshconf.check.rule import Rule, Section

MISSING_PLUGIN = Rule("missing-plugin", Section.PACKAGES, consequence=2)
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

UNREACHABLE_IMPORT = Rule("unreachable-import", Section.PACKAGES)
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
