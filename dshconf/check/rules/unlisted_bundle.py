"""A bundle is installed in the profile, but not in its bundle list, so none of it is loaded.

It is a note if the package was only copied in, or could not be loaded anyway. One that `bundle remove` took off is
passed over until another version of it is installed.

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
from dataclasses import replace

from dshconf.base.findings import Finding, close_matches
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.explain.unloaded_bundles import unlisted, was_removed
from dshconf.plugins.entry_points import package_of
from dshconf.syntax.values import ABSENT, value_at


def check(context: CheckContext) -> Iterator[Finding]:
    listed = {layer.name for layer in context.bundles}
    used = {package_of(row.name or "") for row in context.mount.rows}
    if taken := context.inspection.set_aside:
        listed.update(taken.bundles)  # `unmerged-backup` names them all
    for package in context.installed:
        # A bundle's plugin may be mounted by hand, or by a collection, instead of through its own patch.
        if not package.is_bundle or package.name in listed | used or was_removed(package, context.stack):
            continue
        if package.wanted_at:
            yield unlisted(package, context.inputs)
        elif not (_came_with_another(package.name, context) or _is_misspelt_in_list(package.name, context)):
            yield replace(unlisted(package, context.inputs), severity="note")


def _is_misspelt_in_list(name: str, context: CheckContext) -> bool:
    absent = [layer.name for layer in context.bundles if layer.bundle and not layer.bundle.found]
    return bool(absent and close_matches(name, absent))


def _came_with_another(name: str, context: CheckContext) -> bool:
    sections = ("dependencies", "optionalDependencies", "peerDependencies")
    return any(value_at(other.manifest, key, name) is not ABSENT for other in context.installed for key in sections)


RULE = CheckRule("unlisted-bundle", Section.PACKAGES)
