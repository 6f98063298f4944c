"""Find the backups that the desktop app's recovery button leaves.

The button renames the profile's patch, and resets the list of bundles. It keeps no copy of that list.
"""

from __future__ import annotations

import re
from pathlib import Path

from dshconf.base.patterns import lazy_pattern
from dshconf.home.profiles import PATCH_FILE, ProfileFolder
from dshconf.runtime.files import is_file, list_dir
from dshconf.syntax.values import value_at

MERGED_KEY = ("dshconf", "mergedBackups")  # in the manifest, which the button and dsh's UI leave as it is
_NAME = lazy_pattern(re.escape(PATCH_FILE) + r"\.bak-([0-9]{13})(?:-([0-9]{1,9}))?")


def pressed_at(backup: Path) -> tuple[int, int] | None:
    """Return the milliseconds and the ordinal in a backup's name. None if the button gives no such name."""
    found = _NAME.fullmatch(backup.name)
    return (int(found[1]), int(found[2] or 0)) if found else None


def merged_names(profile: ProfileFolder) -> list[str]:
    names = value_at(profile.manifest, *MERGED_KEY)
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def unmerged_backups(profile: ProfileFolder) -> list[Path]:
    """List the backups that `restore --merge` has not dealt with, the oldest first."""
    files = [profile.directory / entry.name for entry in list_dir(profile.directory) if _NAME.fullmatch(entry.name)]
    merged = merged_names(profile)
    unmerged = [file for file in files if file.name not in merged and is_file(file)]
    return sorted(unmerged, key=lambda file: pressed_at(file) or ())
