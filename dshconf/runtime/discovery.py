"""Find the runtime. Nothing is run: an unrelated program is also called `dsh`."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from dshconf.base.errors import DshconfError, reason_of, refusal
from dshconf.base.messages import EMPTY, Message, joined, msg, verbatim
from dshconf.base.remedies import Option
from dshconf.fs.cache import Cache
from dshconf.fs.machine import Machine
from dshconf.fs.own_command import launcher
from dshconf.runtime import semver
from dshconf.runtime.archives.executable import Executable
from dshconf.runtime.archives.paths import NotPackedError, PackedPath
from dshconf.runtime.desktop_apps import DESKTOP_PROFILE, app_contents, app_folders, identify_app
from dshconf.runtime.files import File, Texts, list_dir, real
from dshconf.runtime.installation import PACKAGE, Runtime
from dshconf.runtime.layout import module_folders
from dshconf.runtime.releases import LATEST, exact_version, releases_folder

_WHEEL_MODULE = "deepseek_harness_runtime"
_SMALL_FILE = 1 << 20  # shims and Windows launchers are smaller; a packed dsh is far larger


class _NotDshError(Exception):
    """Why a path is not a dsh installation."""

    def __init__(self, reason: Message) -> None:
        self.reason = reason


def find_runtime(
    given: str | os.PathLike[str] | None, machine: Machine, profile: str | None = None, *, source: str = "--runtime"
) -> Runtime:
    """Find the installation that was named, else that of the app which starts `profile`, else the first at hand.

    It takes no version: `Session.named_runtime` does.
    """
    source = source if given else "DSHCONF_RUNTIME"
    if named := os.fspath(given or runtime_variable(machine)):
        return runtime_in(_path_named(named, machine), machine, source)
    owner, passed_over = _owning_app(machine, profile)
    if owner:
        return owner
    looked: list[Message] = []
    for place, candidates in _usual_places(machine):
        reasons = []
        for path in candidates:
            try:
                return replace(_open(path, machine), passed_over=passed_over)
            except _NotDshError as error:
                reasons.append(msg("found {path}, but {reason}", path=path, reason=error.reason))
                if not (looked or passed_over):  # PATH comes first
                    passed_over = msg("{path} is on PATH, but {reason}", path=path, reason=error.reason)
        looked.append(joined([place, joined(reasons, "; ") or msg("nothing")], ": "))
    message = msg("no dsh installation was found. Looked in\n  {places}", places=joined(looked, "\n  "))
    raise refusal("no-runtime", message, _way_to_a_runtime())


def _way_to_a_runtime() -> Message:
    if launcher():  # this user may have no Python, and so no pip
        return msg(
            "name your dsh, or the folder of your desktop app, with {option}, or install one with "
            "`npm install -g @deepseek-ai/dsh`",
            option=Option("runtime"),
        )
    return msg(
        "install one with `pip install --pre deepseek-harness-runtime-bin` (what dshconf[runtime] brings; no Node.js "
        "needed) or `npm install -g @deepseek-ai/dsh`, or name yours with {option}",
        option=Option("runtime"),
    )


def runtime_variable(machine: Machine) -> str:
    return machine.environ.get("DSHCONF_RUNTIME", "").strip()


def runtime_in(path: Path, machine: Machine, source: str = "--runtime") -> Runtime:
    try:
        return _open(path, machine)
    except _NotDshError as error:
        hint = msg(
            "give a dsh command, the wheel's executable, the folder of @deepseek-ai/dsh, a desktop app, "
            "a whole version such as 0.1.5-rc.1, or `latest`"
        )
        message = msg("{option} names {path}, but {reason}", option=source, path=path, reason=error.reason)
        raise refusal("no-runtime", message, hint) from None


def release_named(name: str, machine: Machine) -> str | None:
    """Return the version, or LATEST, that a name stands for. A path or a command of that name comes first."""
    if not name:
        return None
    release = LATEST if name == LATEST else exact_version(name)
    return release if release and not os.path.lexists(_path_named(name, machine)) else None


def fetched_runtime(version: str, machine: Machine) -> Runtime | None:
    """Return a version from the cache, unless it is missing or damaged."""
    with contextlib.suppress(_NotDshError, DshconfError):
        return _open(releases_folder(machine) / version, machine)
    return None


def runtime_at_hand(version: str, machine: Machine, named: Iterable[str | None] = ()) -> Runtime | None:
    """Find a version without a network: in the cache, among the `named` installations, or in the usual places."""
    if fetched := fetched_runtime(version, machine):
        return fetched
    paths = [_path_named(name, machine) for name in (*named, runtime_variable(machine)) if name]
    for path in chain(paths, *(candidates for _, candidates in _usual_places(machine))):
        with contextlib.suppress(_NotDshError, DshconfError):
            runtime = _open(path, machine)
            # A version must not switch to an app's own home, and an app's dsh starts only on a Node.js.
            is_usable = not runtime.app or (runtime.node and runtime.machine.dsh_home() == machine.dsh_home())
            if runtime.version == version and is_usable:
                return runtime
    return None


def all_runtimes(machine: Machine) -> list[Runtime]:
    """Find every installation in the usual places, once."""
    found: dict[Path, Runtime] = {}
    for path in (path for _, candidates in _usual_places(machine) for path in candidates):
        with contextlib.suppress(_NotDshError, DshconfError):
            runtime = _open(path, machine)
            found.setdefault(runtime.path, runtime)
    return list(found.values())


def _path_named(name: str, machine: Machine) -> Path:
    path = machine.expand(name)
    if os.path.basename(name) == name and not os.path.exists(path):
        return next(_on_path(name, machine), path)
    return path


def _owning_app(machine: Machine, profile: str | None) -> tuple[Runtime | None, Message]:
    """The app whose own profile or own home this is. If there is none, an app that could not be read."""
    home, unread = machine.dsh_home(), EMPTY
    # Opening an archive costs a quarter of a quick run, so only where an app can be the answer.
    for folder in app_folders(machine) if profile == DESKTOP_PROFILE or home.name == "harness" else ():
        try:
            runtime = _open(folder, machine)
        except _NotDshError as error:
            unread = msg("{folder} is a desktop app, but {reason}", folder=folder, reason=error.reason)
            continue
        if runtime.app and (runtime.app.home == home or runtime.app.profile == profile == DESKTOP_PROFILE):
            return runtime, EMPTY
    return None, unread


def _usual_places(machine: Machine) -> Iterator[tuple[Message, Iterator[Path]]]:
    yield verbatim("PATH"), _on_path("dsh", machine)
    beside = (Path(folder, _WHEEL_MODULE) for folder in sys.path if folder)
    yield msg("the Python environment {folder}", folder=sys.prefix), filter(os.path.isdir, beside)
    local = (Path(str(folder), PACKAGE) for folder in module_folders(machine.cwd))
    yield msg("node_modules at or above {folder}", folder=machine.cwd), filter(os.path.isdir, local)
    default = machine.user_home / ("AppData/Local/npm-cache" if machine.platform == "win32" else ".npm")
    named = (value for name, value in machine.environ.items() if name.lower() == "npm_config_cache" and value)
    cache = Path(next(named, default), "_npx")
    yield msg("the npx cache {folder}", folder=cache), _newest_first(cache)
    yield msg("the folders of desktop apps"), app_folders(machine)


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
        root = _root(path, machine)
    except OSError as error:
        raise _NotDshError(msg("it cannot be read ({reason})", reason=reason_of(error))) from None
    version = Texts().optional_manifest(root / "package.json").get("version")
    if not isinstance(version, str):
        raise _NotDshError(msg("{file} gives no version", file=str(root / "package.json")))
    if app := identify_app(root, machine):
        if app.home and not machine.environ.get("DSH_HOME", "").strip():
            machine = machine.with_home(app.home)
        return Runtime(root, version, machine, app=app)  # never through its shim, which may set DSH_HOME
    is_shim = isinstance(root, Path) and path.is_file() and root not in path.resolve().parents
    return Runtime(root, version, machine, path if is_shim or (path.is_symlink() and path.is_file()) else None)


def _root(path: Path, machine: Machine) -> File:
    """The folder of @deepseek-ai/dsh that `path` stands for."""
    if not os.path.exists(path):
        raise _NotDshError(msg("it does not exist"))
    target = path.resolve()
    if target.is_dir():
        for folder in (target, target / "node_modules" / PACKAGE, target / "lib" / "node_modules" / PACKAGE):
            if _is_package(folder):
                return folder.resolve()
        if contents := list(app_contents(target)):
            return _in_app(contents)
        otherwise = msg("it is not the folder of {package}", package=PACKAGE)
        return _in_wheel([target, target / _WHEEL_MODULE], machine, otherwise)
    if not target.is_file():
        raise _NotDshError(msg("it is not a regular file"))
    for folder in target.parents[:2]:
        if _is_package(folder):
            return folder
    if target.suffix == ".asar":
        return _in_app([target])
    if target.parts[-4:-1] == ("runtime", "cli", "bin"):  # the shim of the makers' app
        return _in_app(list(app_contents(target.parents[3])))
    if contents := [found for found in app_contents(target.parent) if found.parent != target.parent]:
        return _in_app(contents)  # an app's own program, beside its resources
    return _packed(target, machine) if target.stat().st_size > _SMALL_FILE else _behind_shim(target, machine)


def _in_app(contents: list[Path]) -> File:
    for content in contents:
        top: File = content
        if content.suffix == ".asar" and content.is_file():
            from dshconf.runtime.archives.asar import Asar

            try:
                top = PackedPath(Asar(content), "/")
            except NotPackedError as error:
                raise _NotDshError(msg("{file} is damaged: {reason}", file=content.name, reason=error.reason)) from None
        for folder in (top / "dsh" / "node_modules" / PACKAGE, top / "node_modules" / PACKAGE):
            if _is_package(folder):
                return real(folder)
    raise _NotDshError(msg("no dsh is packed in that app"))


def _is_package(folder: File) -> bool:
    return Texts().optional_manifest(folder / "package.json").get("name") == PACKAGE


def _packed(executable: Path, machine: Machine) -> PackedPath:
    try:
        archive = Executable(executable, Cache(machine, "executables-1", most_entries=20))
    except NotPackedError as error:
        raise _NotDshError(error.reason) from None
    anchor = f"/node_modules/{PACKAGE}/package.json"
    anchors = [name for name in archive.usual_files if name.endswith(anchor)]
    if not anchors:
        raise _NotDshError(msg("the program packed in it is not dsh"))
    return PackedPath(archive, min(anchors, key=len)).parent


def _in_wheel(modules: list[Path], machine: Machine, otherwise: Message) -> PackedPath:
    for module in modules:
        for file in sorted(module.glob("runtime/deepseek-harness-sdk-runtime-*")):
            if not file.stem.endswith(("-rg", "-spawn-helper")):
                return _packed(file, machine)
    raise _NotDshError(otherwise)


def _behind_shim(shim: Path, machine: Machine) -> File:
    """Follow a launcher script: it names a bin.js, an app's resources or the wheel's module."""
    text = shim.read_bytes().decode("utf-8", "replace")
    for script in re.findall(r"""["']([^"'\n]*@deepseek-ai[/\\]dsh[/\\]lib[/\\]bin\.js)["']""", text):
        if _is_package(folder := _path_in_shim(shim, script).parent.parent):
            return folder.resolve()
    for resources in re.findall(r"""["']([^"'\n]*[/\\][Rr]esources)[/\\]app(?:\.asar|[/\\])""", text):
        if contents := list(app_contents(_path_in_shim(shim, resources))):
            return _in_app(contents)
    if _WHEEL_MODULE in text:
        interpreter = re.search(r"#!\"?([^\n\"]*python[^\n\"]*)", text)
        prefixes = [shim.parent.parent, *([Path(interpreter[1]).parent.parent] if interpreter else [])]
        patterns = ("", "[Ll]ib/site-packages/", "site-packages/", "lib*/python*/*-packages/")
        modules = [found for prefix in prefixes for start in patterns for found in prefix.glob(start + _WHEEL_MODULE)]
        return _in_wheel(modules, machine, msg("the runtime wheel that it starts is missing"))
    if not text:
        raise _NotDshError(msg("it is empty, as if a download was cut short"))
    if "\0" in text:
        reason = msg("it is not DeepSeek Harness (another program of that name, or a copy that is cut short)")
        raise _NotDshError(reason)
    raise _NotDshError(msg("it is not DeepSeek Harness (another program of that name, or a wrapper script)"))


def _path_in_shim(shim: Path, written: str) -> Path:
    """A quoted path of a script, which may start with `NAME=` as in `set "NAME=path"`, or with the script's folder."""
    path = re.sub(r"^(?:\w+=)?(?:(?:\$\{?basedir\w*\}?|%~?dp0%?)[/\\]*)?", "", written)
    path = path.replace("%%", "%") if shim.suffix == ".cmd" else path
    return shim.parent / path.replace("\\", "/")
