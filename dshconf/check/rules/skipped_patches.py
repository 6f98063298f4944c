"""Patches that reach no row. `explain/skips.py` explains each one; here those with one cause become one finding."""

from collections import defaultdict
from collections.abc import Iterator

from dshconf.base.findings import Finding, Related
from dshconf.base.messages import msg, quoted
from dshconf.base.remedies import Command, Option
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.composition.layers import Layer
from dshconf.composition.patches import PATCH_KEYS
from dshconf.composition.trace import Patch, Skipped
from dshconf.editing.fixes.common_fixers import corrected, move_into_preset
from dshconf.editing.fixes.context import FixContext
from dshconf.explain.skips import SkipExplainer, label_of, skipped_events, swallowed
from dshconf.runtime.shipped_data import shipped_rows
from dshconf.syntax.repairs import Mend, Repair
from dshconf.syntax.values import ABSENT, as_text


def check(context: CheckContext) -> Iterator[Finding]:
    composition = context.composition
    explainer, skipped = SkipExplainer(composition, context.mount.rows, context.inputs), skipped_events(composition)
    listed = _entry_lists(context, [event for event in skipped if not explainer.under_other_id(event)])
    yield from listed.values()
    # The text of each file that dsh cannot load, and what we have read of it all the same.
    unloaded = [
        (source.document.text, "" if layer.bundle else str(source.document.value))
        for layer in context.stack.layers
        if layer.status in ("skipped", "broken") and skipped
        for source in layer.sources
    ]
    misplaced: dict[tuple[Layer, Layer], list[Patch]] = defaultdict(list)
    for event in skipped:
        patch, later, target = event.patch, explainer.inserted_later(event), as_text(event.patch.data.get("id"))
        if event.reason == "no-id":  # then an unknown key is the cause
            has_other_cause = "name" not in patch.data and any(key not in PATCH_KEYS for key in patch.data)
        else:  # then the row may well be in a layer that cannot be loaded
            is_unknown = event.target is None and not later and target not in explainer.by_id
            has_other_cause = is_unknown and any(target in text and target not in read for text, read in unloaded)
        if later and patch.layer.bundle and later.layer.bundle and later.layer is not patch.layer:
            misplaced[patch.layer, later.layer].append(patch)
        elif not (patch.location.file in listed or patch.layer.is_shipped or has_other_cause):
            yield explainer.explain(event)
    yield from (_bundle_order(early, late, patches) for (early, late), patches in misplaced.items())
    for patch, row in swallowed(composition, context.mount.rows):
        if not patch.layer.is_shipped:
            label, hint = as_text(patch.data["id"]), msg("make the change inside the group's new config")
            message = msg('this patch reaches "{row}" in a replaced config, to no effect', row=label)
            related = (Related(composition.origins.of_start(row), msg("the row that it reaches")),)
            yield Finding("unreachable-row", "warning", message, hint, patch.location, related, row=label)


def _bundle_order(early: Layer, late: Layer, patches: list[Patch]) -> Finding:
    assert early.bundle
    assert late.bundle
    ids = quoted(dict.fromkeys(as_text(patch.data["id"]) for patch in patches))
    message = msg(
        'bundle "{early}" is listed before "{late}", so dsh skips its patches for {rows}',
        early=early.name,
        late=late.name,
        rows=ids,
    )
    related = [Related(late.bundle.listed_at, msg("the bundle with those rows"))]
    related += [Related(patch.location, msg("skipped")) for patch in patches[:5]]
    command = Command("bundle move", (early.name,), (Option("after", late.name),))
    hint = msg("change the order with `{command}`", command=command)
    return Finding("bundle-order", "warning", message, hint, early.bundle.listed_at, tuple(related))


def _entry_lists(context: CheckContext, skipped: list[Skipped]) -> dict[str | None, Finding]:
    """Files that list rows, as a cordis.yml or a dump does, where patches belong."""
    rows: dict[str | None, list[Patch]] = defaultdict(list)
    for event in skipped:
        if event.reason in ("unknown-id", "no-id") and "name" in event.patch.data and not event.patch.layer.is_shipped:
            rows[event.patch.location.file].append(event.patch)
    others = {entry.place.file for entry in context.entries if entry.is_patch and "name" not in entry.data}
    found = {}
    for file, patches in rows.items():
        if len(patches) > 1 and file not in others:
            ids = quoted(as_text(patch.data.get("id") or patch.data["name"]) for patch in patches)
            message = msg("this file is a list of rows, not of patches, so dsh adds none of {rows}", rows=ids)
            related = tuple(Related(patch.location, msg("skipped")) for patch in patches[1:])
            first, hint = patches[0], msg("put the new rows under `- insert:`")
            label = label_of(first.data)
            found[file] = Finding("entry-list", "warning", message, hint, first.location, related, row=label)
    return found


def _retarget(context: FixContext) -> Repair | None:
    meant, found = context.finding.suggestion, context.patch()
    if meant and found and not context.file_text.serves_others(found[1].get("id")):
        text = context.changed((*found[0], "id"), meant)
        return corrected(as_text(found[1].get("id")), meant, text, msg('aims the patch at "{row}"', row=meant))
    return None


def _missing_insert(context: FixContext) -> Repair | None:
    path, patch = context.patch() or ((), {})
    if "name" not in patch or "insert" in patch or context.file_text.serves_others(patch.get("id")):
        return None
    if context.finding.subject:
        return None  # it is for a plugin that is mounted already
    if any(row.id and not row.preset for row in context.file_text.rows_by_label[context.finding.row]):
        return None  # a later patch inserts it
    wrapped = {"insert": [patch]}
    text = context.file_text.spliced(path, wrapped, lambda splicer, place: splicer.put(place, wrapped))
    # With more than a name, it may be a patch that has lost its row: one of dsh's, or of a bundle that is not loaded.
    is_dshs = any(context.finding.row in rows for rows in shipped_rows().values())
    may_be_lost = patch.keys() - {"id", "name"} and (is_dshs or context.inspection.unloaded_bundles)
    kind = Repair if may_be_lost else Mend
    return kind(text, msg("inserts it as a new row"), safe=False)


def _wrong_name(context: FixContext) -> Repair | None:
    for path, _ in context.on_line():
        if path[1:] == ("name",) and context.is_about(path[:1]) and len(context.document.value[path[0]]) > 2:
            return Repair(context.changed(path, ABSENT), msg("removes `name`, so that the patch applies"), safe=False)
    return None


UNKNOWN_TARGET = CheckRule("unknown-target", Section.NO_EFFECT, row_fixes=(_retarget, _missing_insert), consequence=3)
"""A patch aims at an id that no row has at that point, so dsh skips it. Only its dump warns.

The finding suggests the id, the missing `insert`, or the dsh version that still had the row. If the id is that of
a package's own patch, it names the id under which the profile mounts the package. It is a note if the
home patch or a bundle aims at a row of another shipped profile.

It is a note, too, if the patch only disables a row of a bundle that is not loaded.

Bad:
```yaml
- id: tool-wbe
  disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

ENTRY_LIST = CheckRule("entry-list", Section.MISREAD, row_fixes=(_missing_insert,))
"""The file lists rows, as a `cordis.yml` does. Read as patches, they aim at ids that do not exist.

Bad:
```yaml
- id: editor
  name: '@deepseek-ai/dsh-tool-str-replace-editor'
- id: ask
  name: '@deepseek-ai/dsh-tool-ask-user'
```

Good:
```yaml
- insert:
    - id: editor
      name: '@deepseek-ai/dsh-tool-str-replace-editor'
    - id: ask
      name: '@deepseek-ai/dsh-tool-ask-user'
```
"""

NAME_MISMATCH = CheckRule("name-mismatch", Section.NO_EFFECT, row_fixes=(_wrong_name,))
"""A patch's `name` differs from the row's. `name` is only an assertion, so dsh skips the patch.

Bad:
```yaml
- id: tool-web
  name: '@deepseek-ai/dsh-web'
  disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

NOT_A_GROUP = CheckRule("not-a-group", Section.NO_EFFECT)
"""Rows are inserted into a row that is not a group, or held by a row whose plugin is not `cordis:group`.

Bad:
```yaml
- id: tools
  insert:
    - id: editor
      name: '@deepseek-ai/dsh-tool-str-replace-editor'
```

Good:
```yaml
- insert:
    - id: editor
      name: '@deepseek-ai/dsh-tool-str-replace-editor'
```
"""

UNREACHABLE_ROW = CheckRule("unreachable-row", Section.NO_EFFECT, row_fixes=(move_into_preset,), recomposes="always")
"""A patch aims at a row that patches cannot reach: one inside a preset, or in a group whose `config` was replaced.

After a replacement the old rows still take patches, silently, and the new ones take none.

Bad:
```yaml
- insert:
    - {id: extras, name: 'cordis:group', group: true, config: []}
- id: extras
  config:
    - {id: ask, name: '@deepseek-ai/dsh-tool-ask-user'}
- id: ask
  disabled: true
```

Good:
```yaml
- insert:
    - {id: extras, name: 'cordis:group', group: true, config: []}
- id: extras
  insert:
    - {id: ask, name: '@deepseek-ai/dsh-tool-ask-user'}
- id: ask
  disabled: true
```
"""

BUNDLE_ORDER = CheckRule("bundle-order", Section.PACKAGES)
"""A bundle is listed before the bundle whose rows it patches, so those patches are skipped.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-app", "@deepseek-ai/dsh-base"]}}}
```

Good:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app"]}}}
```
"""
