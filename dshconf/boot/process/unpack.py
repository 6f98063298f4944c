"""A copy of a packed installation in the cache, for a Node.js that cannot read the archive."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from filelock import FileLock

from dshconf.fs.atomic import write_file
from dshconf.fs.copying import copy_folder
from dshconf.fs.folders import extended, link_folder, remove_tree
from dshconf.fs.machine import Machine
from dshconf.fs.owners import adopt, adopt_tree, make_folder
from dshconf.fs.stamps import read_stamp
from dshconf.runtime.archives.paths import Archive, PackedPath


def unpacked(folder: PackedPath, machine: Machine) -> Path:
    """Return the folder's place in the copy. Each archive has one copy, which is made again when it changes."""
    archive = folder.archive
    copy = machine.cache_dir / "unpacked" / hashlib.sha256(os.fsencode(archive.file)).hexdigest()[:12]
    found, stamp = read_stamp(archive.file), copy.with_suffix(".complete")
    state = str(found and found.of_content).encode()
    place = copy / folder.inner.lstrip("/")
    make_folder(copy.parent, 0o700)
    with FileLock(copy.with_suffix(".lock")):
        adopt(copy.with_suffix(".lock"))
        if not (place.is_dir() and stamp.is_file() and stamp.read_bytes() == state):
            stamp.unlink(missing_ok=True)
            remove_tree(copy)
            unpack(archive, copy)
            adopt_tree(copy)
            write_file(stamp, state)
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
            copy_folder(original, file)
