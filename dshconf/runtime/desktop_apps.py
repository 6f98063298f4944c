"""The desktop apps that carry a dsh: where they are installed, and how each starts it.

All of this was read in their public sources and their users' reports.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.machine import Machine
from dshconf.runtime.archives.paths import PackedPath
from dshconf.runtime.behaviours import DESKTOP_APP, WEB_BUNDLE
from dshconf.runtime.files import File, Texts, is_file, list_dir

DESKTOP_PROFILE = "desktop"
APP_PLUGIN = "dsh-plugin-desktop"  # the package that the app of anywhere-labs is
_INSTALLED_AS = ("DeepSeek Harness", "DSH Desktop", "dsh-desktop", APP_PLUGIN)


class App(NamedTuple):
    name: Message
    profile: str | None  # the one that it starts; None if its user chooses
    home: Path | None = None  # if it has one of its own
    port: int | None = None  # of its web server; 0 is any free one
    patch: File | None = None
    patch_follows: str | None = None  # a bundle; without one, the patch is the first --patch
    package: str | None = None  # the app itself, whose plugins run only in its window
    node: Path | None = None  # where it keeps a Node.js of its own

    @property
    def overlays(self) -> tuple[Path, ...]:
        """What it passes to dsh with --patch."""
        return (self.patch,) if isinstance(self.patch, Path) and not self.patch_follows else ()


MAKERS_APP = App(msg("the DeepSeek Harness app"), DESKTOP_PROFILE, port=19387)


def app_folders(machine: Machine) -> Iterator[Path]:
    """Yield the folders of the apps that are installed in their usual places."""
    environ, user = machine.environ, machine.user_home
    if machine.platform == "win32":
        local = Path(environ.get("LOCALAPPDATA") or user / "AppData/Local")
        parents, suffix = [local / "Programs", *map(Path, filter(None, [environ.get("PROGRAMFILES")]))], ""
    elif machine.platform == "darwin":
        parents, suffix = [Path("/Applications"), user / "Applications"], ".app"
    else:
        parents, suffix = [Path("/opt")], ""
    yield from filter(os.path.isdir, (parent / (name + suffix) for parent in parents for name in _INSTALLED_AS))
    # The Tauri app downloads dsh into its data folder, whose name is its identifier and has changed.
    data = (Path(str(entry)) for entry in list_dir(_data_folder(machine, "XDG_DATA_HOME", ".local/share")))
    yield from (folder for folder in data if os.path.isdir(folder / "dependencies" / "dsh"))


def app_logs(machine: Machine, profile: str) -> list[Path]:
    """List the crash reports that the makers' app has written of a profile."""
    if profile != DESKTOP_PROFILE:
        return []
    data = _data_folder(machine, "XDG_CONFIG_HOME", ".config")
    names = ("DeepSeek Harness", DESKTOP_APP)  # Electron names its folders after either
    folders = [data / name / "logs" for name in names]
    if machine.platform == "darwin":
        folders = [machine.user_home / "Library/Logs" / name for name in names]
    return [file for folder in folders for file in folder.glob("crash-*.log")]


def app_contents(folder: Path) -> Iterator[Path]:
    """Yield the archives and folders in an app's folder that may hold its `node_modules`, best first."""
    for resources in (folder, folder / "resources", folder / "Resources", folder / "Contents" / "Resources"):
        yield from filter(os.path.exists, (resources / name for name in ("app.asar", "app", "app.asar.unpacked")))
    yield from filter(os.path.isdir, [folder / "dependencies" / "dsh"])


def identify_app(root: File, machine: Machine) -> App | None:
    """Tell by its files which app the folder of @deepseek-ai/dsh belongs to: apps get installed anywhere."""
    if isinstance(root, PackedPath):
        container, top = root.archive.file, PackedPath(root.archive, "/")
        if container.suffix != ".asar":
            return None
        if root.inner.startswith("/dsh/"):
            return MAKERS_APP
        return _electron_app(top, container.parent, machine)
    for folder in root.parents:
        if folder.name in ("app", "app.asar.unpacked") and folder.parent.name.lower() == "resources":
            return _electron_app(folder, folder.parent, machine)
        if (folder.parent.name, folder.name) == ("dependencies", "dsh"):
            node = folder.parents[1] / "runtime" / ("node.exe" if machine.platform == "win32" else "bin/node")
            return App(msg("dsh-tauri-desk's DeepSeek Harness Desktop"), None, node=node)
    return None


def _electron_app(top: File, resources: Path, machine: Machine) -> App | None:
    if os.path.isfile(overlay := resources / "dsh-desktop.patch.yml"):
        home = _data_folder(machine, "XDG_CONFIG_HOME", ".config") / "dsh-desktop" / "harness"
        node = Path(str(top), "node_modules/node/bin", "node.exe" if machine.platform == "win32" else "node")
        return App(msg("dataelement's DSH Desktop"), "web", home, port=0, patch=overlay, node=node)
    package = Texts().optional_manifest(top / "package.json").get("name")
    if isinstance(package, str) and is_file(patch := top / "cordis.patch.yml"):
        name = msg("anywhere-labs' DSH Desktop")
        return App(name, DESKTOP_PROFILE, patch=patch, patch_follows=WEB_BUNDLE, package=package)
    return None


def _data_folder(machine: Machine, linux_variable: str, linux_default: str) -> Path:
    environ, user = machine.environ, machine.user_home
    if machine.platform == "win32":
        return Path(environ.get("APPDATA") or user / "AppData/Roaming")
    if machine.platform == "darwin":
        return user / "Library/Application Support"
    return Path(environ.get(linux_variable) or user / linux_default)
