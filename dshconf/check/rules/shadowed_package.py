"""The profile has its own copy of a package that dsh ships.

A copy of a plugin package is loaded in place of the shipped one, and often breaks every row that depends on it.
The finding names the plugin that brings it, which should list dsh's packages as peer dependencies.
A copy of a bundle is never used, and is a note. One that makes up for what a wheel cannot import is not reported.

Bad:
```json node_modules/@deepseek-ai/dsh-tools/package.json
{"name": "@deepseek-ai/dsh-tools", "version": "0.1.0"}
```

Good:
```json node_modules/@deepseek-ai/dsh-tools/package.json removed
```
"""

from collections.abc import Iterator

from dshconf.base import rules
from dshconf.base.findings import Finding, Severity
from dshconf.base.messages import joined, msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.composition.layers import SCOPE
from dshconf.plugins.core_copies import core_copy


def check(context: CheckContext) -> Iterator[Finding]:
    catalog = context.inputs.catalog
    rows = context.mount.rows.values()
    mounted = {m.package.directory for m in rows if m.package.kind == "copy" and m.state != "off"}
    blamed = {m.stop.location for m in rows if m.stop and m.stop.rule is rules.SHADOWED_PACKAGE}
    if context.mount.ready and context.mount.ready.page:
        blamed |= {fault.location for fault in context.inspection.browser_faults(context.mount) if fault.location}
    lacking = _lacking_in_build(context)
    for package in context.installed:
        name = package.name
        is_plugin = catalog.plugin(name) is not None and context.inputs.package(name).kind == "copy"
        if not (is_plugin or name == f"{SCOPE}cordis" or any(b.name == name and b.is_shipped for b in context.bundles)):
            continue
        copy = core_copy(context.stack, name)
        if copy.location in blamed:  # the finding about the row that fails says more
            continue
        if name in lacking and copy.version == context.stack.runtime.version:
            continue
        is_used = str(package.directory) in mounted or name == f"{SCOPE}cordis"
        effect = msg("dsh loads it in place of its own") if is_used else msg("no row of this profile uses it")
        severity: Severity = "warning" if is_used else "note"
        message = joined([copy.fault, effect], "; ")
        yield Finding(RULE.id, severity, message, copy.hint, copy.location, copy.related, package=copy.culprit)
    yield from _brought_by_drafts(context)


def _brought_by_drafts(context: CheckContext) -> Iterator[Finding]:
    used = {f"{SCOPE}cordis", *(m.row.name for m in context.mount.rows.values() if m.state != "off")}
    for draft in context.stack.drafts:
        for name in dict.fromkeys((*draft.hoisted, *draft.missing)):
            if name in used and name.startswith(SCOPE) and context.stack.runtime.own_package(name):
                message = msg(
                    '"{bundle}" would bring a second copy of {name}, which dsh loads in place of its own',
                    bundle=draft.name,
                    name=name,
                )
                hint = msg("a release that lists {name} under peerDependencies brings no copy", name=name)
                place = context.manifest_key(draft.folder, "dependencies", name)
                yield Finding(RULE.id, "warning", message, hint, place, package=draft.name)


def _lacking_in_build(context: CheckContext) -> set[str]:
    """Name the plugins of this profile that this build of dsh cannot import, and the packages that they miss."""
    names = set()
    for mounted in context.mount.rows.values():
        plugin = mounted.package.plugin
        if mounted.package.kind in ("shipped", "copy") and plugin.import_fails:
            names |= {plugin.name, plugin.missing_package or plugin.name}
    return names


def _explains(cause: Finding, effect: Finding) -> bool:
    """All that one line brings, and the rows that fail because of it, make one finding."""
    return effect.rule is cause.rule and effect.location == cause.location


RULE = CheckRule("shadowed-package", Section.PACKAGES, explains=_explains)
