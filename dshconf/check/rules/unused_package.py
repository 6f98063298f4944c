"""A dependency of the profile is not a bundle, and no row mounts it. This is a note, since it may be a library.
A package with a command, such as an MCP server, is left alone.

Bad:
```json package.json
{"dependencies": {"my-plugin": "1.0.0"}, "dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal"]}}}
```
```json node_modules/my-plugin/package.json
{"name": "my-plugin", "version": "1.0.0", "type": "module"}
```
```js node_modules/my-plugin/index.js
export function apply() {}
```

Good:
```yaml
- insert:
    - {id: mine, name: my-plugin}
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.plugins.entry_points import package_of


def check(context: CheckContext) -> Iterator[Finding]:
    rows = context.mount.rows
    used = {layer.name for layer in context.bundles} | {package_of(row.name or "") for row in rows}
    used |= {name for mounted in rows.values() for name in mounted.package.imports}
    for package in context.installed:
        name = package.name
        if not package.wanted_at or package.is_bundle or "bin" in package.manifest:
            continue
        if name not in used and not context.inputs.catalog.is_library(name):
            message = msg(
                '"{name}" is installed, but it is no bundle and no row mounts it, so it does nothing', name=name
            )
            patch = f"- insert: [{{id: {name.rpartition('/')[2]}, name: '{name}'}}]"
            hint = msg("if it is a plugin, add: {patch}", patch=patch)
            yield Finding("unused-package", "note", message, hint, package.wanted_at, package=name)


RULE = CheckRule("unused-package", Section.PACKAGES)
