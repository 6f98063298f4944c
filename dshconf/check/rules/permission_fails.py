"""The sandbox's mode and the approval policy match none of the permission presets, so the `permission` row fails.

Its default preset must exist too, and the shell must be a sandboxed one.

Bad:
```yaml
- id: sandbox-policy
  config: {mode: danger-full-access, workspaceRoot: !!js process.cwd()}
```

Good:
```yaml
- id: sandbox-policy
  config: {mode: read-only, workspaceRoot: !!js process.cwd()}
```
"""

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import WILL_NOT_START, Finding
from dshconf.base.messages import joined
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.review.audit.access import permissions
from dshconf.review.audit.deployment import Deployment
from dshconf.review.audit.model import Risk


def check(context: CheckContext) -> Iterator[Finding]:
    mount = context.mount
    for risk in permissions(Deployment(mount)):
        if isinstance(risk, Risk) and risk.rule is rules.PERMISSION_FAILS and risk.row:
            fatal = mount.is_required(risk.row)
            message = joined([risk.title, WILL_NOT_START], "; ") if fatal else risk.finding.message
            finding = replace(risk.finding, message=message, cause=risk.title, is_fatal=fatal)
            yield replace(finding, severity="error" if fatal else "warning")


def _explains(cause: Finding, effect: Finding) -> bool:
    return effect.rule is rules.FAILED_AT_BOOT and effect.row == cause.row


RULE = CheckRule("permission-fails", Section.CONFIGS, explains=_explains, from_catalog=True)
