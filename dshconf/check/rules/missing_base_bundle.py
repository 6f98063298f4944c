"""The profile lists neither `@deepseek-ai/dsh-base` nor another bundle with the core services.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-app"]}}}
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
from dshconf.runtime.roles import LOOP_SERVICE


def check(context: CheckContext) -> Iterator[Finding]:
    stack = context.stack
    if LOOP_SERVICE in context.mount.providers or stack.profile.problem:
        return
    # A misspelt name has its own finding.
    if context.skips_dsh_bundle or any(layer.name == BASE_BUNDLE for layer in context.bundles):
        return
    shipped = stack.runtime.stock_bundles(stack.profile.name) or (BASE_BUNDLE, msg("an app bundle"))
    message = msg(
        "the bundle list lacks {base}, so no row provides the core services, and no agent can run", base=BASE_BUNDLE
    )
    place = tuple(Option("before", layer.name) for layer in context.bundles[:1])
    command = Command("bundle add", (BASE_BUNDLE,), place)
    hint = msg("start the list with {bundles}; `{command}` adds the first", bundles=listing(shipped), command=command)
    yield Finding("missing-base-bundle", "error", message, hint, manifest_location(stack))


RULE = CheckRule(
    "missing-base-bundle",
    Section.PACKAGES,
    explains=lambda _, effect: effect.rule.follows_missing_base,
    from_catalog=True,
)
