"""No bundle brings an app, so dsh starts and nothing talks to it.

It is a note if a third-party plugin may be the app.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base"]}}}
```

Good:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app"]}}}
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.base.messages import listing, msg
from dshconf.base.remedies import Command, Option
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.plugins.installed_packages import manifest_location
from dshconf.runtime.behaviours import BASE_BUNDLE
from dshconf.runtime.roles import APPS, LOOP_SERVICE


def check(context: CheckContext) -> Iterator[Finding]:
    stack, rows = context.stack, context.mount.scopes[None]
    if LOOP_SERVICE not in context.mount.providers or any(mounted.row.name in APPS for mounted in rows):
        return
    if stack.profile.problem or context.skips_dsh_bundle:
        return
    foreign = [mounted for mounted in rows if mounted.is_foreign]
    needed = {need.service for mounted in foreign for need in mounted.needs}
    may_be_app = needed & {"agents", "cmdlineArgs"} or any(mounted.package.hides_needs for mounted in foreign)
    templates = stack.runtime.behaviour.templates
    apps = [bundles[-1] for bundles in templates.values() if bundles[1:]]
    if stack.profile.name in templates:
        apps = [templates[stack.profile.name][-1]]
    message = msg("the bundle list has no app bundle of dsh's, so it starts no server and runs no task")
    hint = msg("list {apps} after {base}", apps=listing(apps, "or"), base=BASE_BUNDLE)
    # Which app a profile of the user's own is to have is for the user to say.
    if stack.profile.name in templates and not may_be_app and BASE_BUNDLE in (layer.name for layer in context.bundles):
        command = Command("bundle add", (apps[0],), (Option("after", BASE_BUNDLE),))
        hint = msg("run `{command}`", command=command)
    yield Finding("missing-app-bundle", "note" if may_be_app else "warning", message, hint, manifest_location(stack))


RULE = CheckRule("missing-app-bundle", Section.PACKAGES)
