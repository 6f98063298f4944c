"""A later layer replaces the same key, so what this patch sets never applies.

The order is: bundles, the profile patch, the home patch, overlays. Overriding a bundle from your own patch is what
patches are for, and is not reported.

Bad:
```yaml
- id: agent-instructions
  config: {maxBytes: 1024}
```
```yaml ../../cordis.patch.yml
- id: agent-instructions
  config: {maxBytes: 2048}
```

Good:
```yaml ../../cordis.patch.yml
[]
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding, Related
from dshconf.base.messages import joined, listing, msg
from dshconf.base.remedies import Command, Option
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.syntax.values import dotted, leaves, same, value_at

_LAYERS = {
    "profile": msg("the profile layer"),
    "home": msg("the home layer"),
    "app": msg("the app layer"),
    "overlay": msg("the overlay layer"),
}


def check(context: CheckContext) -> Iterator[Finding]:
    for events in context.composition.replacements.values():
        final = {event.key: event for event in events}
        for event in events:
            last, row = final[event.key], context.row_of.get(id(event.row))
            mine, theirs = event.patch.layer, last.patch.layer
            if event is last or row is None or last.origin.file is None:
                continue
            if mine.is_shipped or (mine.bundle and theirs.is_users):
                continue
            wanted = (leaf for leaf in leaves(event.new) if not same(leaf[1], value_at(event.old, *leaf[0])))
            lost = [dotted((event.key, *path)) for path, value in wanted if not same(value, value_at(last.new, *path))]
            if not lost:
                continue
            later = msg("bundle {name}", name=theirs.name) if theirs.kind == "bundle" else _LAYERS[theirs.kind]
            later = msg("a later patch in this file") if mine is theirs else later
            dead = msg('{keys} of "{row}" has no effect', keys=listing(lost, limit=4), row=row.label)
            message = joined([dead, msg("{layer} replaces its whole {key}", layer=later, key=event.key)], ": ")
            hint = msg("make the change in the later patch, or remove one of them")
            if mine.bundle and theirs.bundle and mine is not theirs:
                move = Command("bundle move", (mine.name,), (Option("after", theirs.name),))
                hint = msg("to let {bundle} win, run `{command}`", bundle=mine.name, command=move)
            related = (Related(last.origin, msg("this comes later, and wins")),)
            yield Finding("overridden-patch", "warning", message, hint, event.origin, related, row=row.label)


RULE = CheckRule("overridden-patch", Section.NO_EFFECT)
