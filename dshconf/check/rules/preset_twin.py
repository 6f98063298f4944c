"""A patch reaches a host row that is switched off, while sessions use a row of the same id inside a preset.

Bad (web):
```yaml
- id: tool-web
  disabled: true
```

Good:
```yaml
- id: agent-preset-registry
  config:
    default: minimal
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding, Related
from dshconf.base.messages import joined, msg, plural, quoted
from dshconf.base.remedies import KEY, VALUE, no_remedy
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.fixes.common_fixers import move_into_preset
from dshconf.syntax.values import same, value_at


def check(context: CheckContext) -> Iterator[Finding]:
    inputs = context.inputs
    for row, in_presets in context.mount.preset_twins.items():
        events = context.composition.replacements.get(id(row.data), [])
        for patch in dict.fromkeys(event.patch for event in events if not event.patch.layer.is_shipped):
            twins = in_presets
            if patch.layer.kind != "profile":  # it may stay for other profiles, once the presets have its values
                keys = patch.data.keys() - {"id", "name"}
                twins = [twin for twin in twins if not all(same(value_at(twin.data, k), patch.data[k]) for k in keys)]
            if not twins:
                continue
            presets = quoted(dict.fromkeys(twin.preset or "" for twin in twins))
            reached = msg('this patch reaches the host row "{row}", which is already off', row=row.label)
            stays = plural(
                "the row in preset {presets} stays as it is",
                "the row in presets {presets} stays as it is",
                len(twins),
                presets=presets,
            )
            message = joined([reached, stays], "; ")
            words = ("disable",) if patch.data.get("disabled") is True else ("set", KEY, VALUE)
            command = inputs.command(words[0], twins[0], *words[1:])
            hint = msg("patches cannot reach into a preset; restate it, as {command} does", command=command)
            if patch.layer.kind == "profile":  # then the finding lasts for as long as the patch is there
                hint = no_remedy(hint)
            related = tuple(Related(twin.origin, msg('the row of preset "{name}"', name=twin.preset)) for twin in twins)
            yield Finding("preset-twin", "warning", message, hint, patch.location, related, row=row.label)


RULE = CheckRule("preset-twin", Section.NO_EFFECT, row_fixes=(move_into_preset,), recomposes="always")
