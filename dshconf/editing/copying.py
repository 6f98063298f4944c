"""`new`: a profile's folder, filled out of sight and then given its name in one step."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dshconf.editing.atomic import leftovers, temporary_name
from dshconf.editing.history import History
from dshconf.editing.lock import locked
from dshconf.editing.relocating import relocate
from dshconf.editing.scaffold import profile_dir, starter_files
from dshconf.editing.templates import check_template, fill_template, find_template
from dshconf.errors import refusal
from dshconf.findings import Finding
from dshconf.inspection import Inspection
from dshconf.installation.profiles import PATCH_FILE, Profile, check_name, profile_names
from dshconf.installation.stack import Selection

Fill = Callable[[Path], None]
# dsh writes these again at each boot, or holds them only while it writes.
_GENERATED = re.compile(r"cordis\.yml|package\.json\.lock.*|\.git|\.dshconf-.*\.tmp")
_OWN_FILES = ("package.json", PATCH_FILE, "compatibility.json", "pnpm-lock.yaml", "pnpm-workspace.yaml")


@dataclass(frozen=True, eq=False)
class NewProfile:
    selection: Selection  # of the profile to be
    source: str
    bundles: tuple[str, ...]
    fill: Fill  # writes its files into an empty folder, which is not yet in its final place

    @property
    def directory(self) -> Path:
        return profile_dir(self.selection)


def plan_new(selection: Selection, source: str) -> NewProfile:
    """Each kind of source is one branch here, and differs only in its bundles and its `fill`."""
    check_name(selection.profile, selection.runtime)
    _check_free(selection)
    runtime = selection.runtime
    if source not in (profiles := profile_names(selection.home, runtime)):
        check_name(source, runtime)
        template = find_template(source, profiles)
        check_template(template, runtime)
        fill = partial(fill_template, template, selection.profile, runtime)
        return NewProfile(selection, f"template:{template.name}", template.bundles, fill)
    origin = Inspection.load(replace(selection, profile=source, user_layers=False, overlays=())).stack.profile
    bundles = tuple(str(listed.name) for listed in origin.bundles)
    if origin.exists:
        return NewProfile(selection, source, bundles, partial(_copy, origin, profile_dir(selection)))
    files = starter_files(selection.profile, bundles, selection.runtime, source)
    if (patch := origin.directory / PATCH_FILE).is_file():  # dsh keeps a patch that is there before the manifest
        files[PATCH_FILE] = patch.read_bytes()
    return NewProfile(selection, source, bundles, partial(write_files, files))


def create_profile(new: NewProfile, tell: Callable[[Finding], None] | None = None) -> Inspection:
    history, profiles = History.of(new.selection), new.directory.parent
    history.prepare()
    profiles.mkdir(parents=True, exist_ok=True)
    for leftover in leftovers(profiles):
        shutil.rmtree(leftover, ignore_errors=True)
    # One level down, so that half a copy is never taken for a profile.
    folder = profiles / temporary_name() / "profile"
    try:
        folder.mkdir(parents=True)
        new.fill(folder)
        with locked(history.folder / "records", tell=tell):
            _check_free(new.selection)
            with history.recording(f"new --from {new.source}", ()):
                os.rename(folder, new.directory)  # which fails rather than replace a folder that holds anything
    finally:
        shutil.rmtree(folder.parent, ignore_errors=True)
    return Inspection.load(new.selection)


def _check_free(selection: Selection) -> None:
    name, folder = selection.profile, profile_dir(selection)
    if name in selection.runtime.rules.templates:
        raise refusal("profile-exists", f'"{name}" is one of dsh\'s own profiles', "choose another name")
    if os.path.lexists(folder):
        raise refusal("profile-exists", f"{folder} already exists, and `new` never overwrites", "choose another name")


def write_files(files: dict[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _copy(origin: Profile, final: Path, folder: Path) -> None:
    source = Path(os.path.realpath(origin.directory))
    # Under dsh's lock no install is half done. Nobody can be installing into a read-only folder.
    with locked(source / "package.json") if os.access(source, os.W_OK) else contextlib.nullcontext():
        for entry in source.iterdir():
            if entry.name in _OWN_FILES and entry.is_file():
                # A linked dotfile is copied, or an edit of the new profile would change the old one.
                (copy := Path(shutil.copy(entry, folder))).chmod(copy.stat().st_mode | 0o200)
            elif not _GENERATED.fullmatch(entry.name):
                _copy_entry(entry, source, folder, Path(os.path.realpath(final)))
    folder.chmod(source.stat().st_mode & 0o777 | 0o700)
    relocate(folder, origin, final)


def _copy_entry(entry: Path, source: Path, folder: Path, final: Path) -> None:
    """Files are copied, not shared, so that the two profiles can go separate ways."""
    inner = entry.relative_to(source)
    try:
        written = os.readlink(entry)  # also of a junction, which `is_symlink` passes over
    except OSError:
        if entry.is_dir():
            (folder / inner).mkdir(mode=entry.stat().st_mode & 0o777 | 0o700)
            for child in entry.iterdir():
                _copy_entry(child, source, folder, final)
        elif entry.is_file():
            shutil.copy2(entry, folder / inner)
        return
    target = Path(os.path.normpath(entry.parent / written.removeprefix("\\\\?\\")))
    if (resolved := Path(os.path.realpath(target.parent), target.name)).is_relative_to(source):
        target, written = final / resolved.relative_to(source), ""
    link = written if os.path.isabs(written) else os.path.relpath(target, (final / inner).parent)
    try:
        os.symlink(link, folder / inner, target_is_directory=entry.is_dir())
    except OSError:
        if sys.platform != "win32":
            raise
        import _winapi

        # A junction needs no privilege, but its target must exist, which one inside the copy does not yet.
        if not entry.is_dir():
            shutil.copy2(entry, folder / inner)
        elif written:
            _winapi.CreateJunction(str(target), str(folder / inner))
        else:
            shutil.copytree(entry, folder / inner)
