"""A patch of yours sets what is already there. This is a note.

It does no harm today, but a restated `config` will hide the new defaults of a later dsh. The home patch serves
every profile, so it is reported only where it repeats itself.

Bad:
```yaml
- id: agent-instructions
  config: {maxBytes: 65536}
```

Good:
```yaml
- id: agent-instructions
  config: {maxBytes: 1024}
```
"""

from collections import defaultdict
from collections.abc import Iterator

from dshconf.base.findings import Finding, Related
from dshconf.base.messages import listing, msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.composition.trace import Patch, Replaced
from dshconf.syntax.values import same, truthy


def check(context: CheckContext) -> Iterator[Finding]:
    parked = context.mount.preset_twins
    changes: dict[Patch, list[Replaced]] = defaultdict(list)
    for event in context.composition.events:
        if isinstance(event, Replaced) and event.patch.layer.is_users:
            changes[event.patch].append(event)
    for patch, events in changes.items():
        row = context.row_of.get(id(events[0].row))
        if row and row not in parked and all(map(_changes_nothing, events)) and not any(map(_may_serve_others, events)):
            related = tuple(Related(e.old_origin, msg("{key} is set here", key=e.key)) for e in events if e.old_origin)
            keys = listing(f"`{event.key}`" for event in events)
            message = msg(
                'this patch changes nothing: row "{row}" has the same {keys} without it', row=row.label, keys=keys
            )
            yield Finding("redundant-patch", "note", message, msg("remove it"), patch.location, related, row=row.label)


def _changes_nothing(event: Replaced) -> bool:
    return same(event.old, event.new) or (event.key == "disabled" and not truthy(event.old) and not truthy(event.new))


def _may_serve_others(event: Replaced) -> bool:
    layer = event.patch.layer
    return layer.kind == "home" and not (event.old_origin and event.old_origin.layer == layer.name)


RULE = CheckRule("redundant-patch", Section.NO_EFFECT)
