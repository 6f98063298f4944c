"""A bundle is a dependency of the profile, but not in its bundle list, so none of it is loaded.

Bad:
```json package.json
{"dependencies": {"my-bundle": "1.0.0"}, "dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal"]}}}
```
```json node_modules/my-bundle/package.json
{"name": "my-bundle", "version": "1.0.0", "dsh": {"bundle": {"patch": []}}}
```

Good:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal", "my-bundle"]}}}
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.check.context import CheckContext
from dshconf.check.rule import CheckRule, Section
from dshconf.explain.why.missing_rows import unlisted
from dshconf.plugins.entry_points import package_of


def check(context: CheckContext) -> Iterator[Finding]:
    listed = {layer.name for layer in context.bundles}
    used = {package_of(row.name or "") for row in context.mount.rows}
    for package in context.installed:
        # A bundle's plugin may be mounted by hand, or by a collection, instead of through its own patch.
        if package.is_bundle and package.wanted_at and package.name not in listed | used:
            yield unlisted(package, context.inputs)


RULE = CheckRule("unlisted-bundle", Section.PACKAGES)
