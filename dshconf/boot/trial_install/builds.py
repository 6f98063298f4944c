"""Which build scripts await the user's decision, and so make pnpm fail.

pnpm says so only with scripts on. So it is asked for its settings and for the builds that it left out,
and those are compared here.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from dshconf.base.named_tuple import NamedTuple
from dshconf.boot.trial_install.project import Project
from dshconf.home.stack import Stack
from dshconf.runtime.files import Texts
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import Mapping, Value, value_at

_LISTS = ("onlyBuiltDependencies", "ignoredBuiltDependencies", "neverBuiltDependencies")
BUILD_SETTINGS = ("allowBuilds", "dangerouslyAllowAllBuilds", "ignoreScripts", "strictDepBuilds", *_LISTS)
# The major versions of pnpm from which each holds.
_CAN_BE_STRICT = 10
ALLOW_BUILDS = 11  # it is strict by default, and `allowBuilds` replaces the lists
_RETRIES_PENDING = 12  # it takes up the builds that an install without scripts left out


class Build(NamedTuple):
    """A package with a build script."""

    name: str
    version: str  # or where it comes from, as in `file:../my.tgz`

    @property
    def key(self) -> str:
        """Return what names it in `allowBuilds`. A bare name stands only for the package of a registry."""
        return f"{self.name}@{self.version}" if ":" in self.version else self.name


def install_record(stack: Stack, project: Path) -> Mapping:
    """Read what pnpm noted about its last install in a project."""
    try:
        record = read_yaml(Texts().read(project / "node_modules" / ".modules.yaml"), stack.runtime.patch_parser).value
    except (UnreadableError, OSError):
        return {}
    return record if isinstance(record, dict) else {}


def new_builds(project: Project, record: Mapping) -> list[Build]:
    """List those that the fetch left out, as pnpm would name them in the real profile."""
    return [_in_real_profile(build, project) for build in _builds(record.get("pendingBuilds"))]


def earlier_builds(record: Mapping, major: int) -> list[Build]:
    """List those that earlier installs left out of a profile, and that pnpm brings up again."""
    builds = _builds(record.get("ignoredBuilds"))
    if major >= _RETRIES_PENDING:
        builds += _builds(record.get("pendingBuilds"))
    return builds


def undecided(builds: Iterable[Build], config: Mapping, manifest: Mapping, major: int) -> list[Build]:
    """Return the builds for which an install fails under pnpm's `config`, and the profile's `manifest`."""
    is_strict = major >= _CAN_BE_STRICT and _is_on(config.get("strictDepBuilds", major >= ALLOW_BUILDS))
    if not is_strict or _is_on(config.get("ignoreScripts")) or _is_on(config.get("dangerouslyAllowAllBuilds")):
        return []
    if major >= ALLOW_BUILDS:
        answers = config.get("allowBuilds")
        decided = [key for key in answers if isinstance(answers[key], bool)] if isinstance(answers, dict) else []
    else:
        lists = [value_at(each, key) for each in (config, manifest.get("pnpm")) for key in _LISTS]
        decided = [key for each in lists if isinstance(each, list) for key in each]
    return [build for build in dict.fromkeys(builds) if not any(_names(str(key), build) for key in decided)]


def _names(key: str, build: Build) -> bool:
    """A key is a name, or a name with versions, as in `esbuild@0.1.0 || 0.2.0`."""
    name, versions = _split(key)
    return key == build.key or (name == build.name and build.version in map(str.strip, versions.split("||")))


def _builds(paths: Value) -> list[Build]:
    """Read pnpm's ids, such as `name@1.0.0(peer@2.0.0)`. One without a version is the project itself."""
    pairs = [_split(str(path)) for path in paths] if isinstance(paths, list) else []
    return [Build(name, re.sub(r"(\([^()]*[@=].*\))$", "", version)) for name, version in pairs if version]


def _split(key: str) -> tuple[str, str]:
    name, _, version = key[1:].partition("@")
    return key[:1] + name, version


def _in_real_profile(build: Build, project: Project) -> Build:
    if not build.version.startswith("file:"):
        return build
    copied = os.path.realpath(project.directory / build.version.removeprefix("file:"))
    for copy, original in project.originals.items():
        if os.path.realpath(copy) == copied:
            path = str(original)
            with contextlib.suppress(ValueError):  # it is on another drive
                path = os.path.relpath(original, os.path.realpath(project.stack.profile.directory))
            return Build(build.name, f"file:{Path(path).as_posix()}")
    return build


def _is_on(value: Value) -> bool:
    return value in (True, "true")
