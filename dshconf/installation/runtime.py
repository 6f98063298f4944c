"""An installation of dsh: a folder or a packed executable, behind one interface."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dshconf.composition.layers import SCOPE
from dshconf.errors import refusal
from dshconf.findings import Finding, notice
from dshconf.installation.files import File, Texts, exists, join, read_bytes, real
from dshconf.installation.machine import Machine
from dshconf.installation.packed import PackedPath
from dshconf.installation.versions import Rules, rules_for
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.jsyaml import JsYaml

PACKAGE = f"{SCOPE}dsh"


@dataclass(frozen=True, eq=False)
class Runtime:
    root: File  # the folder of @deepseek-ai/dsh, whose package.json is the install anchor
    version: str
    machine: Machine
    shim: Path | None = None  # the command through which a folder installation was found
    passed_over: str = ""  # why a `dsh` on PATH is not this runtime

    @property
    def packed(self) -> bool:
        return isinstance(self.root, PackedPath)

    @property
    def path(self) -> Path:
        """What to give `--runtime` to get this runtime again."""
        return self.root.archive.file if isinstance(self.root, PackedPath) else self.root

    @cached_property
    def rules(self) -> Rules:
        return rules_for(self.version)[0]

    @property
    def unstartable_rows(self) -> tuple[str, ...]:
        return self.rules.wheel_workarounds if self.packed else ()

    @property
    def notices(self) -> tuple[Finding, ...]:
        notices = []
        if self.passed_over:
            message = f"{self.passed_over}; using dsh {self.version} from {self.path}"
            hint = "name the dsh that you run with --runtime or DSHCONF_RUNTIME"
            notices.append(notice("other-runtime", message, hint))
        if not rules_for(self.version)[1]:
            release = ".".join(map(str, self.rules.release))
            message = f"dshconf does not know dsh {self.version}, and applies the rules of {release}"
            notices.append(notice("unknown-version", message, "compare with `dsh --dump-config`, or upgrade dshconf"))
        return tuple(notices)

    def command(self) -> list[str]:
        """The words that start it. A Windows shim is bypassed: cmd.exe would reinterpret the arguments."""
        if isinstance(self.root, PackedPath):
            return [str(self.path)]
        if self.shim and self.shim.suffix == "" and self.machine.platform != "win32" and not self.shim.is_symlink():
            return [str(self.shim)]  # pnpm's shell shim also sets NODE_PATH
        if self.node is None:
            hint = "install Node.js, or use the self-contained runtime: pip install --pre deepseek-harness-runtime-bin"
            raise refusal("no-node", f"the dsh in {self.root} needs Node.js, and no `node` is on PATH", hint)
        return [str(self.node), str(self.root / "lib" / "bin.js")]

    def boot_command(self, profile: str, overlays: Iterable[Path] = (), arguments: Iterable[str] = ()) -> list[str]:
        return [*self.command(), *boot_options(profile, overlays), *arguments]

    def own_variables(self) -> dict[str, str]:
        """What the packed build of 0.2.1 adds to its environment. Rows of `sdk` depend on it."""
        records = sorted(self.path.parent.glob("*/downloads.json")) if self.packed else []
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
        """The Node.js of a folder installation. npm's Windows shims prefer one that lies beside them."""
        import shutil

        if self.shim and (beside := self.shim.with_name("node.exe")).is_file():
            return beside
        found = shutil.which("node", path=self.machine.environ.get("PATH", os.defpath))
        return Path(found) if found else None

    def lookup(self, name: str, start: File | None = None) -> Iterator[File]:
        """Each folder in which Node finds a package from `start` (by default the install anchor), best first."""
        if name.startswith(("./", "../")):
            folders: list[File] = [start or self.root]
        else:
            folders = [*module_folders(start or self.root), *self._global_folders]
        for folder in folders:
            if exists((candidate := join(folder, name)) / "package.json"):
                yield candidate

    @cached_property
    def _global_folders(self) -> list[File]:
        machine = self.machine
        folders: list[File] = [machine.absolute(p) for p in machine.environ.get("NODE_PATH", "").split(os.pathsep) if p]
        folders += [machine.user_home / ".node_modules", machine.user_home / ".node_libraries"]
        if executable := self.path if self.packed else self.node:
            prefix = Path(os.path.realpath(executable)).parent
            folders.append((prefix if machine.platform == "win32" else prefix.parent) / "lib" / "node")
        return folders

    @cached_property
    def js_yaml(self) -> JsYaml:
        return JsYaml(self._js_yaml_source)

    def _js_yaml_source(self) -> str | None:
        boot = next(self.lookup("@deepseek-ai/dsh-app-boot"), self.root)
        for folder in self.lookup("js-yaml", real(boot)):
            try:
                return decode(read_bytes(folder / "dist" / "js-yaml.min.js"))
            except UnreadableError:
                return None
        return None


def boot_options(profile: str, overlays: Iterable[Path]) -> list[str]:
    return ["--profile", profile, *(word for file in overlays for word in ("--patch", str(file)))]


def module_folders(start: File) -> Iterator[File]:
    """The `node_modules` folders that Node tries, from `start` upwards."""
    while True:
        if start.name != "node_modules":
            yield start / "node_modules"
        if start.parent == start:
            return
        start = start.parent
