"""Plan a whole migration as one write."""

from __future__ import annotations

from dataclasses import replace

from dshconf.base.findings import Finding
from dshconf.base.named_tuple import NamedTuple
from dshconf.editing.consent import Agrees
from dshconf.editing.migration.draft import SUMMARY, MigrationDraft
from dshconf.editing.migration.old_defaults import OldDefaults
from dshconf.editing.migration.patches import migrate_patches
from dshconf.editing.migration.preset_folders import migrate_preset_folders
from dshconf.editing.migration.questions import OriginQuestion
from dshconf.editing.migration.settings import migrate_settings
from dshconf.editing.plan import Plan
from dshconf.editing.rows.shared_files import other_profiles_notice
from dshconf.editing.rows.targets import open_layer
from dshconf.editing.secret_copies import kept_private
from dshconf.home.preset_folders import old_roster_config
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection


class Answers(NamedTuple):
    """What the user has said about where their files come from."""

    old: Inspection | None  # the profile on the runtime that it comes from
    version: str | None  # or else a tested version
    parents: dict[str, str]  # the shipped preset that each preset folder is a copy of


class Migration(NamedTuple):
    plan: Plan
    left: list[Finding]  # to do by hand
    questions: list[OriginQuestion]  # the plan leaves out the parts that they are about


def plan_migration(selection: Selection, answers: Answers, agrees: Agrees | None = None) -> Migration:
    """Plan the migration. A part that widens what the old files allowed is left out, unless `agrees`."""
    target = open_layer(selection)
    before = target.inspection
    draft = MigrationDraft(
        target, OldDefaults(before, answers.old, answers.version), Plan(SUMMARY, before, before), agrees
    )
    migrate_patches(draft)
    migrate_preset_folders(draft, old_roster_config(before.stack), answers.parents)
    migrate_settings(draft)
    shared: list[Finding] = []
    for write in draft.plan.writes:
        if not write.is_data and draft.open(write.file).may_be_shared:
            shared += other_profiles_notice(draft.inspection, write)
    # The files that a patch names come first, so that a running dsh, which reloads its patches, finds them.
    writes = tuple(sorted(draft.plan.writes, key=lambda write: not write.is_data))
    plan = replace(
        draft.plan,
        writes=writes,
        notices=(*before.stack.notices, *draft.notices, *shared),
        scaffold=target.scaffold if writes else (),
        fixes=tuple(draft.steps),
        bases=tuple(draft.bases),
        undecided=(*(question.finding for question in draft.questions), *draft.declined),
    )
    return Migration(kept_private(plan, draft.holders), draft.left, draft.questions)
