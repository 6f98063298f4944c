"""Faults that only a plugin whose source cannot be judged might make good."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Finding, Severity
from dshconf.base.messages import either, msg, quoted
from dshconf.base.remedies import ADD_LIVE
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.check.rules import failed_rows
from dshconf.mount.resolve_services import without_hidden_abilities
from dshconf.mount.state import unless


def check(context: CheckContext) -> Iterator[Finding]:
    mount = context.mount
    opaque = dict.fromkeys(
        row.label
        for row, m in mount.rows.items()
        if m.may_run and not m.seen_in and (m.package.hides_services or m.package.hides_needs)
    )
    if mount.boot or not opaque:
        return
    certain = {(finding.location, finding.severity) for finding in failed_rows.check(context)}
    for finding in failed_rows.check(replace(context, mount=without_hidden_abilities(mount))):
        is_error = finding.severity == "error"
        # Plugins give each other services all the time, so one that dsh has never heard of is no cause for a word.
        is_between_plugins = finding.subject and not mount.inputs.catalog.packages_with_service(finding.subject)
        is_worth_a_note = finding.severity == "warning" and not is_between_plugins
        if (is_error or is_worth_a_note) and (finding.location, finding.severity) not in certain:
            rows = quoted(opaque, "or", 4)
            proviso = msg("the plugin of row {rows} makes up for it, which only a boot can tell", rows=rows)
            message = unless(finding.message, proviso)
            severity: Severity = "warning" if is_error else "note"
            hint = either([finding.hint, ADD_LIVE])
            finding = replace(finding, is_fatal=False)
            yield replace(finding, rule_id=UNPROVEN_PROVIDER.id, severity=severity, message=message, hint=hint)


UNPROVEN_PROVIDER = CheckRule("unproven-provider", Section.SERVICES, consequence=5, from_catalog=True)
"""A row needs a service that no known plugin provides, but the source of some plugin does not say plainly what it
provides. It is a warning if dsh would not start or make no request, and otherwise a note. `--live` settles it.

If dsh cannot start without one of its own services, and no plugin shows a sign of replacing it, that stays an error.

Bad:
```js notes.mjs
export function apply(ctx) { for (const name of Object.keys(ctx.fiber.config)) ctx.provide(name, {}) }
```
```yaml
- insert:
    - {id: notes, name: ./notes.mjs, config: {notebook: true}}
- id: agent-loop
  inject: [diary]
```

Good:
```yaml
- insert:
    - {id: notes, name: ./notes.mjs, config: {notebook: true}}
```
"""
