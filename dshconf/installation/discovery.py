"""Find the runtime. Nothing is run: an unrelated program is also called `dsh`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dshconf.errors import refusal
from dshconf.installation import semver
from dshconf.installation.executable import Executable
from dshconf.installation.files import File, Texts, list_dir
from dshconf.installation.machine import Machine
from dshconf.installation.packed import NotPackedError, PackedPath
from dshconf.installation.runtime import PACKAGE, Runtime, module_folders

_WHEEL_MODULE = "deepseek_harness_runtime"
_SMALL_FILE = 1 << 20  # shims and Windows launchers are smaller; a packed dsh is far larger
_HOW_TO_GET = (
    "install one with `pip install --pre deepseek-harness-runtime-bin` (what dshconf[runtime] brings; no Node.js "
    "needed) or `npm install -g @deepseek-ai/dsh`, or name yours with --runtime"
)


class _NotDshError(Exception):
    """Why a path is not a dsh installation."""


def find_runtime(given: str | os.PathLike[str] | None, machine: Machine) -> Runtime:
    """The runtime that was named, else the first real one among the usual places."""
    source = "--runtime" if given else "DSHCONF_RUNTIME"
    if named := os.fspath(given or machine.environ.get("DSHCONF_RUNTIME", "").strip()):
        path = machine.expand(named)
        if os.path.basename(named) == named and not os.path.exists(path):
            path = next(_on_path(named, machine), path)
        try:
            return _open(path, machine)
        except _NotDshError as error:
            hint = "give a dsh command, the executable of the runtime wheel, or the folder of @deepseek-ai/dsh"
            raise refusal("no-runtime", f"{source} names {path}, but {error}", hint) from None
    looked, passed_over = [], ""
    for place, candidates in _usual_places(machine):
        reasons = []
        for path in candidates:
            try:
                return replace(_open(path, machine), passed_over=passed_over)
            except _NotDshError as error:
                reasons.append(f"found {path}, but {error}")
                if place == "PATH":
                    passed_over = passed_over or f"{path} is on PATH, but {error}"
        looked.append(f"\n  {place}: {'; '.join(reasons) or 'nothing'}")
    raise refusal("no-runtime", "no dsh installation was found. Looked in" + "".join(looked), _HOW_TO_GET)


def _usual_places(machine: Machine) -> Iterator[tuple[str, Iterator[Path]]]:
    yield "PATH", _on_path("dsh", machine)
    beside = (Path(folder, _WHEEL_MODULE) for folder in sys.path if folder)
    yield f"the Python environment {sys.prefix}", filter(os.path.isdir, beside)
    local = (Path(str(folder), PACKAGE) for folder in module_folders(machine.cwd))
    yield f"node_modules at or above {machine.cwd}", filter(os.path.isdir, local)
    default = machine.user_home / ("AppData/Local/npm-cache" if machine.platform == "win32" else ".npm")
    named = (value for name, value in machine.environ.items() if name.lower() == "npm_config_cache" and value)
    cache = Path(next(named, default), "_npx")
    yield f"the npx cache {cache}", _newest_first(cache)


def _newest_first(cache: Path) -> Iterator[Path]:
    def version(folder: Path) -> semver.Order:
        return semver.order(str(Texts().optional_manifest(folder / "package.json").get("version"))) or (0, 0, 0, ())

    folders = (Path(str(entry), "node_modules", PACKAGE) for entry in list_dir(cache))
    yield from sorted(filter(os.path.isdir, folders), key=version, reverse=True)


def _on_path(name: str, machine: Machine) -> Iterator[Path]:
    suffixes = (".exe", ".cmd", ".ps1", "") if machine.platform == "win32" else ("",)
    for folder in filter(None, machine.environ.get("PATH", "").split(os.pathsep)):
        for suffix in suffixes:
            if os.path.isfile(path := machine.absolute(os.path.join(folder, name + suffix))):
                yield path


def _open(path: Path, machine: Machine) -> Runtime:
    try:
        root = _root(path)
    except OSError as error:
        raise _NotDshError(f"it cannot be read ({(error.strerror or '').lower()})") from None
    version = Texts().optional_manifest(root / "package.json").get("version")
    if not isinstance(version, str):
        raise _NotDshError(f"{root / 'package.json'} gives no version")
    is_shim = isinstance(root, Path) and path.is_file() and root not in path.resolve().parents
    return Runtime(root, version, machine, path if is_shim or (path.is_symlink() and path.is_file()) else None)


def _root(path: Path) -> File:
    """The folder of @deepseek-ai/dsh that `path` stands for."""
    if not os.path.exists(path):
        raise _NotDshError("it does not exist")
    target = path.resolve()
    if target.is_dir():
        for folder in (target, target / "node_modules" / PACKAGE, target / "lib" / "node_modules" / PACKAGE):
            if _is_package(folder):
                return folder.resolve()
        return _in_wheel([target, target / _WHEEL_MODULE], f"it is not the folder of {PACKAGE}")
    if not target.is_file():
        raise _NotDshError("it is not a regular file")
    for folder in target.parents[:2]:
        if _is_package(folder):
            return folder
    return _packed(target) if target.stat().st_size > _SMALL_FILE else _behind_shim(target)


def _is_package(folder: Path) -> bool:
    return Texts().optional_manifest(folder / "package.json").get("name") == PACKAGE


def _packed(executable: Path) -> PackedPath:
    try:
        archive = Executable(executable)
    except NotPackedError as error:
        raise _NotDshError(str(error)) from None
    anchor = f"/node_modules/{PACKAGE}/package.json"
    anchors = [name for name in archive.files if name.endswith(anchor)]
    if not anchors:
        raise _NotDshError("the program packed in it is not dsh")
    return PackedPath(archive, min(anchors, key=len)).parent


def _in_wheel(modules: list[Path], otherwise: str) -> PackedPath:
    for module in modules:
        for file in sorted(module.glob("runtime/deepseek-harness-sdk-runtime-*")):
            if not file.stem.endswith(("-rg", "-spawn-helper")):
                return _packed(file)
    raise _NotDshError(otherwise)


def _behind_shim(shim: Path) -> File:
    """Follow a launcher script: npm's and pnpm's name their bin.js, and pip's names the wheel's module."""
    text = shim.read_bytes().decode("utf-8", "replace")
    for script in re.findall(r"""["']([^"'\n]*@deepseek-ai[/\\]dsh[/\\]lib[/\\]bin\.js)["']""", text):
        relative = re.sub(r"^(?:\$\{?basedir\w*\}?|%~?dp0%?)[/\\]*", "", script).replace("\\", "/")
        if _is_package(folder := (shim.parent / relative).parent.parent):
            return folder.resolve()
    if _WHEEL_MODULE in text:
        interpreter = re.search(r"#!\"?([^\n\"]*python[^\n\"]*)", text)
        prefixes = [shim.parent.parent, *([Path(interpreter[1]).parent.parent] if interpreter else [])]
        patterns = ("", "[Ll]ib/site-packages/", "site-packages/", "lib*/python*/*-packages/")
        modules = [found for prefix in prefixes for start in patterns for found in prefix.glob(start + _WHEEL_MODULE)]
        return _in_wheel(modules, "the runtime wheel that it starts is missing")
    if not text:
        raise _NotDshError("it is empty, as if a download was cut short")
    if "\0" in text:
        raise _NotDshError("it is not DeepSeek Harness (another program of that name, or a copy that is cut short)")
    raise _NotDshError("it is not DeepSeek Harness (another program of that name, or a wrapper script)")
