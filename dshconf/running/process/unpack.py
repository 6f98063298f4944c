"""A copy of a packed installation in the cache, for a Node.js that cannot read the archive."""

from __future__ import annotations

import hashlib
import os
import shutil
from pathlib import Path

from filelock import FileLock

from dshconf.editing.store.folders import extended, link_folder, remove_tree
from dshconf.installation.archives.paths import Archive, PackedPath
from dshconf.installation.machine import Machine


def unpacked(folder: PackedPath, machine: Machine) -> Path:
    """Return the folder's place in the copy. Each archive has one copy, which is made again when it changes."""
    archive = folder.archive
    copy = machine.cache_dir / "unpacked" / hashlib.sha256(os.fsencode(archive.file)).hexdigest()[:12]
    status, stamp = archive.file.stat(), copy.with_suffix(".complete")
    state = f"{status.st_size} {status.st_mtime_ns}".encode()
    place = copy / folder.inner.lstrip("/")
    copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(copy.with_suffix(".lock")):
        if not (place.is_dir() and stamp.is_file() and stamp.read_bytes() == state):
            stamp.unlink(missing_ok=True)
            remove_tree(copy)
            unpack(archive, copy)
            stamp.write_bytes(state)
    return place


def unpack(archive: Archive, top: Path) -> None:
    entries, top = list(archive.walk()), extended(top)
    # Links come last, so that what they lead to can be copied where links cannot be made.
    for inner, target, is_program in sorted(entries, key=lambda entry: entry[1] is not None):
        file = top / inner.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        if target is None or archive.is_file(target):
            file.write_bytes(archive.read(inner))
            if is_program:
                file.chmod(0o700)
        elif not link_folder(file, original := top / target.lstrip("/")) and not file.is_relative_to(original):
            shutil.copytree(original, file)
