"""A shadow home: a generated profile, beside the real home's data."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from dshconf.composition.layers import Layer
from dshconf.editing.store.folders import extended, link_folder, real_path
from dshconf.findings import Tell, notice
from dshconf.installation.home.profiles import PATCH_FILE
from dshconf.installation.home.saved_settings import SETTINGS_FILE
from dshconf.installation.home.stack import Stack
from dshconf.installation.machine import Machine
from dshconf.running.homes.mirror import mirror
from dshconf.running.homes.scratch import scratch_dir, sweep
from dshconf.running.homes.sync_back import record_files, sync_back
from dshconf.syntax.values import Mapping, jsonable, value_at

CREDENTIALS_FILE = ".credentials.yaml"
_KIND = "shadows"
# Made in the real home first, so that these reach it even if we are killed.
_USUAL_DATA = ("sessions", "storages")
_GENERATED = ("package.json", "package.json.lock", PATCH_FILE, "cordis.yml", ".dsh-module-fallback")
_LARGEST_COPIED = 16 << 20


def write_profile(
    stack: Stack, home: Path, bundles: Sequence[Layer], tell: Tell, *, with_packages: bool = True
) -> Path:
    """Make a profile of the same name in `home`, with these bundles and an empty patch. Returns its folder."""
    profile = stack.profile
    folder = home / "profiles" / profile.name
    if with_packages and profile.directory.is_dir():
        mirror(profile.directory, folder, tell, _GENERATED)
    folder.mkdir(parents=True, exist_ok=True)
    for layer in bundles:
        found = layer.bundle.found if layer.bundle else None
        link = extended(folder / "node_modules" / layer.name)
        # A bundle from a node_modules above the real profile would be out of reach from here.
        if not found or found.anchor != "profile" or os.path.lexists(link):
            continue
        if not link_folder(link, real_path(Path(found.directory))):
            mirror(Path(found.directory), link, tell)
    manifest: Mapping = {"name": f"dsh-profile-{profile.name}", "private": True}
    if with_packages:
        manifest |= profile.manifest
    settings = value_at(manifest, "dsh", "profile")
    manifest["dsh"] = {
        "profile": (settings if isinstance(settings, dict) else {}) | {"bundles": [b.name for b in bundles]}
    }
    (folder / "package.json").write_text(json.dumps(jsonable(manifest), indent=2) + "\n", encoding="utf-8")
    (folder / PATCH_FILE).write_text("[]\n", encoding="utf-8")
    return folder


@contextlib.contextmanager
def shadow_home(machine: Machine, real: Path, fill: Callable[[Path], None], tell: Tell) -> Iterator[Path]:
    """Make a home with the data of `real` and none of its configuration. `fill` writes the profile into it.

    On exit, new data moves to the real home and changed settings are kept aside.
    """
    with scratch_dir(machine, _KIND, lambda folder: sync_back(folder, machine, tell)) as folder:
        home = folder / "home"
        home.mkdir(mode=0o700)
        _share_data(real, home, tell)
        fill(home)
        record_files(folder, real)
        yield home


def clear_stale_shadows(machine: Machine, tell: Tell) -> None:
    """Finish what killed recoveries left undone, so that an ordinary boot finds their data. Creates no folder."""
    if os.path.isdir(parent := machine.state_dir / _KIND):
        sweep(parent, lambda folder: sync_back(folder, machine, tell))


def _share_data(real: Path, home: Path, tell: Tell) -> None:
    """Link folders, and copy files: dsh saves by rename, which would replace a link and strand the write."""
    with contextlib.suppress(OSError):
        real.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in _USUAL_DATA:
            (real / name).mkdir(mode=0o700, exist_ok=True)
    for entry in real.iterdir() if real.is_dir() else ():
        if entry.name in ("profiles", PATCH_FILE, ".env", CREDENTIALS_FILE, SETTINGS_FILE):
            continue
        if os.path.isdir(entry):
            if not link_folder(home / entry.name, entry):
                mirror(entry, home / entry.name, tell)
        elif os.path.isfile(entry) and entry.stat().st_size > _LARGEST_COPIED:
            message = f"left out {entry}, which is larger than {_LARGEST_COPIED >> 20} MB"
            tell(notice("left-out", message, "a recovery shares files of any size in the home's folders"))
        elif entry.suffix != ".lock":
            mirror(entry, home / entry.name, tell)
