"""Copy a profile's folder so that dsh can boot the copy, and never reach the original through it."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
from collections.abc import Collection
from pathlib import Path


def link_folder(link: Path, target: Path) -> bool:
    """Make a symbolic link, or on Windows a junction, which needs no privilege. False if neither works."""
    link.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.symlink(target, link, target_is_directory=True)
    except (OSError, NotImplementedError):
        if sys.platform != "win32":
            return False
        import _winapi

        try:
            _winapi.CreateJunction(str(target), str(link))
        except OSError:
            return False
    return True


def is_link(path: str | Path) -> bool:
    """True for junctions too, which `os.path.islink` passes over."""
    try:
        os.readlink(path)
    except (OSError, ValueError):
        return False
    return True


def mirror_profile(source: Path, target: Path, leave_out: Collection[str] = ()) -> None:
    """Copy everything but the top-level names in `leave_out`.

    Installed packages are hard-linked, which is fast. `node_modules` itself cannot be a link: plugins
    would then lie outside the profile, where they cannot import the runtime's packages.
    """
    target.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        roots = os.path.realpath(source), str(target)
        _copy_tree(roots[0], roots[1], roots, 0, leave_out, ())


def _copy_tree(
    source: str, target: str, roots: tuple[str, str], depth: int, leave_out: Collection[str], above: tuple[str, ...]
) -> None:
    """`depth` counts folders below a `node_modules`; 0 is outside one."""
    try:
        with os.scandir(source) as scan:
            entries = [entry for entry in scan if entry.name not in leave_out and entry.name != ".git"]
    except OSError:
        return  # dsh could not read it either
    for entry in entries:
        destination = f"{target}{os.sep}{entry.name}"
        if entry.is_symlink() or (sys.platform == "win32" and entry.is_dir() and is_link(entry.path)):
            _copy_link(entry.path, destination, roots, above)
        elif entry.is_dir():
            os.mkdir(destination)
            below = depth + 1 if depth or entry.name == "node_modules" else 0
            _copy_tree(entry.path, destination, roots, below, (), above)
        elif entry.is_file():
            # pnpm rewrites its own records, directly in node_modules and .pnpm, in place.
            _copy_file(entry.path, destination, share=depth > 1 and not source.endswith(".pnpm"))


def _copy_file(source: str, target: str, *, share: bool) -> None:
    if share:
        with contextlib.suppress(OSError):  # another file system, or none that has hard links
            os.link(source, target)
            return
    with contextlib.suppress(PermissionError, FileNotFoundError):
        shutil.copy2(source, target)


def _copy_link(link: str, destination: str, roots: tuple[str, str], above: tuple[str, ...]) -> None:
    """Re-point a link: into the copy if it leads into the profile, else to where it really leads."""
    resolved = os.path.realpath(link)
    if not os.path.exists(resolved):
        return
    inside = resolved == roots[0] or resolved.startswith(roots[0] + os.sep)
    if os.path.isfile(resolved):
        _copy_file(resolved, destination, share=False)  # a linked file would let a write through
        return
    linked = link_folder(Path(destination), Path(roots[1] + resolved[len(roots[0]) :] if inside else resolved))
    circular = resolved in above or (link + os.sep).startswith(resolved + os.sep)
    if not (linked or circular):
        os.mkdir(destination)
        _copy_tree(resolved, destination, roots, 0, (), (*above, resolved))
