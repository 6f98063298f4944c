"""Rows whose plugin cannot be loaded. `plugins/` finds the fault, and `failed_rows.py` reports it."""

from dshconf.check.check_rule import CheckRule, Section

MISSING_PLUGIN = CheckRule("missing-plugin", Section.PACKAGES, consequence=2)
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

UNREACHABLE_IMPORT = CheckRule("unreachable-import", Section.PACKAGES, from_behaviour="lends_to_links")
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

MISSING_EXPORT = CheckRule("missing-export", Section.PACKAGES, consequence=2)
"""A plugin, or a module that it imports, imports a name that is not exported, so the row fails.

This is the commonest fault after an upgrade of dsh. `upgrade` finds it beforehand.

Bad:
```js hello.js
import { SettingsProvider } from '@deepseek-ai/dsh-settings'
export function apply() {}
```
```yaml
- insert:
    - {id: hello, name: ./hello.js}
```

Good:
```js hello.js
import { SettingsForms } from '@deepseek-ai/dsh-settings'
export function apply() {}
```
"""

INVALID_SOURCE = CheckRule("invalid-source", Section.PACKAGES, consequence=2)
"""Node cannot load a file of a plugin as it is written, so the row fails.

It has a syntax error, is CommonJS where an ES module is declared or the reverse, or is of a kind that needs a build.

Bad:
```js hello.js
export function apply( {}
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

UNREADABLE_MANIFEST = CheckRule("unreadable-manifest", Section.PACKAGES, consequence=2)
"""The package.json of a row's plugin is not valid JSON. dsh 0.2.1 switches the row off, and 0.1.x fails to import it.

Bad:
```json node_modules/hello/package.json
{"name": "hello", "version": "1.0.0", "type": "module",}
```
```js node_modules/hello/index.js
export function apply() {}
```
```yaml
- insert:
    - {id: hello, name: hello}
```

Good:
```json node_modules/hello/package.json
{"name": "hello", "version": "1.0.0", "type": "module"}
```
"""

NOT_A_PLUGIN = CheckRule("not-a-plugin", Section.PACKAGES, consequence=2)
"""A row's module exports neither `apply` nor a default, so the row fails.

Bad:
```js hello.js
export function activate() {}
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

MISREAD_INJECT = CheckRule("misread-inject", Section.SERVICES, consequence=2, from_catalog=True)
"""A plugin's `inject` has a form that dsh misreads, so the row never starts.

With `{required, optional}` it waits for services of those two names. With a text in place of a list, it fails.

Bad:
```js hello.js
export const inject = { required: ['tools'], optional: ['web'] }
export function apply() {}
```
```yaml
- insert:
    - {id: hello, name: ./hello.js}
```

Good:
```js hello.js
export const inject = ['tools']
export function apply() {}
```
"""

MISSING_INJECT = CheckRule("missing-inject", Section.SERVICES, consequence=2, from_catalog=True)
"""A plugin registers a tool without injecting the service `tools`, so the row fails.

An `inject` that is exported beside a default export does not count: dsh reads it from the default export.

Bad:
```js hello.js
export const inject = ['tools']
export default function (ctx) { ctx.tools.register({ name: 'greet' }) }
```
```yaml
- insert:
    - {id: hello, name: ./hello.js}
```

Good:
```js hello.js
export const inject = ['tools']
export function apply(ctx) { ctx.tools.register({ name: 'greet' }) }
```
"""
