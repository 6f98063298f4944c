"""A config or a preset was copied by one of dshconf's edits, and the default has changed since. The copy hides that.

dshconf records what it copies from, in its state folder. A copy that was made by hand, or on another machine, is not
reported here; `migrate --dry-run` compares any copy with the defaults of older versions.

Bad:
```sh
dshconf set sdk tool-subagent config.toolName delegate --runtime dsh-0.1.2
```

Good:
```sh
dshconf migrate sdk
```
"""

from collections.abc import Iterator

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.base.messages import listing, msg
from dshconf.base.remedies import MIGRATE
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.store.bases import recorded_bases
from dshconf.editing.store.history import History


def check(context: CheckContext) -> Iterator[Finding]:
    if not (bases := recorded_bases(History.of(context.stack.selection))):
        return
    from dshconf.editing.copies import recorded_copies
    from dshconf.editing.rebase import rebase

    for copy, base in recorded_copies(context.inspection, bases):
        updates = rebase(base.outline, copy.mine, copy.theirs).updates
        if names := [update.name for update in updates if update.kind != "conflict"]:
            original = msg('the config of row "{row}"', row=copy.row.label)
            if base.preset:
                original = msg('preset "{preset}"', preset=base.preset)
            message = msg(
                "this copy of {original} has fallen behind: it hides the new default of {names}",
                original=original,
                names=listing(names),
            )
            hint = msg("merge it, and keep your changes, with `{command}`", command=MIGRATE)
            yield Finding(RULE.id, "warning", message, hint, copy.place, row=copy.row.label)


def _explains(cause: Finding, effect: Finding) -> bool:
    return effect.rule in (rules.DROPPED_CONFIG_KEYS, rules.MISSPELT_CONFIG_KEY) and effect.row == cause.row


RULE = CheckRule("stale-copy", Section.CONFIGS, explains=_explains)
