"""Plan a whole migration as one write."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.editing.migration.draft import Draft
from dshconf.editing.migration.old_defaults import OldDefaults
from dshconf.editing.migration.patches import migrate_patches
from dshconf.editing.migration.preset_folders import migrate_preset_folders
from dshconf.editing.migration.settings import migrate_settings
from dshconf.editing.plan import Plan
from dshconf.editing.rows.targets import open_layer
from dshconf.editing.shared_files import other_profiles_notice
from dshconf.findings import Finding
from dshconf.inspection import Inspection
from dshconf.installation.home.preset_folders import old_roster_config
from dshconf.installation.home.stack import Selection


def plan_migration(selection: Selection, old: Inspection | None = None) -> tuple[Plan, list[Finding]]:
    """Return the plan, and what it leaves to do by hand. `old` is the profile on the runtime that it comes from."""
    target = open_layer(selection)
    before = target.inspection
    draft = Draft(target, OldDefaults(before, old), before)
    migrate_patches(draft)
    migrate_preset_folders(draft, old_roster_config(before.stack))
    migrate_settings(draft)
    # The files that a patch names come first, so that a running dsh, which reloads its patches, finds them.
    writes = tuple(sorted(draft.writes.values(), key=lambda write: not write.is_data))
    plan = Plan(
        "migrate",
        before,
        draft.inspection,
        writes,
        (*before.stack.notices, *draft.notices, *_shared(draft)),
        target.scaffold if target.file in draft.writes else (),
        fixes=tuple(draft.steps),
        bases=tuple(draft.bases),
    )
    return plan, draft.left


def _shared(draft: Draft) -> Iterator[Finding]:
    for write in draft.writes.values():
        if not write.is_data and draft.open(write.file).may_be_shared:
            yield from other_profiles_notice(draft.inspection, write)
