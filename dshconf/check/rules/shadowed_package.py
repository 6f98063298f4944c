"""The profile has its own copy of a package that dsh ships.

A copy of a plugin package is loaded in place of the shipped one, and often breaks every row that depends on it.
Plugins should list dsh's packages as peer dependencies. A copy of a bundle is never used, and is a note.

Bad:
```json node_modules/@deepseek-ai/dsh-tools/package.json
{"name": "@deepseek-ai/dsh-tools", "version": "0.1.0"}
```

Good:
```json node_modules/@deepseek-ai/dsh-tools/package.json removed
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding, Location, Related, Severity
from dshconf.base.hints import dsh_plugin
from dshconf.base.messages import joined, msg
from dshconf.check.context import CheckContext
from dshconf.check.rule import CheckRule, Section
from dshconf.composition.layers import SCOPE
from dshconf.syntax.values import ABSENT, value_at


def check(context: CheckContext) -> Iterator[Finding]:
    catalog = context.inputs.catalog
    rows = context.mount.rows.values()
    mounted = {m.package.directory for m in rows if m.package.kind == "copy" and m.state != "off"}
    for package in context.installed:
        name = package.name
        is_plugin = catalog.plugin(name) is not None and context.inputs.package(name).kind == "copy"
        if not (is_plugin or name == f"{SCOPE}cordis" or any(b.name == name and b.is_shipped for b in context.bundles)):
            continue
        own = Location(None, str(package.directory / "package.json"), 1)
        wanters = [
            context.manifest_key(other.directory, "dependencies", name)
            for other in context.installed
            if value_at(other.manifest, "dependencies", name) is not ABSENT and not other.name.startswith(SCOPE)
        ]
        place, *others = [*filter(None, [package.wanted_at]), *wanters] or [own]
        is_used = str(package.directory) in mounted or name == f"{SCOPE}cordis"
        effect = msg("dsh loads it in place of its own") if is_used else msg("no row of this profile uses it")
        version = str(package.manifest["version"]) if "version" in package.manifest else msg("no version")
        fault = msg("the profile has a second copy of {name} ({version}), which dsh ships", name=name, version=version)
        hint = msg("update or remove the plugin that brings it, which should list it under peerDependencies")
        if package.wanted_at:
            hint = msg("remove it with `{command}`", command=dsh_plugin(context.stack.profile.name, "remove", name))
        related = (*(Related(other, msg("this depends on it too")) for other in others), Related(own, msg("the copy")))
        severity: Severity = "warning" if is_used else "note"
        yield Finding("shadowed-package", severity, joined([fault, effect], "; "), hint, place, related)


def _explains(cause: Finding, effect: Finding) -> bool:
    """Rows that fail because of the copy are reported at the copy."""
    return effect.rule is cause.rule and any(place == effect.location for place, _ in cause.related)


RULE = CheckRule("shadowed-package", Section.PACKAGES, explains=_explains)
