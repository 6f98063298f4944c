"""Faults of the web page, and of a plugin's typert manifest. `mount/browser_faults.py` finds them."""

from collections.abc import Iterable

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext


def check(context: CheckContext) -> Iterable[Finding]:
    return context.inspection.browser_faults(context.mount)


def _fails_row(cause: Finding, other: Finding) -> bool:
    """Tell whether a boot's finding is about the shipped row, the `subject`, that the same plugin brings down."""
    return (other.rule, other.row) in ((rules.FAILED_AT_BOOT, cause.subject), (rules.BROKEN_BY_PLUGIN, cause.row))


UNSERVED_BROWSER_HALF = CheckRule("unserved-browser-half", Section.BROWSER, explains=_fails_row)
"""A package declares a browser half that dsh cannot serve.

Its `./client` export or that file is missing, a field of `dsh.client` has the wrong type, it lists itself as
`external`, or two rows mount the package under different names. If the plugin is imported before the required row
`modules`, as a small one is, that row fails and dsh exits. Otherwise dsh starts without that half, and says nothing.

Bad (web):
```json notes/package.json
{"name": "notes", "version": "1.0.0", "exports": {"./client": "./client.js"}, "dsh": {"client": {"platform": "web"}}}
```
```js notes/index.mjs
export function apply() {}
```
```yaml
- insert:
    - {id: notes, name: ./notes/index.mjs}
```

Good:
```js notes/client.js
window.__ModuleLoader__.load({ id: 'notes', factory: () => ({ apply() {} }) })
```
"""

UNREGISTERED_BROWSER_HALF = CheckRule("unregistered-browser-half", Section.BROWSER)
"""A browser half registers no plugin under its package's name, so the page shows only "Failed to load plugins".

It gives `__ModuleLoader__.load` another id or never calls it, is an ES module, or its factory returns no plugin.

Bad (web):
```json notes/package.json
{"name": "notes", "version": "1.0.0", "exports": {"./client": "./client.js"}, "dsh": {"client": {"platform": "web"}}}
```
```js notes/index.mjs
export function apply() {}
```
```yaml
- insert:
    - {id: notes, name: ./notes/index.mjs}
```
```js notes/client.js
window.__ModuleLoader__.load({ id: 'old-notes', factory: () => ({ apply() {} }) })
```

Good:
```js notes/client.js
window.__ModuleLoader__.load({ id: 'notes', factory: () => ({ apply() {} }) })
```
"""

MISSING_BROWSER_MODULE = CheckRule("missing-browser-module", Section.BROWSER)
"""A browser half requires a module that the page lacks, so the page shows only "Failed to load plugins".

The page has a few libraries, which differ by version, and the browser halves of the rows that are on.

Bad (web):
```json notes/package.json
{"name": "notes", "version": "1.0.0", "exports": {"./client": "./client.js"}, "dsh": {"client": {"platform": "web"}}}
```
```js notes/index.mjs
export function apply() {}
```
```yaml
- insert:
    - {id: notes, name: ./notes/index.mjs}
```
```js notes/client.js
window.__ModuleLoader__.load({ id: 'notes', factory: require => ({ ui: require('vue'), apply() {} }) })
```

Good:
```js notes/client.js
window.__ModuleLoader__.load({ id: 'notes', factory: require => ({ ui: require('react'), apply() {} }) })
```
"""

MISSING_BROWSER_SERVICE = CheckRule("missing-browser-service", Section.BROWSER, from_catalog=True)
"""A browser half injects a service that no other half provides, so the page shows only "Failed to load plugins".

The page's services are not the host's, and they come and go between versions.

Bad (web):
```json notes/package.json
{"name": "notes", "version": "1.0.0", "exports": {"./client": "./client.js"}, "dsh": {"client": {"platform": "web"}}}
```
```js notes/index.mjs
export function apply() {}
```
```yaml
- insert:
    - {id: notes, name: ./notes/index.mjs}
```
```js notes/client.js
window.__ModuleLoader__.load({ id: 'notes', factory: () => ({ inject: ['settingsScope'], apply() {} }) })
```

Good:
```js notes/client.js
window.__ModuleLoader__.load({ id: 'notes', factory: () => ({ inject: ['slots'], apply() {} }) })
```
"""

MISSING_BROWSER_EXPORT = CheckRule("missing-browser-export", Section.BROWSER)
"""A browser half draws or calls a name, such as an icon, that one of the page's own modules does not export.

The part of the page that uses it crashes. A name for which the script has a fallback does not count.

Bad (web):
```json notes/package.json
{"name": "notes", "version": "1.0.0", "exports": {"./client": "./client.js"}, "dsh": {"client": {"platform": "web"}}}
```
```js notes/index.mjs
export function apply() {}
```
```yaml
- insert:
    - {id: notes, name: ./notes/index.mjs}
```
```js notes/client.js
window.__ModuleLoader__.load({ id: 'notes', factory(require) {
  const { OldButton } = require('@deepseek-ai/dsh-client-ui-primitives')
  return { View: () => require('react').createElement(OldButton), apply() {} }
} })
```

Good:
```js notes/client.js
window.__ModuleLoader__.load({ id: 'notes', factory(require) {
  const { Button } = require('@deepseek-ai/dsh-client-ui-primitives')
  return { View: () => require('react').createElement(Button), apply() {} }
} })
```
"""

PAGE_NEEDS_ROW = CheckRule("page-needs-row", Section.BROWSER, consequence=6)
"""One of dsh's own rows is off, and other parts of the page need it, so the page shows only "Failed to load plugins".

Which rows those are is read from the installation. A row that nothing needs, or that a plugin replaces, may be off.

Bad (web):
```yaml
- {id: ui-layout, disabled: true}
```

Good:
```yaml
- {id: ui-goal, disabled: true}
```
"""

FAILED_IN_PAGE = CheckRule("failed-in-page", Section.BROWSER)
"""In a real browser, the page does not load, or a plugin's part of it crashes. Only `--live` finds this.

A half throws, freezes the page or never finishes starting, or the server answers with an error.
It takes Chrome, Edge or Chromium.

Bad (web --live):
```json notes/package.json
{"name": "notes", "version": "1.0.0", "exports": {"./client": "./client.js"}, "dsh": {"client": {"platform": "web"}}}
```
```js notes/index.mjs
export function apply() {}
```
```yaml
- insert:
    - {id: notes, name: ./notes/index.mjs}
```
```js notes/client.js
window.__ModuleLoader__.load({ id: 'notes', factory: () => ({ apply(ctx) { ctx.oldMethod() } }) })
```

Good:
```js notes/client.js
window.__ModuleLoader__.load({ id: 'notes', factory: () => ({ apply(ctx) {} }) })
```
"""

REFUSED_TYPERT_MANIFEST = CheckRule("refused-typert-manifest", Section.BROWSER, explains=_fails_row)
"""A package's `./typert` export is missing, names another package, or gives its schemas in another version's form.

0.2.1 needs a `create()` on each schema, and 0.1.x a `schema`. The plugin's remote methods are not registered. If it is
imported before the row `typert-loader`, that row fails too, which on 0.1.x stops the boot.

Bad:
```json node_modules/notes/package.json
{"name": "notes", "version": "1.0.0", "type": "module", "exports": {".": "./index.js", "./typert": "./typert.js"}}
```
```js node_modules/notes/index.js
export function apply() {}
```
```js node_modules/notes/typert.js
export const TYPERT = {
  package: 'notes', face: 'host', invocations: [], model: { services: [], events: [], objects: [] },
  schemas: [{ name: 'Note', schema: {} }],
}
```
```yaml
- insert:
    - {id: notes, name: notes}
```

Good:
```js node_modules/notes/typert.js
export const TYPERT = {
  package: 'notes', face: 'host', invocations: [], model: { services: [], events: [], objects: [] },
  schemas: [{ name: 'Note', create: () => ({}) }],
}
```
"""
