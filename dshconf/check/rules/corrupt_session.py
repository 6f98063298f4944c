"""The log of a session is corrupt, and `web` of dsh 0.1.x exits without saying which. Only a boot shows it.

Bad (web --live, dsh 0.1.5):
```text ../../sessions/--work--/one/session.jsonl.zstd
cut short
```

Good:
```text ../../sessions/--work--/one/session.jsonl.zstd removed
```
"""

from collections.abc import Iterator

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.mount.damaged_state import corrupt_sessions, stop_for


def check(context: CheckContext) -> Iterator[Finding]:
    boot = context.mount.boot
    if boot and not boot.started and "corrupt" in boot.stderr:
        for damage in corrupt_sessions(context.mount):
            yield stop_for(damage).finding("error", fatal=True)


def _explains(cause: Finding, effect: Finding) -> bool:
    return effect.rule is rules.FAILED_AT_BOOT and not effect.package


RULE = CheckRule("corrupt-session", Section.HOME, explains=_explains)
