"""The desktop app's recovery button renamed the patch and unlisted the added bundles, and they are not back.

The restrictions in that patch are no longer in force. The finding goes once you have run `restore --merge`, whatever
that had to leave out. If you want nothing back, move the backup out of the profile's folder.

Bad:
```yaml cordis.patch.yml.bak-1767225600000
- {id: tool-web, disabled: true}
```

Good:
```yaml
- {id: tool-web, disabled: true}
```
"""

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Finding, Location, Related
from dshconf.base.messages import joined, listing, msg, plural
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.plugins.installed_packages import manifest_location


def check(context: CheckContext) -> Iterator[Finding]:
    taken = context.inspection.set_aside
    if taken is None:
        return
    from dshconf.review.comparison.backups import lost_restrictions

    lost = lost_restrictions(context.stack, taken.files, taken.bundles, context.inspection, {})
    is_rewritten = any(layer.kind == "profile" and layer.patch_count for layer in context.stack.layers)
    if is_rewritten and not (taken.entries or taken.bundles or lost):
        return  # only its unreadable lines are not back, and those may have been corrected by hand
    parts = [msg("the app's recovery renamed your patch to {backup}", backup=taken.file.name)]
    if taken.entries:
        parts.append(plural("{count} entry is not back", "{count} entries are not back", taken.entries))
    if taken.is_damaged:
        parts.append(msg("a part of it cannot be read"))
    if lost:
        parts.append(msg("restrictions in it are no longer in force"))
    related = []
    if taken.bundles:
        count = len(taken.bundles)
        parts.append(plural("it unlisted {count} installed bundle", "it unlisted {count} installed bundles", count))
        unlisted = msg("no longer listed: {bundles}", bundles=listing(taken.bundles, limit=count))
        related.append(Related(manifest_location(context.stack), unlisted))
    for later in taken.backups[1:]:
        related.append(Related(Location(None, later.name), msg("a later recovery left this, which is merged too")))
    yield replace(taken.finding(joined(parts, "; ")), related=(*related, *lost))


RULE = CheckRule("unmerged-backup", Section.HOME)
