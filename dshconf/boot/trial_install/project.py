"""The empty project in which pnpm fetches a package. It has the profile's settings, each in the file where it stands.

Which of those files count differs by the version of pnpm, so that is left to pnpm.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Location
from dshconf.base.messages import msg
from dshconf.boot.homes.sparse_copy import SparseCopy
from dshconf.home.profiles import LOCK_FILE, PNPM_SETTINGS
from dshconf.home.stack import Stack
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import Mapping, Value, jsonable, value_at
from dshconf.syntax.writer import to_yaml

_OF_A_NEW_PROFILE = "packages:\n  - .\n\nnodeLinker: hoisted\nautoInstallPeers: false\n"
# The settings that choose packages. The others say where to write, or load code.
_CHOOSING = """autoInstallPeers blockExoticSubdeps catalog catalogs ignoredOptionalDependencies ignoreWorkspaceRootCheck
    minimumReleaseAge minimumReleaseAgeExclude minimumReleaseAgeIgnoreMissingTime minimumReleaseAgeStrict overrides
    packageExtensions packages peerDependencyRules registries registry resolutionMode strictPeerDependencies
    supportedArchitectures trustPolicy trustPolicyExclude"""


class Project:
    def __init__(self, stack: Stack, copy: SparseCopy) -> None:
        self.stack, self._copy = stack, copy
        self.folder = copy.folder / "install"  # also takes pnpm's store and caches
        self.directory = self.folder / "project"
        self.directory.mkdir(parents=True)
        self.settings_file = stack.profile.directory / PNPM_SETTINGS
        self.originals: dict[Path, Path] = {}  # of the local packages, by the copy that pnpm gets
        self._text = self._read_text()
        self.settings = self._parse()
        self._chosen = self._choosing(self.settings)
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(stack.profile.directory / ".npmrc", self.directory / ".npmrc")  # registries, and tokens

    @property
    def is_workspace(self) -> bool:
        return self._text is not None

    def write_manifest(self, name: str, spec: str) -> None:
        """`pnpm add NAME` takes a spec from here. On the command line, cmd.exe would reinterpret it."""
        real = self.stack.profile.manifest
        manifest: Mapping = {"private": True, "dependencies": {name: spec} if spec else {}}
        if isinstance(settings := real.get("pnpm"), dict):
            manifest["pnpm"] = self._choosing(settings)
        if isinstance(resolutions := real.get("resolutions"), dict):
            manifest["resolutions"] = self._overrides(resolutions)
        (self.directory / "package.json").write_text(json.dumps(jsonable(manifest)), encoding="utf-8")

    def write_settings(self, also: Iterable[str] = (), *, block_style: bool = False) -> None:
        """Write those that choose packages, and the keys `also`. They keep their style, since pnpm may edit them."""
        settings = self._chosen | {key: self.settings[key] for key in also if key in self.settings}
        if self._text is None:
            text = to_yaml({"packages": ["."]})  # with this file here, pnpm looks for no workspace above
        elif block_style:
            text = to_yaml(settings)
        elif settings == self.settings:
            text = self._text
        elif _is_in_braces(self._text):
            text = json.dumps(jsonable(settings))
        else:
            text = to_yaml(settings)
        (self.directory / PNPM_SETTINGS).write_text(text, encoding="utf-8")

    def copy_lockfile(self) -> bool:
        """pnpm prefers the versions that the profile has. Returns whether there is such a file."""
        if not os.path.isfile(file := self.stack.profile.directory / LOCK_FILE):
            return False
        shutil.copyfile(file, self.directory / LOCK_FILE)
        return True

    def local_spec(self, protocol: str, source: Path) -> str:
        """Give pnpm a copy of a local package, since it makes its programs executable, and `--live` runs it."""
        if source.is_dir():
            copied = self._copy.copy_package(source, self.stack.profile.directory)
        else:
            copied = shutil.copyfile(source, self.folder / f"package-{len(self.originals)}.tgz")
        self.originals[copied] = source
        return f"{protocol}:{copied.as_posix()}"

    def _read_text(self) -> str | None:
        if os.path.exists(self.settings_file):
            with self._reading():
                return self.stack.texts.read(self.settings_file)
        return None if self.stack.profile.exists else _OF_A_NEW_PROFILE

    def _parse(self) -> Mapping:
        with self._reading():
            settings = read_yaml(self._text or "", self.stack.runtime.patch_parser).value
        return settings if isinstance(settings, dict) else {}

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            message = msg("pnpm cannot read its settings: {cause}", cause=error.cause)
            place = Location(None, str(self.settings_file), error.line)
            raise refusal("install-failed", message, error.hint, place) from None

    def _choosing(self, settings: Mapping) -> Mapping:
        chosen = {key: value for key, value in settings.items() if key in _CHOOSING.split()}
        if settings.get("nodeLinker") == "hoisted":  # as in the fetch
            chosen["nodeLinker"] = "hoisted"
        if isinstance(patterns := chosen.get("packages"), list):
            # Their number decides whether pnpm adds to the root, but none may lead out of the project.
            chosen["packages"] = [pattern if pattern == "." else "none" for pattern in patterns]
        if isinstance(overrides := chosen.get("overrides"), dict):
            chosen["overrides"] = self._overrides(overrides)
        return chosen

    def _overrides(self, overrides: Mapping) -> Mapping:
        return {selector: self._override(spec) for selector, spec in overrides.items()}

    def _override(self, spec: Value) -> Value:
        """Spell out what an override takes from the profile: the version of a dependency, or a path."""
        if isinstance(spec, str) and spec.startswith("$"):
            wanted = value_at(self.stack.profile.manifest, "dependencies", spec[1:])
            spec = wanted if isinstance(wanted, str) else spec
        if isinstance(spec, str) and spec.startswith(("file:", "link:")):
            protocol, _, path = spec.partition(":")
            if os.path.exists(source := self.stack.profile.directory / path):
                return self.local_spec(protocol, Path(os.path.normpath(source)))
        return spec


def _is_in_braces(text: str) -> bool:
    lines = (line.strip() for line in text.splitlines())
    return next((line for line in lines if line and not line.startswith(("#", "---"))), "").startswith("{")
