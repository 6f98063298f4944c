"""Rules about two rows where there is room for one. Those that cost a row are reported by `failed_rows.py`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from dshconf.base.findings import Finding, Related
from dshconf.base.messages import listing, msg
from dshconf.base.remedies import ADD_LIVE
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.composition.rows import Row
from dshconf.editing.fixes.context import FixContext
from dshconf.editing.text.keys import with_value
from dshconf.explain.skips import label_of
from dshconf.mount.possible_clashes import possible_clashes
from dshconf.mount.row_names import named
from dshconf.syntax.repairs import Repair
from dshconf.syntax.values import ABSENT, Mapping, same

if TYPE_CHECKING:
    from dshconf.editing.rows.shared_files import Reader


def check(context: CheckContext) -> Iterator[Finding]:
    first: dict[Hashable, Row] = {}
    for row, mounted in context.mount.rows.items():
        holders = (row, *row.ancestors())
        if mounted.state != "on" or mounted.package.kind == "group" or any(h.data.get("isolate") for h in holders):
            continue
        earlier = first.setdefault((row.preset, row.name, repr(mounted.config or None)), row)
        if earlier is not row and not context.inputs.is_shipped(row.origin):
            rows = listing([named(earlier), named(row)])
            message = msg("{plugin} is mounted twice with the same config, as {rows}", plugin=row.name, rows=rows)
            related = (Related(earlier.origin, msg('"{row}" is inserted here', row=earlier.label)),)
            hint = msg("remove one, or run {command}", command=context.inputs.command("disable", row))
            yield Finding("duplicate-plugin", "warning", message, hint, row.origin, related, row=row.label)
    for clash in possible_clashes(context.mount):
        message, row = msg("{clash}; if so, the one that starts second fails", clash=clash.message), clash.later
        related = (Related(clash.earlier.origin, msg('"{row}" is inserted here', row=clash.earlier.label)),)
        yield Finding(POSSIBLE_CLASH.id, "note", message, ADD_LIVE, row.origin, related, row=row.label)


DUPLICATE_PLUGIN = CheckRule("duplicate-plugin", Section.DUPLICATES)
"""One third-party plugin is mounted twice with the same config, under two ids, so it does everything twice.

Bad:
```js hello.js
export function apply() {}
```
```yaml
- insert:
    - {id: hello, name: ./hello.js}
    - {id: hello-again, name: ./hello.js}
```

Good:
```yaml
- insert:
    - {id: hello, name: ./hello.js}
```
"""

DUPLICATE_SERVICE = CheckRule("duplicate-service", Section.DUPLICATES, from_catalog=True)
"""Two rows provide one service in one realm, and the one that starts second fails.

Between two different plugins that is a race, which an inserted row can win against a shipped one.

Bad:
```yaml
- insert:
    - {id: my-jobs, name: '@deepseek-ai/dsh-jobs-local'}
```

Good:
```yaml
- {id: jobs, disabled: true}
- insert:
    - {id: my-jobs, name: '@deepseek-ai/dsh-jobs-local'}
```
"""

DUPLICATE_TOOL = CheckRule("duplicate-tool", Section.DUPLICATES, from_catalog=True)
"""Two rows register a tool of one name, or two MCP servers have one name. The second to start loses.

Bad:
```yaml
- insert:
    - {id: helper, name: '@deepseek-ai/dsh-tool-subagent', config: {provider: spawn}}
```

Good:
```yaml
- insert:
    - {id: helper, name: '@deepseek-ai/dsh-tool-subagent', config: {provider: spawn, toolName: helper}}
```
"""

POSSIBLE_CLASH = CheckRule("possible-clash", Section.DUPLICATES)
"""Two plugins have a tool of one name, and only a boot can tell whether both register it.

Bad:
```js notes.js
export const inject = ['tools']
export function apply(ctx) {
  if (!process.env.NO_RECALL) ctx.tools.register({ name: 'recall' })
}
```
```js vault.js
export const inject = ['tools']
export function apply(ctx) {
  ctx.tools.register({ name: 'recall' })
}
```
```yaml
- insert:
    - {id: notes, name: ./notes.js}
    - {id: vault, name: ./vault.js}
```

Good:
```yaml
- insert:
    - {id: vault, name: ./vault.js}
```
"""

DUPLICATE_PRESET = CheckRule("duplicate-preset", Section.PRESETS)
"""Two rows define a preset of one id, and the later one fails.

Bad (web):
```yaml
- insert:
    - {id: mine, name: '@deepseek-ai/dsh-agent-preset', config: {id: standard, plugins: []}}
```

Good:
```yaml
- insert:
    - {id: mine, name: '@deepseek-ai/dsh-agent-preset', config: {id: mine, plugins: []}}
```
"""


def _repeated_insert(context: FixContext) -> Repair | None:
    """The later row wins an id. Without it the earlier one stays, which is the same only if the two are alike."""
    for path, written in context.on_line():
        if not (isinstance(written, dict) and path[1:2] == ("insert",) and len(path) == 3):
            continue
        rows = context.file_text.rows_by_label[label_of(written)]
        twins = [row for row in rows if row.id == written.get("id") and not row.preset]
        later = next((row for row in reversed(twins[1:]) if row.origin == context.finding.location), None)
        earlier = twins[twins.index(later) - 1] if later else None
        if not (later and earlier and (earlier.name, earlier.parent) == (later.name, later.parent)):
            continue
        patch = context.document.value[path[0]]
        alone = len(patch["insert"]) == 1
        if same(earlier.data, _as_inserted(later)):
            text, what, safe = context.changed(path[:1] if alone else path, ABSENT), msg("removes the repeat"), True
        elif alone:
            own = {key: value for key, value in written.items() if key != "name"}
            text = context.changed(path[:1], own if len(own) > 1 else ABSENT)
            what, safe = msg("keeps the earlier row, and patches it instead"), False
        else:
            continue
        if earlier.origin.file == later.origin.file:
            return Repair(text, what, safe)
        # Another profile may have the row only from this file.
        others = context.file_text.possible_readers
        if all(_has_from_elsewhere(reader, later.id) for reader in others.known):
            return Repair(text, what, safe and not (context.file_text.is_portable or others.unread))
    return None


def _has_from_elsewhere(reader: Reader, row_id: str | None) -> bool:
    namesakes = (row for row in reader.inspection.rows if row.id == row_id and not row.preset)
    return any(row.origin.file != str(reader.file) for row in namesakes)


def _as_inserted(row: Row) -> Mapping:
    data = row.data
    for event in reversed(row.composition.replacements.get(id(data), ())):
        data = with_value(data, (event.key,), event.old)
    return data


DUPLICATE_ID = CheckRule("duplicate-id", Section.DUPLICATES, row_fixes=(_repeated_insert,))
"""Two rows have one id. From 0.2.1 the later one silently replaces the earlier; before, the boot stops.

It is a note if a bundle only repeats one of dsh's own rows.

Bad:
```yaml
- insert:
    - id: tool-todo
      name: '@deepseek-ai/dsh-tool-ask-user'
```

Good:
```yaml
- insert:
    - id: ask
      name: '@deepseek-ai/dsh-tool-ask-user'
```
"""
