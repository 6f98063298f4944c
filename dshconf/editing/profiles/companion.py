"""The files of the companion bundle.

Unlike those of our other bundles they are not the user's to edit, so they come and go with the plan that lists it.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dshconf.editing.plan import to_text
from dshconf.editing.profiles.templates import OwnBundle, own_bundle
from dshconf.editing.store.history import History
from dshconf.editing.writes import Write, put, reading
from dshconf.fs.entries import DiskEntry
from dshconf.fs.folders import is_link, resolved
from dshconf.fs.own_command import absolute_command
from dshconf.home.profiles import COMPANION
from dshconf.home.stack import Selection

_WHEREABOUTS = "dshconf.json"  # bundles/companion/setting.js reads it
_PACKAGE_FOLDER = Path(__file__).parents[2]


def installing(bundle: OwnBundle, profile: Path) -> list[Write]:
    """Plan the writes that give a profile today's companion, whatever it has of an earlier one."""
    source, entry = profile / bundle.inner_path, profile / "node_modules" / bundle.name
    files = {file.name: file.read_bytes() for file in bundle.folder.iterdir()} | {_WHEREABOUTS: _whereabouts()}
    wanted = _folder_of(source, files)
    is_linked = is_link(entry) and not is_link(source) and resolved(entry) == resolved(source)
    if not is_linked and sys.platform == "win32":
        # A link takes a privilege there, and a junction would break when the home is moved.
        wanted |= _folder_of(entry, files)
    elif not is_linked:
        target = os.path.relpath(resolved(source.parent) / source.name, resolved(entry.parent))
        wanted |= {**dict.fromkeys(_tree(entry)), entry: DiskEntry.link(target)}
    return _briefly(put(wanted), source, entry)


def uninstalling(bundle: OwnBundle, profile: Path) -> list[Write]:
    """Plan the removal of its files, and of the folders that held nothing else."""
    source, modules = profile / bundle.inner_path, profile / "node_modules"
    # pnpm sets a copy aside when it links the package.
    set_aside = (modules / f".ignored_{bundle.name}", modules / ".ignored" / bundle.name)
    gone = {path for top in (source, modules / bundle.name, *set_aside) for path in _tree(top)}
    for folder in (modules / ".ignored", modules, source.parent):
        with reading(folder):
            inside = set(folder.iterdir()) if folder.is_dir() and not is_link(folder) else set()
        if inside and inside <= gone:
            gone.add(folder)
    return _briefly(put(dict.fromkeys(gone)), source, modules / bundle.name)


def reinstalling(profile: Path, manifest: bytes | None) -> list[Write]:
    """Plan to install it again if it is gone, and a manifest that is being restored needs it. No registry has it."""
    bundle = own_bundle(COMPANION)
    assert bundle
    is_needed = json.dumps(bundle.dependency) in to_text(manifest or b"")
    if not is_needed or os.path.isdir(profile / "node_modules" / COMPANION):
        return []
    return installing(bundle, profile)


def manifest_before(selection: Selection, file: Path, today: bytes) -> bytes | None:
    """Return the manifest's bytes from before the companion was added, if nothing else has changed them since."""
    history = History.of(selection)
    for record in reversed(history.records()):
        if record.summary == f"bundle add {COMPANION}":
            for write in history.writes(record):
                if write.file == file and write.after == today and COMPANION not in to_text(write.before or b""):
                    return write.before
    return None


def finds_dshconf(folder: Path) -> bool:
    """Tell whether the dshconf that an installed companion would start is still there."""
    try:
        recorded = json.loads((folder / _WHEREABOUTS).read_bytes())
        return all(map(os.path.exists, (recorded["command"][0], recorded["windowless"], recorded["folder"])))
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _whereabouts() -> bytes:
    command = absolute_command()
    # A python.exe that has no console opens a window for each Python that it starts, as a venv's always does.
    windowless = Path(command[0]).with_name("pythonw.exe")
    program = str(windowless) if sys.platform == "win32" and windowless.is_file() else command[0]
    recorded = {"command": command, "windowless": program, "folder": str(_PACKAGE_FOLDER)}
    return (json.dumps(recorded, indent=2) + "\n").encode()


def _folder_of(folder: Path, files: dict[str, bytes]) -> dict[Path, DiskEntry | None]:
    """Describe a folder that holds exactly these files."""
    wanted: dict[Path, DiskEntry | None] = dict.fromkeys(_tree(folder))
    wanted[folder] = DiskEntry("folder")
    for name, data in files.items():
        wanted[folder / name] = DiskEntry("file", data, None if os.path.lexists(folder / name) else 0o644)
    return wanted


def _tree(top: Path) -> Iterator[Path]:
    """Yield a path, if it exists, and all below it. No link is followed."""
    if os.path.lexists(top):
        yield top
    if top.is_dir() and not is_link(top):
        with reading(top):
            children = list(top.iterdir())
        for child in children:
            yield from _tree(child)


def _briefly(writes: list[Write], source: Path, entry: Path) -> list[Write]:
    """Show the two folders and the command that it starts, and not the text of each script."""
    shown = (source, source / _WHEREABOUTS, entry)
    if not any(write.file in shown for write in writes):
        return writes
    return [replace(write, is_implied=write.file not in shown) for write in writes]
