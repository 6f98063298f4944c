"""A shadow home: a generated profile, beside the real home's data."""

from __future__ import annotations

import contextlib
import filecmp
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from dshconf.composition.layers import Layer
from dshconf.findings import Finding, notice
from dshconf.installation.machine import Machine
from dshconf.installation.profiles import PATCH_FILE
from dshconf.installation.stack import Stack
from dshconf.running.mirror import is_link, link_folder, mirror_profile
from dshconf.running.scratch import private_dir, scratch_dir
from dshconf.syntax.values import Mapping, value_at

CREDENTIALS_FILE = ".credentials.yaml"
SETTINGS_FILE = "settings.yaml"
_RECORD = "shadow.json"
# Made in the real home first, so that these reach it even if we are killed.
_USUAL_DATA = ("sessions", "storages")
_GENERATED = ("package.json", "package.json.lock", PATCH_FILE, "cordis.yml", ".dsh-module-fallback")
_LARGEST_COPIED = 16 << 20

Tell = Callable[[Finding], None]


def write_profile(stack: Stack, home: Path, bundles: Sequence[Layer], *, with_packages: bool = True) -> Path:
    """Make a profile of the same name in `home`, with these bundles and an empty patch. Returns its folder."""
    profile = stack.profile
    folder = home / "profiles" / profile.name
    if with_packages:
        mirror_profile(profile.directory, folder, _GENERATED)
    folder.mkdir(parents=True, exist_ok=True)
    for layer in bundles:
        found = layer.bundle.found if layer.bundle else None
        # A bundle from a node_modules above the real profile would be out of reach from here.
        if found and found.anchor == "profile" and not os.path.lexists(link := folder / "node_modules" / layer.name):
            if not link_folder(link, Path(os.path.realpath(found.directory))):
                mirror_profile(Path(found.directory), link)
    manifest: Mapping = {"name": f"dsh-profile-{profile.name}", "private": True}
    if with_packages:
        manifest |= profile.manifest
    settings = value_at(manifest, "dsh", "profile")
    manifest["dsh"] = {
        "profile": (settings if isinstance(settings, dict) else {}) | {"bundles": [b.name for b in bundles]}
    }
    (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    (folder / PATCH_FILE).write_text("[]\n", encoding="utf-8")
    return folder


@contextlib.contextmanager
def shadow_home(machine: Machine, real: Path, fill: Callable[[Path], None], tell: Tell) -> Iterator[Path]:
    """A home that shares the data of `real` and none of its configuration. `fill` writes the profile into it.

    On exit, new data moves to the real home and changed settings are kept aside.
    """
    with scratch_dir(machine, "shadows", lambda folder: _settle(folder, machine, tell)) as folder:
        home = folder / "home"
        home.mkdir(mode=0o700)
        _share_data(real, home)
        fill(home)
        record = {"home": str(real), "digests": _digests(home)}
        (folder / _RECORD).write_text(json.dumps(record), encoding="utf-8")
        yield home


def _share_data(real: Path, home: Path) -> None:
    """Link folders, and copy files: dsh saves by rename, which would replace a link and strand the write."""
    with contextlib.suppress(OSError):
        real.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in _USUAL_DATA:
            (real / name).mkdir(mode=0o700, exist_ok=True)
    for entry in real.iterdir() if real.is_dir() else ():
        if entry.name in ("profiles", PATCH_FILE, ".env", CREDENTIALS_FILE, SETTINGS_FILE):
            continue
        with contextlib.suppress(PermissionError):
            if entry.is_dir() and not link_folder(home / entry.name, entry):
                shutil.copytree(entry, home / entry.name, ignore_dangling_symlinks=True)
            elif entry.is_file() and entry.stat().st_size <= _LARGEST_COPIED and entry.suffix != ".lock":
                shutil.copy2(entry, home / entry.name)


def _settings_files(home: Path) -> list[Path]:
    patterns = ("*", f"profiles/*/{PATCH_FILE}", "profiles/*/package.json", "profiles/*/compatibility.json")
    return [file for pattern in patterns for file in home.glob(pattern) if file.is_file()]


def _digests(home: Path) -> dict[str, str]:
    return {file.relative_to(home).as_posix(): _digest(file) for file in _settings_files(home)}


def _digest(file: Path) -> str:
    data = file.read_bytes()
    if file.name == "package.json":
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            manifest = json.loads(data)
            manifest["dsh"]["profile"].pop("patchReload", None)  # 0.1.x adds it at every first boot
            data = json.dumps(manifest).encode()
    return hashlib.sha256(data).hexdigest()


def _settle(folder: Path, machine: Machine, tell: Tell) -> bool:
    """Bring a finished shadow's data home. False if that failed, and the folder must stay."""
    try:
        record = json.loads((folder / _RECORD).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return True  # dsh never ran in it
    home, real = folder / "home", Path(record["home"])
    try:
        changed = [home / name for name, digest in _digests(home).items() if record["digests"].get(name) != digest]
        keep = [file for file in changed if file.parent != home or file.name in (PATCH_FILE, ".env", SETTINGS_FILE)]
        for entry in list(home.iterdir()):
            is_new_data = entry.is_dir() and entry.name != "profiles" and not is_link(entry)
            if is_new_data or (entry in changed and entry not in keep):
                keep += _move_home(entry, real / entry.name) if real.is_dir() else [entry]
        if keep:
            stamp = time.strftime("%Y%m%d-%H%M%S-")
            kept = Path(tempfile.mkdtemp(prefix=stamp, dir=private_dir(machine, "kept")))
            for file in keep:
                (target := kept / file.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(file, target)
                message = f"{file.name} changed during recovery, and is kept in {target}"
                tell(notice("settings-kept", message, f"copy what you want of it to {real / file.relative_to(home)}"))
    except OSError as error:
        message = f"data written during recovery could not be moved to {real} ({error.strerror}); it is in {home}"
        tell(Finding("data-left-behind", "warning", message, "the next recovery tries again"))
        return False
    return True


def _move_home(source: Path, target: Path) -> list[Path]:
    """Move without overwriting anything. Returns the files whose place is taken by different content."""
    if not os.path.lexists(target):
        shutil.move(source, target)
        return []
    if source.is_dir() and target.is_dir() and not is_link(source):
        return [file for child in list(source.iterdir()) for file in _move_home(child, target / child.name)]
    if source.is_file() and target.is_file():
        # A copy that dsh did not touch is older than the shadow's record, even if the original has moved on.
        record = next(parent / _RECORD for parent in source.parents if (parent / _RECORD).exists())
        if source.stat().st_mtime < record.stat().st_mtime or filecmp.cmp(source, target, shallow=False):
            return []
    return [source]
