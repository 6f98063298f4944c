"""A shadow home: a generated profile, beside the real home's data."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from dshconf.base.findings import Tell, notice
from dshconf.base.messages import msg
from dshconf.boot.homes.sparse_copy import SparseCopy
from dshconf.boot.homes.sync_back import record_files, sync_back
from dshconf.fs.copying import mirror
from dshconf.fs.folders import link_folder
from dshconf.fs.machine import Machine
from dshconf.fs.owners import make_folder
from dshconf.fs.scratch import scratch_dir, sweep
from dshconf.home.credentials import CREDENTIALS_FILE
from dshconf.home.profiles import PATCH_FILE, SETTINGS_FILE
from dshconf.home.stored_data import SESSIONS_FOLDER, STORES_FOLDER
from dshconf.plugins.reach.named_paths import is_program

_KIND = "shadows"
# Made in the real home first, so that these reach it even if we are killed.
_USUAL_DATA = (SESSIONS_FOLDER, STORES_FOLDER)
CONFIGURATION = (PATCH_FILE, ".env", CREDENTIALS_FILE, SETTINGS_FILE)
_LARGEST_COPIED = 16 << 20


@contextlib.contextmanager
def shadow_home(
    machine: Machine,
    real: Path,
    fill: Callable[[SparseCopy], None],
    tell: Tell,
    damaged_stores: Sequence[Path] = (),
    copied: Collection[str] = (),
) -> Iterator[Path]:
    """Make a home with the data of `real` and none of its configuration. `fill` writes the profile into it.

    On exit, new data moves to the real home and changed settings are kept aside. The `copied` entries of the home are
    not shared, so that `fill` can change them.
    """
    with scratch_dir(machine, _KIND, lambda folder: sync_back(folder, machine, tell)) as folder:
        copy = SparseCopy(folder, real, tell, shares=True)
        _share_data(copy, damaged_stores, copied)
        fill(copy)
        record_files(folder, real, copy.home)
        yield copy.home


def clear_stale_shadows(machine: Machine, tell: Tell) -> None:
    """Finish what killed recoveries left undone, so that an ordinary boot finds their data. Creates no folder."""
    if os.path.isdir(parent := machine.state_dir / _KIND):
        sweep(parent, lambda folder: sync_back(folder, machine, tell))


def _share_data(copy: SparseCopy, damaged_stores: Sequence[Path], copied: Collection[str]) -> None:
    """Link folders, and copy files: dsh saves by rename, which would replace a link and strand the write."""
    real, home = copy.real_home, copy.home
    copy.withhold(real, CONFIGURATION)
    with contextlib.suppress(OSError):
        make_folder(real, 0o700)
        for name in _USUAL_DATA:
            make_folder(real / name, 0o700)
    apart = ["profiles", *CONFIGURATION]
    if damaged_stores:
        apart.append(STORES_FOLDER)
    entries = [entry for entry in (real.iterdir() if real.is_dir() else ()) if entry.name not in apart]
    _share(copy, (entry for entry in entries if entry.name not in copied), home)
    for entry in (entry for entry in entries if entry.name in copied):
        mirror(entry, home / entry.name, copy.tell)
    if damaged_stores:
        copy.withhold(real, [STORES_FOLDER])
        (home / STORES_FOLDER).mkdir(mode=0o700, exist_ok=True)
        sound = (entry for entry in damaged_stores[0].parent.iterdir() if entry not in damaged_stores)
        _share(copy, sound, home / STORES_FOLDER)


def _share(copy: SparseCopy, entries: Iterable[Path], home: Path) -> None:
    tell = copy.tell
    for entry in entries:
        if os.path.isdir(entry):
            if not link_folder(home / entry.name, entry):
                mirror(entry, home / entry.name, tell)
        elif os.path.isfile(entry) and entry.stat().st_size > _LARGEST_COPIED:
            message = msg("left out {file}, which is larger than {size} MB", file=entry, size=_LARGEST_COPIED >> 20)
            tell(notice("left-out", message, msg("a recovery shares files of any size in the home's folders")))
        elif is_program(entry):
            copy.copy(entry)
        elif entry.suffix != ".lock":
            mirror(entry, home / entry.name, tell)
