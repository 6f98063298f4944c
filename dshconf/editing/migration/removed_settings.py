"""Find the saved settings that once were in a patch, and that the user has removed since."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property

from dshconf.base.errors import DshconfError
from dshconf.base.frozen import frozen
from dshconf.editing.copies import bundled_config
from dshconf.editing.migration.draft import MigrationDraft
from dshconf.editing.plan import inspect_with
from dshconf.home.profiles import SETTINGS_FILE, profile_names
from dshconf.home.saved_settings import SettingsFile
from dshconf.inspection import Inspection
from dshconf.runtime import roles
from dshconf.syntax.values import KeyPath, leaves, same, value_at

_WRITE_NANOSECONDS = 100_000_000  # between the last write to a temporary file and its rename


@frozen(eq=False)
class Removals:
    draft: MigrationDraft
    file: SettingsFile
    is_pending: bool  # dsh has yet to import the file

    def is_removed(self, section: str, row_id: str | None, path: KeyPath) -> bool:
        """Tell whether a saved value that the profile lacks was in a patch once.

        It was if an earlier migration wrote it, or if dsh's import took it and no profile that may have got it has it.
        """
        if any(self._holds(earlier, section, row_id, path) for earlier in self.draft.earlier_results):
            return True
        if self.is_pending or section == roles.SAVED_PRESET:
            return False
        if any(self._holds(profile, section, row_id, path) for profile in self._importers):
            return False
        imports = (profile.saved_settings for profile in self._importers if profile.saved_settings)
        return any(each.name == section for saved in imports for each in saved.by_row.values())

    def _holds(self, profile: Inspection, section: str, row_id: str | None, path: KeyPath) -> bool:
        saved = value_at(self.file.sections, section, *path)
        rows = (row for row in profile.composed_rows if row.id == row_id and not row.preset)
        return any(same(value_at(row.data, "config", *path), saved) for row in rows)

    @cached_property
    def _importers(self) -> list[Inspection]:
        """The profiles that may have got the import, each as if the file were still to be imported.

        dsh imports into the first profile that boots. That is one which still has some of the values, or else any.
        """
        first = self.draft.profile_patch.inspection
        selection = replace(first.stack.selection, overlays=())
        pending = [(selection.home / SETTINGS_FILE, first.stack.texts.read(self.file.path).encode())]
        profiles = []
        for name in profile_names(selection.home, selection.runtime):
            try:
                profile = inspect_with(replace(selection, profile=name), pending)
            except DshconfError:
                continue
            if profile.stack.profile.exists:
                profiles.append(profile)
        if holders := [profile for profile in profiles if _has_saved_value(profile)]:
            return holders
        if _was_cut_short(self.file, profiles):
            return []
        return profiles


def _was_cut_short(file: SettingsFile, profiles: list[Inspection]) -> bool:
    """Tell whether dsh renamed the file and ended before it wrote anything.

    Then one patch is still empty, and none has changed since the rename, so nothing can have been removed.
    The times of a copied home show nothing, and are not used.
    """
    layers = [layer for profile in profiles for layer in profile.stack.layers if layer.kind == "profile"]
    if not any(layer.status == "loaded" and not layer.patch_count for layer in layers):
        return False
    settings = file.path.stat()
    if settings.st_ctime_ns - settings.st_mtime_ns <= _WRITE_NANOSECONDS:
        return False  # it was written under this name, as by a plain copy, and not renamed
    for layer in layers:
        if layer.status != "loaded":
            continue
        patch = os.stat(layer.name)
        is_copy = patch.st_ctime_ns - patch.st_mtime_ns > _WRITE_NANOSECONDS  # one that was given the original's time
        if is_copy or patch.st_mtime_ns >= settings.st_ctime_ns:
            return False
    return True


def _has_saved_value(profile: Inspection) -> bool:
    """Tell whether the profile's own patch sets a value as the settings have it."""
    saved = profile.saved_settings
    if saved is None:
        return False
    own = {layer.name for layer in profile.stack.layers if layer.kind == "profile"}
    for row, section in saved.by_row.items():
        if row.origin_of("config").layer not in own:
            continue
        default = bundled_config(profile, row)
        for path, value in leaves(section.values):
            if same(value, value_at(row.data, "config", *path)) and not same(value, value_at(default, *path)):
                return True
    return False
