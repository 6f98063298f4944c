"""An installation of dsh: a folder, a packed executable or an app's archive, behind one interface."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dshconf.composition.layers import SCOPE
from dshconf.findings import Finding, notice
from dshconf.hints import Option
from dshconf.installation.archives.executable import Executable
from dshconf.installation.archives.paths import PackedPath
from dshconf.installation.files import File, Texts, exists, is_dir, join, read_bytes, real
from dshconf.installation.machine import Machine
from dshconf.installation.runtime.behaviours import NEWEST, Behaviour
from dshconf.installation.runtime.contents import rules_digest
from dshconf.installation.runtime.desktop_apps import DESKTOP_PROFILE, MAKERS_APP, App
from dshconf.installation.runtime.knowledge import Knowledge, knowledge_of
from dshconf.installation.runtime.roles import BOOT_LIBRARY, CREDENTIALS, INCLUDER
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.jsyaml import JsYaml, QuickJsReader
from dshconf.syntax.values import Value

if TYPE_CHECKING:
    from dshconf.syntax.yaml_package import YamlPackage

PACKAGE = f"{SCOPE}dsh"


@dataclass(frozen=True, eq=False)
class Runtime:
    root: File  # the folder of @deepseek-ai/dsh, whose package.json is the install anchor
    version: str
    machine: Machine
    shim: Path | None = None  # the command through which a folder installation was found
    passed_over: str = ""  # why a `dsh` on PATH is not this runtime
    app: App | None = None  # the desktop app that carries it
    known: Knowledge | None = None  # what has just been measured

    @property
    def is_wheel(self) -> bool:
        return isinstance(self.root, PackedPath) and isinstance(self.root.archive, Executable)

    @property
    def path(self) -> Path:
        """What to give `--runtime` to get this runtime again."""
        return self.root.archive.file if isinstance(self.root, PackedPath) else self.root

    @cached_property
    def digest(self) -> str:
        return rules_digest(self)

    @cached_property
    def identity(self) -> list[Value]:
        """What tells it from any installation that may behave otherwise, wherever it lies."""
        dependencies = Texts().optional_manifest(self.root / "package.json").get("dependencies")
        return [self.version, self.digest, self.is_wheel, dependencies]

    @cached_property
    def knowledge(self) -> Knowledge:
        return self.known or knowledge_of(self)

    @cached_property
    def behaviour(self) -> Behaviour:
        return self.knowledge.behaviour

    @property
    def unstartable_rows(self) -> tuple[str, ...]:
        return self.behaviour.wheel_workarounds if self.is_wheel else ()

    @property
    def notices(self) -> tuple[Finding, ...]:
        notices = []
        if self.passed_over:
            message = f"{self.passed_over}; using dsh {self.version} from {self.path}"
            hint = ("name the dsh that you run with ", Option("runtime"), " or DSHCONF_RUNTIME")
            notices.append(notice("other-runtime", message, hint))
        return (*notices, *self.knowledge.notices(self.version))

    def app_for(self, profile: str) -> App | None:
        """Return the desktop app that starts this profile."""
        if self.app and self.app.profile == profile:
            return self.app
        return MAKERS_APP if profile == DESKTOP_PROFILE and self.behaviour.reserves_desktop else None

    def is_apps_alone(self, profile: str) -> bool:
        """Return whether only a desktop app can start this profile."""
        return profile == DESKTOP_PROFILE and self.app_for(profile) is not None

    def stock_bundles(self, profile: str) -> tuple[str, ...]:
        """Return the bundles with which dsh, or the desktop app, creates a profile of this name."""
        return self.behaviour.templates.get("web" if self.is_apps_alone(profile) else profile, ())

    def own_variables(self, profile: str) -> dict[str, str]:
        """Return what the app, or the wheel of 0.2.1, adds to the environment of `desktop` or `sdk`."""
        if self.is_apps_alone(profile):
            return {"DSH_CLIENT_VERSION": self.version}
        records = sorted(self.path.parent.glob("*/downloads.json")) if self.is_wheel else []
        if not records:
            return {}
        environ = self.machine.environ
        cache = Path(environ.get("DSH_RESOURCE_CACHE") or self.machine.user_home / ".cache/deepseek-harness/resources")
        cache /= str(Texts().optional_manifest(records[0]).get("identity"))
        office = environ.get("DSH_OFFICE_SIDECAR") or (cache / "office" if exists(cache / "office/complete") else "")
        variables = {
            "DSH_BUNDLED_OFFICE_SKILLS": str(records[0].with_name("office-skills")),
            "DSH_BUNDLED_OFFICE_CLI": office
            and str(Path(office, "node_modules/@deepseek-ai/libreoffice-kit/lib/cli.js")),
        }
        if exists(cache / "primary/complete"):
            variables["DSH_BUNDLED_PRIMARY_RUNTIME"] = str(cache / "primary/primary-runtime")
        return {name: str(value) for name, value in variables.items()}

    @cached_property
    def node(self) -> Path | None:
        """The Node.js to run it on: the app's own, one beside npm's Windows shim, or that on PATH."""
        import shutil

        for own in (self.app and self.app.node, self.shim and self.shim.with_name("node.exe")):
            if own and own.is_file():
                return own
        found = shutil.which("node", path=self.machine.environ.get("PATH", os.defpath))
        return Path(found) if found else None

    def lookup(self, name: str, start: File | None = None) -> Iterator[File]:
        """Yield each folder in which Node finds a package from `start` (by default the install anchor), best first."""
        if name.startswith(("./", "../")):
            folders: list[File] = [start or self.root]
        else:
            if start not in self._searched:
                self._searched[start] = [*module_folders(start or self.root), *self.global_folders]
            folders = [f for f in self._searched[start] if isinstance(f, PackedPath) or ".." in name or is_dir(f)]
        for folder in folders:
            if exists((candidate := join(folder, name)) / "package.json"):
                yield candidate

    @cached_property
    def _searched(self) -> dict[File | None, list[File]]:
        return {}

    @cached_property
    def global_folders(self) -> list[File]:
        """The folders in which `require` and the search for a bundle end. An `import` never looks there."""
        machine = self.machine
        folders: list[File] = [machine.absolute(p) for p in machine.environ.get("NODE_PATH", "").split(os.pathsep) if p]
        folders += [machine.user_home / ".node_modules", machine.user_home / ".node_libraries"]
        if executable := self.path if self.is_wheel else self.node:
            prefix = Path(os.path.realpath(executable)).parent
            folders.append((prefix if machine.platform == "win32" else prefix.parent) / "lib" / "node")
        return folders

    @cached_property
    def patch_parser(self) -> QuickJsReader:
        if self.behaviour.yaml == "yaml":
            from dshconf.syntax.yaml_package import PatchYaml

            user = next((name for name in (INCLUDER, BOOT_LIBRARY) if self.dependency(name, "yaml")), CREDENTIALS)
            return PatchYaml(lambda name: self.dependency_text(user, "yaml", f"dist/{name}"))
        return JsYaml(lambda: self.dependency_text(BOOT_LIBRARY, "js-yaml", "dist/js-yaml.min.js"))

    @cached_property
    def yaml_package(self) -> YamlPackage:
        """The parser of skills, credentials and settings.yaml."""
        from dshconf.syntax.yaml_package import YamlPackage

        return YamlPackage(lambda name: self.dependency_text(CREDENTIALS, "yaml", f"dist/{name}"))

    def own_package(self, name: str) -> File | None:
        """Find a package of the installation. pnpm puts one only beside its users, so the bundles are asked too."""
        users = (BOOT_LIBRARY, *NEWEST.templates["web"])
        return next(self.lookup(name), None) or next(filter(None, (self.dependency(u, name) for u in users)), None)

    def dependency(self, user: str, name: str) -> File | None:
        """Return the folder of the package that one of dsh's own gets by this name."""
        return next(self.lookup(name, real(next(self.lookup(user), self.root))), None)

    def dependency_text(self, user: str, name: str, file: str) -> str | None:
        try:
            return decode(read_bytes(join(folder, file))) if (folder := self.dependency(user, name)) else None
        except UnreadableError:
            return None


def module_folders(start: File) -> Iterator[File]:
    """Yield the `node_modules` folders that Node tries, from `start` upwards."""
    while True:
        if start.name != "node_modules":
            yield start / "node_modules"
        if start.parent == start:
            return
        start = start.parent
