"""Move a fetched package into the node_modules of a copied profile, to where pnpm would put it and its dependencies."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from dshconf.boot.trial_install.fetch import Fetched
from dshconf.fs.copying import MODULES, copy_folder
from dshconf.fs.folders import extended, is_link, link_folder, real_path, remove_tree
from dshconf.runtime.files import Texts, list_dir, packages_in
from dshconf.syntax.values import Value

_NEEDS = ("dependencies", "optionalDependencies", "peerDependencies")


def place_package(fetched: Fetched, name: str, modules: Path, others: Iterable[str]) -> None:
    """Put a package in `modules`, in place of an older one. `others` are the rest that the profile wants."""
    source, modules = extended(fetched.modules), extended(modules)
    for orphan in replaced_by(name, modules, others):
        remove_tree(modules / orphan)
    present = {other for other in _names(source) if os.path.lexists(modules / other)}
    new = [other for other in _names(source) if other not in present]
    if not fetched.is_hoisted:  # then only the package itself sees what it depends on
        _place(source / name, modules / name)
        for other in _names(source):
            if other != name and not os.path.lexists(modules / name / MODULES / other):
                _place(source / other, modules / name / MODULES / other)
        return
    rivals = {other for other in present if _version(source / other) != _version(modules / other)}
    for other in new:
        _place(source / other, modules / other)
    for other in new:
        _nest(source, modules / other, rivals)
    for program in list_dir(source / ".bin"):
        (modules / ".bin").mkdir(exist_ok=True)
        (modules / ".bin" / program.name).unlink(missing_ok=True)
        shutil.copy2(source / ".bin" / program.name, modules / ".bin" / program.name, follow_symlinks=False)


def replaced_by(name: str, modules: Path, others: Iterable[str]) -> set[str]:
    """Return a package, and what only its installed version needs."""
    return _closure(modules, [name]) - _closure(modules, others) | {name}


def _nest(source: Path, package: Path, rivals: set[str]) -> None:
    """Give a package its own copy of each dependency of which the profile has another version."""
    for name in rivals & _closure(source, _needs(package)):
        if not os.path.lexists(package / MODULES / name):
            _place(source / name, package / MODULES / name)


def _place(source: Path, target: Path) -> None:
    if not (is_link(source) and link_folder(target, real_path(source))):
        copy_folder(source, target)


def _closure(modules: Path, names: Iterable[str]) -> set[str]:
    """Return these packages of a flat node_modules, with all that they need."""
    installed = set(_names(modules))
    found = [name for name in dict.fromkeys(names) if name in installed]
    for name in found:
        found += sorted((_needs(modules / name) & installed) - set(found))
    return set(found)


def _names(modules: Path) -> list[str]:
    return [name for name in packages_in(modules) if not name.startswith(".")]


def _needs(package: Path) -> set[str]:
    """Return what a package and those nested in it depend on. A linked one brings its own."""
    if is_link(package):
        return set()
    folders = [package, *(package / MODULES / name for name in _names(package / MODULES))]
    manifests = [Texts().optional_manifest(folder / "package.json") for folder in folders]
    return {name for each in manifests for key in _NEEDS if isinstance(each.get(key), dict) for name in each[key]}


def _version(package: Path) -> Value:
    return Texts().optional_manifest(package / "package.json").get("version")
