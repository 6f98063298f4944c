"""Migrate the patches of the user's layers: aim them at today's rows, and merge what they restate."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dshconf.base.findings import Finding, Location, Related, notice
from dshconf.base.messages import joined, msg
from dshconf.base.remedies import Option
from dshconf.composition.patches import anchor_names
from dshconf.composition.rows import Row, children_path
from dshconf.editing.copies import Copy, as_config, bundled_preset, restated_configs
from dshconf.editing.migration.ancestry import is_ruled_out, shared_marks
from dshconf.editing.migration.draft import MigrationDraft
from dshconf.editing.migration.merges import Merge
from dshconf.editing.migration.preset_gains import without_gains
from dshconf.editing.migration.questions import which_version
from dshconf.editing.plan import Base, foresee
from dshconf.editing.rebase import Outline, outline, rebase
from dshconf.editing.rows.targets import EditedFile, is_installed
from dshconf.editing.store.bases import recorded_bases
from dshconf.editing.store.history import History
from dshconf.editing.text.keys import with_value
from dshconf.editing.text.splices import Splicer
from dshconf.explain.skips import label_of
from dshconf.runtime import roles
from dshconf.runtime.shipped_data import shipped_rows
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import ABSENT, Mapping, Value, as_text, same, truthy, value_at


def migrate_patches(draft: MigrationDraft) -> None:
    stack = draft.inspection.stack
    bases = recorded_bases(History.of(stack.selection))
    for layer in stack.layers:
        if layer.is_users and layer.status == "loaded" and not is_installed(Path(layer.name), stack.selection):
            _PatchFile(draft, draft.open(Path(layer.name)), bases).migrate()


@dataclass(eq=False)
class _PatchFile:
    draft: MigrationDraft
    target: EditedFile
    recorded: dict[tuple[str, str], Base]

    @cached_property
    def _file(self) -> str:
        return os.path.realpath(self.target.file)

    @cached_property
    def _rows(self) -> dict[str | None, Row]:
        return {row.id: row for row in self.target.inspection.composed_rows if not row.preset}

    @cached_property
    def _copies(self) -> dict[str, Copy]:
        return {each.key[1]: each for each in restated_configs(self.target.inspection) if each.key[0] == self._file}

    def migrate(self) -> None:
        layer = self.target.layer
        document, splicer = layer.sources[0].document, self.target.splicer
        patches, index = list(document.value), 0
        for number, patch in enumerate(document.value):
            place = Location(layer.name, layer.name, document.line_of(number))
            if truthy(patch.get("insert")):
                merge = Merge(self.draft, msg("inserted rows"), place)
                new = self._insert(merge, patch)
            else:
                merge = Merge(self.draft, msg('patch of "{row}"', row=label_of(patch)), place)
                new = self._patch(merge, patch)
            if merge.question:
                self.draft.questions.append(merge.question)
                index += 1
                continue
            if merge.updates and (plain := self._instead_of_widening(merge, splicer, patches, index, new)):
                merge, new = plain
            if not same(new, patch):
                if revised := self._revised(splicer, patches, index, new):
                    splicer, patches = revised, with_value(patches, (index,), new)
                    index -= new is ABSENT
                else:
                    message = msg("this patch needs changes that cannot be written into its YAML, as with an anchor")
                    hint = msg("make them by hand: {steps}", steps=joined((step.what for step in merge.steps), "; "))
                    merge.left = [Finding("cannot-edit", "warning", message, hint, place)]
                    merge.steps, merge.bases, merge.notices = [], [], []
            merge.commit()
            index += 1
        if splicer.text != self.target.text:
            write = self.target.write_of(splicer.text)
            self.draft.write(foresee(self.draft.inspection, [write]), write)

    def _instead_of_widening(
        self, merge: Merge, splicer: Splicer, patches: list[Value], index: int, new: Value
    ) -> tuple[Merge, Value] | None:
        """Return the patch without the new defaults, if they widen what it allowed and the user does not agree."""
        row = self._rows.get(patches[index]["id"])
        if row and row.defines_preset:
            return None  # what its rows would gain is switched off already
        plain_merge = merge.anew(takes_defaults=False)
        plain = self._patch(plain_merge, patches[index])
        allowed, merged = (self._revised(splicer, patches, index, each) for each in (plain, new))
        if merged is None or same(plain, new):
            return None
        widened = self.draft.widened(self.target, (allowed or splicer).text, merged.text)
        message = msg('dsh\'s new defaults widen what the patch of "{row}" allows', row=label_of(patches[index]))
        if self.draft.allows(message, merge.place, widened):
            return None
        return plain_merge, plain

    def _revised(self, splicer: Splicer, patches: list[Value], index: int, new: Value) -> Splicer | None:
        """Change one patch in the text, and prove that the file then reads as wanted."""
        runtime = self.target.inspection.stack.runtime
        try:
            revised = splicer.revise((index,), patches[index], new)
            found = copy.deepcopy(read_yaml(revised.text, runtime.patch_parser).value)
        except UnreadableError:
            return None
        if isinstance(found, list) and all(isinstance(patch, dict) for patch in found):
            anchor_names(found, str(self.target.file), absolute=runtime.behaviour.anchors_names == "absolute")
        return revised if same(found, with_value(patches, (index,), new)) else None

    def _insert(self, merge: Merge, patch: Mapping) -> Value:
        rows = [self._preset_copy(merge, row) for row in patch["insert"]]
        return patch | {"insert": rows} if (rows := merge.rows(rows)) else ABSENT

    def _preset_copy(self, outer: Merge, row: Value) -> Value:
        """Merge a preset that was recorded as a copy of a shipped one."""
        base = self.recorded.get((self._file, label_of(row))) if isinstance(row, dict) else None
        theirs = bundled_preset(self.target.inspection, base.preset) if base and base.preset else ABSENT
        if not base or theirs is ABSENT or outline(theirs) == base.outline:
            return row
        merge = Merge(self.draft, msg('row "{row}"', row=base.row), outer.place)
        merge.bases.append(base._replace(outline=outline(theirs)))
        own = value_at(row, "config", "plugins")
        plugins = merge.rows(merge.rebased(base.outline, own, theirs))
        plugins = without_gains(merge, as_text(value_at(row, "config", "id")), own, plugins)
        merge.report_conflicts(plugins)
        outer.steps += merge.steps
        outer.left += merge.left
        outer.notices += merge.notices
        outer.lost_restrictions += merge.lost_restrictions
        outer.bases += merge.bases
        return with_value(row, ("config", "plugins"), plugins)

    def _patch(self, merge: Merge, patch: Mapping) -> Value:
        old_id = patch.get("id")
        if not isinstance(old_id, str):
            return patch
        plugins = self.draft.defaults.plugins.get(old_id, set())
        if not (row := self._rows.get(old_id) or self._successor(plugins)):
            return self._without_row(merge, patch, plugins) if plugins else patch
        is_idle = row.id != old_id or patch.get("name") not in (None, row.name)
        if is_idle and plugins and (newer := self._newer_choice(row, patch)):
            message = msg(
                'the patch of "{row}" is left without effect, because a newer patch gives that row other values',
                row=old_id,
            )
            hint = msg("move what you still want into the newer patch, and delete this one")
            related = (Related(newer, msg("the newer patch")),)
            merge.left.append(Finding("merge-conflict", "warning", message, hint, merge.place, related))
            return patch
        if row.id != old_id:
            merge.did("retargeted", msg('aims at "{row}", which has taken that row\'s place', row=row.id))
            patch = patch | {"id": row.id}
        was = next((name for name in sorted(plugins) if roles.RENAMED_PLUGINS.get(name) == row.name), row.name)
        if patch.get("name") not in (None, row.name):
            if not (isinstance(patch["name"], str) and patch["name"] in plugins):
                return patch
            merge.did("retargeted", msg("names {plugin}, which is now that row's plugin", plugin=row.name))
            patch = patch | {"name": row.name}
        if "config" not in patch:
            return patch
        config = self._rebased(merge, old_id, row, patch["config"])
        config = merge.config(config, row.name or "", was, "", children_path({**row.data, "config": config}))
        if merge.updates and row.defines_preset:
            own, merged = value_at(patch["config"], "plugins"), value_at(config, "plugins")
            config = with_value(config, ("plugins",), without_gains(merge, row.defines_preset, own, merged))
        merge.report_conflicts(config)
        known = self._copies.get(row.label)
        if merge.updates and known and same(config, known.theirs) and self._is_only_copy(row):
            merge.did("rebased", msg("its config is now dsh's own, so the copy goes"))
            return ABSENT if patch.keys() <= {"id", "name", "config"} else with_value(patch, ("config",), ABSENT)
        return patch | {"config": config}

    def _newer_choice(self, row: Row, patch: Mapping) -> Location | None:
        """Return the line of a patch that works, and gives the row another value for a key of this one."""
        for event in self.target.inspection.composition.replacements.get(id(row.data), ()):
            if event.patch.layer.is_users and event.key in patch and not same(event.new, patch[event.key]):
                return event.origin
        return None

    def _is_only_copy(self, row: Row) -> bool:
        """Another profile that reads the file may need the copy, and another patch would take its place."""
        events = self.target.inspection.composition.replacements[id(row.data)]
        own = [event for event in events if event.key == "config" and event.patch.layer.name == str(self.target.file)]
        return len(own) == 1 and not self.target.may_be_shared

    def _rebased(self, merge: Merge, old_id: str, row: Row, mine: Value) -> Value:
        if not merge.takes_defaults:
            return mine
        recorded, known = self.recorded.get((self._file, row.label)), self._copies.get(row.label)
        if recorded and known:
            base, theirs = recorded.outline, known.theirs
        elif (theirs := self.draft.defaults.configs.get(row.label, ABSENT)) is not ABSENT:
            base = self._old_default(merge, old_id, as_config(mine), theirs)
        if theirs is ABSENT or base is ABSENT or base == outline(theirs):
            return mine
        merge.bases.append(Base(self._file, row.label, outline(known.theirs if known else theirs)))
        merged = merge.rebased(base, as_config(mine), theirs)
        return mine if same(merged, as_config(mine)) else merged

    def _old_default(self, merge: Merge, old_id: str, mine: Value, theirs: Value) -> Outline:
        """Return the outline that a config was made from, or ABSENT if it is not to be merged."""
        bases = self.draft.defaults.of_config(old_id, mine, theirs)
        known = [base for base in bases.values() if base is not ABSENT]
        if not known:
            return ABSENT
        results = [mine if base is ABSENT else rebase(base, mine, theirs).value for base in bases.values()]
        if all(same(result, results[0]) for result in results):
            return known[0]
        if is_ruled_out(shared_marks(mine, outline(theirs)), [shared_marks(mine, base) for base in known]):
            merge.question = which_version(msg('the patch of "{row}"', row=old_id), bases, merge.place)
        else:
            message = msg(
                'the patch of "{row}" keeps its values, since nothing shows that they are an older dsh\'s defaults',
                row=old_id,
            )
            hint = msg("if they are, name that dsh with {option}", option=Option("from"))
            self.draft.notices.append(notice("unknown-origin", message, hint, merge.place))
        return ABSENT

    def _successor(self, plugins: set[str]) -> Row | None:
        """Find the one shipped row that is new, and has the old row's plugin or that plugin's successor."""
        names, defaults = _heirs(plugins), self.draft.defaults
        rows = (row for key, row in self._rows.items() if key in defaults.configs and key not in defaults.plugins)
        found = [row for row in rows if row.name in names]
        return found[0] if len(found) == 1 else None

    def _without_row(self, merge: Merge, patch: Mapping, plugins: set[str]) -> Value:
        """Drop a patch whose row is gone for good. One that `check` can advise on is left to it."""
        inspection, names = self.target.inspection, _heirs(plugins)
        shipped = shipped_rows()[inspection.stack.runtime.knowledge.closest]
        is_elsewhere = patch["id"] in shipped and inspection.stack.runtime.knowledge.is_tested
        is_elsewhere |= self.target.may_be_shared and any(row.plugin in names for row in shipped.values())
        if is_elsewhere or inspection.stack.skipped or any(row.name in names for row in inspection.rows):
            return patch
        is_left = any(inspection.catalog.plugin(name) for name in names)
        if is_left and patch.get("disabled") is not True:
            return patch
        version = self.draft.version
        if is_left:
            what = msg("is dropped, since dsh {version} no longer has that row, so it is off anyway", version=version)
        else:
            what = msg("is dropped, since dsh {version} has no {plugin}", version=version, plugin=min(plugins))
        merge.did("dropped", what)
        return ABSENT


def _heirs(plugins: set[str]) -> set[str]:
    return plugins | {roles.RENAMED_PLUGINS[name] for name in plugins if name in roles.RENAMED_PLUGINS}
