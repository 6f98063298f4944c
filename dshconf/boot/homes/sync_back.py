"""What happens to the files of a shadow home when its boot is over: data goes home, settings are kept aside."""

from __future__ import annotations

import contextlib
import filecmp
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.errors import system_words
from dshconf.base.findings import Finding, Tell, notice
from dshconf.base.messages import msg
from dshconf.fs.atomic import move, temporary_in
from dshconf.fs.folders import extended, is_link, link_file, plain
from dshconf.fs.machine import Machine
from dshconf.fs.owners import adopt, adopt_tree, make_folder
from dshconf.fs.scratch import private_dir
from dshconf.fs.stamps import read_stamp
from dshconf.home.profiles import PATCH_FILE, SETTINGS_FILE
from dshconf.syntax.values import Value

_RECORD = "shadow.json"
# In the home or a profile these would change the next ordinary boot, so they never go home unasked.
_SETTINGS = (PATCH_FILE, SETTINGS_FILE, ".env", "package.json", "compatibility.json")
# What dsh and pnpm make again when they need it.
_DERIVED = ("node_modules", ".dsh-module-fallback", "cordis.yml", "pnpm-lock.yaml", "pnpm-workspace.yaml")
_ANY_WILL_DO = ".anonymous-user-id"  # two first recoveries at once each make one up
# SQLite replays these onto whatever database has their name, so they never go anywhere without their own.
_JOURNALS = ("-wal", "-shm", "-journal")


def record_files(folder: Path, real: Path, shadow: Path) -> None:
    """Record the files of the `shadow` in `folder` before the boot. The record outlives us, in case we are killed."""
    home = extended(shadow)
    files = {name.as_posix(): _state(home, name) for name in _own_files(home)}
    record = {"home": str(real), "shadow": str(shadow.relative_to(folder)), "files": files}
    (folder / _RECORD).write_text(json.dumps(record), encoding="utf-8")


def sync_back(folder: Path, machine: Machine, tell: Tell) -> bool:
    """Deal with each file that the boot made or changed. False if that failed, and the folder must stay."""
    try:
        record = json.loads((folder / _RECORD).read_text(encoding="utf-8"))
        home, real, before = extended(folder / record.get("shadow", "home")), extended(record["home"]), record["files"]
    except (OSError, ValueError, KeyError):
        return True  # dsh never ran in it
    try:
        own = list(_own_files(home))
        changed = [name for name in own if before.get(name.as_posix()) != _state(home, name)]
        left = []
        mains = {name: _main_file(name, home, real) for name in own}
        for main in dict.fromkeys(mains[name] for name in changed):
            group = [name for name in _with_journals(main) if mains.get(name) == main]
            if not _move_back(home, real, main, group, is_new=main.as_posix() not in before):
                left += group
        _keep(home, real, left, machine, tell)
    except OSError as error:
        message = msg(
            "data written during recovery could not be moved to {home} ({reason}); it is in {shadow}",
            home=plain(real),
            reason=system_words(str(error.strerror)),
            shadow=plain(home),
        )
        tell(Finding("data-left-behind", "warning", message, msg("the next launch tries again")))
        return False
    return True


def _own_files(home: Path, below: Path = Path()) -> Iterator[Path]:
    """The files and links that lie in the shadow itself, and not behind a link to the real home's folders."""
    for entry in sorted((home / below).iterdir()):
        name = below / entry.name
        in_profiles = name.parts[0] == "profiles"
        if in_profiles and entry.name in _DERIVED:
            continue
        if is_link(entry) and not (in_profiles and len(name.parts) < 3):  # a linked profile leads to its copy
            if below.parts and not in_profiles:  # the others are ours
                yield name
        elif entry.is_dir():
            yield from _own_files(home, name)
        elif entry.is_file() and not (entry.suffix == ".lock" and _is_top(name)):
            yield name


def _is_top(name: Path) -> bool:
    """Whether it lies directly in the home or in a profile."""
    return len(name.parts) == (3 if name.parts[0] == "profiles" else 1)


def _is_setting(name: Path) -> bool:
    return name.name in _SETTINGS and _is_top(name)


def _state(home: Path, name: Path) -> Value:
    """Settings count by their content, since dsh also rewrites them unchanged."""
    if not _is_setting(name):
        stamp = read_stamp(home / name, follow=False)
        return stamp.of_content if stamp else None
    text = (home / name).read_text(encoding="utf-8", errors="replace")
    if name.name == "package.json":
        try:
            manifest = json.loads(text)
            manifest["dsh"]["profile"].pop("patchReload", None)  # 0.1.x adds it at every first boot
            return manifest
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
    return hashlib.sha256(text.encode()).hexdigest()


def _main_file(name: Path, *homes: Path) -> Path:
    """The database of a journal, or else the name itself."""
    stem = next((name.name.removesuffix(end) for end in _JOURNALS if name.name.endswith(end)), "")
    main = name.parent / stem
    return main if stem and any((home / main).is_file() for home in homes) else name


def _with_journals(main: Path) -> list[Path]:
    return [main, *(main.with_name(main.name + end) for end in _JOURNALS)]


def _move_back(home: Path, real: Path, main: Path, group: list[Path], *, is_new: bool) -> bool:
    """Move a file and its journals, overwriting nothing. False if they must be kept aside."""
    if _is_setting(main) or not real.is_dir():
        return False
    taken = [name for name in _with_journals(main) if os.path.lexists(real / name)]
    if not all(str(name) == _ANY_WILL_DO or _alike(home / name, real / name) for name in taken):
        return False
    # Of a new group, those that are there already came with an attempt that was cut short.
    missing = [name for name in group if name not in taken]
    if (taken and missing and not is_new) or not all(_place(home, real, name) for name in missing):
        return False
    for name in group:
        with contextlib.suppress(PermissionError):  # read-only on Windows; it goes with the shadow
            (home / name).unlink()
    return True


def _alike(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def _place(home: Path, real: Path, name: Path) -> bool:
    """False if a file stands where a folder must go."""
    source, target = home / name, real / name
    for parent in reversed(name.parents[:-1]):
        if os.path.lexists(real / parent) and not (real / parent).is_dir():
            return False
        make_folder(real / parent, (home / parent).stat().st_mode & 0o777 | 0o700)
    if not is_link(source) and link_file(source, target):
        adopt(target)
        return True
    if os.path.lexists(target):
        return False
    with temporary_in(target.parent) as temporary:  # a copy that is cut short must not get the file's name
        shutil.copy2(source, temporary, follow_symlinks=False)
        adopt(temporary)
        move(temporary, target)
    return True


def _keep(home: Path, real: Path, names: list[Path], machine: Machine, tell: Tell) -> None:
    if not names:
        return
    kept = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=private_dir(machine, "kept")))
    for name in names:
        extended(kept / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(home / name, extended(kept / name))
        message = msg("{name} changed during recovery, and is kept in {file}", name=name.name, file=kept / name)
        tell(notice("settings-kept", message, msg("copy what you want of it to {file}", file=plain(real / name))))
    adopt_tree(kept)
