"""Have the user's pnpm add a package as dsh would, with scripts off, and note what would stop the real add.

It goes into an empty project, which has the profile's settings and none of its packages. To install those again
would need every registry and archive that they came from, and would hide what the one package changes.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from dshconf.base.errors import DshconfError
from dshconf.base.messages import joined, msg
from dshconf.boot.pnpm import failure, read_config, run_pnpm
from dshconf.boot.process.background import Ended
from dshconf.boot.trial_install.builds import (
    BUILD_SETTINGS,
    Build,
    earlier_builds,
    install_record,
    new_builds,
    undecided,
)
from dshconf.boot.trial_install.project import Project
from dshconf.home.profiles import LOCK_FILE
from dshconf.syntax.limits import INSTALL_SECONDS
from dshconf.syntax.values import Mapping, value_at

_TO_ROOT, _HOISTED = "--workspace-root", "node-linker=hoisted"
_ANY_PACKAGE = "any-package"
_TOO_YOUNG = "minimumReleaseAge"  # pnpm's errors name the setting, under codes that differ by version


@dataclass
class Fetched:
    """A package that pnpm has fetched, and what that took."""

    modules: Path  # a flat node_modules
    is_hoisted: bool = False  # whether the profile's own is flat too
    major: int = 0  # the version of pnpm
    refuses_root: bool = False  # pnpm adds to the root of this workspace only if it is told to
    unread_settings: list[str] = field(default_factory=list)  # dsh's, as lines of .npmrc, if that pnpm ignores them
    needs_block_style: bool = False  # pnpm has to edit its settings, and cannot as they are written
    has_other_store: bool = False  # the profile was installed by a pnpm whose store has another format
    builds: list[Build] = field(default_factory=list)  # those that were left out
    undecided: list[Build] = field(default_factory=list)  # those for which the real add fails
    takes_decisions: bool = False  # `--allow-build` can record either answer for these

    @property
    def root_options(self) -> list[str]:
        if not self.refuses_root:
            return []
        return [_TO_ROOT, *(f"--config.{setting}" for setting in self.unread_settings)]


def fetch(program: list[str], project: Project, name: str, spec: str, replaced: Collection[str]) -> Fetched:
    """Add `name: spec`, or the bare name. The profile would lose its present copies of the `replaced`."""
    stack, fetched = project.stack, Fetched(project.directory / "node_modules")
    project.write_manifest(name, spec)
    project.write_settings(also=("nodeLinker", *BUILD_SETTINGS))
    config = _config(program, project)
    project.write_settings()  # nothing that allows a script is there during an install
    earlier = install_record(stack, stack.profile.directory)

    def add(*options: str) -> Ended:
        words = [*program, "add", name, *fetched.root_options, *options]
        if not project.is_workspace:
            words.append(_TO_ROOT)
        return run_pnpm(words, stack.selection.inherited, project.directory, project.folder, INSTALL_SECONDS)

    has_lockfile = project.copy_lockfile()
    ended = add()
    if _failed_with(ended, "ERR_PNPM_ADDING_TO_ROOT"):
        fetched.refuses_root = True
        fetched.unread_settings = _unread_settings(project, config, earlier)
        ended = add()
    if _failed_with(ended, "UNSUPPORTED_INLINE_BLOCK"):
        fetched.needs_block_style = True
        project.write_settings(block_style=True)
        ended = add()
    if ended.status and has_lockfile and not _failed_with(ended, _TOO_YOUNG):
        # pnpm may check every locked package, and here it has no cache to answer for a registry that is away.
        (project.directory / LOCK_FILE).unlink(missing_ok=True)
        ended = add()
    if ended.status != 0 or not os.path.isfile(fetched.modules / name / "package.json"):
        raise _cannot_install(project, name, spec, ended)

    record = install_record(stack, project.directory)
    version = re.match(r"pnpm@(\d+)", str(record.get("packageManager")))
    fetched.major = int(version[1]) if version else 0
    fetched.is_hoisted = config.get("nodeLinker") == "hoisted" or _HOISTED in fetched.unread_settings
    fetched.has_other_store = _stores_differ(earlier, record)
    fetched.builds = new_builds(project, record)
    staying = [build for build in earlier_builds(earlier, fetched.major) if build.name not in replaced]
    fetched.undecided = undecided([*fetched.builds, *staying], config, stack.profile.manifest, fetched.major)
    # Not every pnpm knows this form of the option, or can write it to every file.
    if fetched.undecided and add(f"--allow-build=!{_ANY_PACKAGE}").status == 0:
        fetched.takes_decisions = value_at(_config(program, project), "allowBuilds", _ANY_PACKAGE) is False
    return fetched


def _config(program: list[str], project: Project) -> Mapping:
    return read_config(program, project.stack.selection.inherited, project.directory, project.folder)


def _unread_settings(project: Project, config: Mapping, earlier: Mapping) -> list[str]:
    """Return what dsh sets in the workspace file, if this pnpm reads no settings there."""
    settings = []
    if project.settings.get("autoInstallPeers") is False and "autoInstallPeers" not in config:
        settings.append("auto-install-peers=false")  # or a plugin gets its own copies of dsh's packages
    is_unread = project.settings.get("nodeLinker") == "hoisted" and "nodeLinker" not in config
    if is_unread and earlier.get("nodeLinker", "hoisted") == "hoisted":
        settings.append(_HOISTED)
    return settings


def _stores_differ(earlier: Mapping, now: Mapping) -> bool:
    """A store's path ends in its format, such as v10. Only pnpm 10 replaces what 9 has installed, unasked."""
    old, new = (re.search(r"v\d+$", str(record.get("storeDir"))) for record in (earlier, now))
    return bool(old and new and old[0] != new[0] and (old[0], new[0]) != ("v3", "v10"))


def _failed_with(ended: Ended, word: str) -> bool:
    return bool(ended.status) and word in ended.stderr


def _cannot_install(project: Project, name: str, spec: str, ended: Ended) -> DshconfError:
    message = msg("pnpm cannot install {package}", package=name)
    if ended.status is None:
        message = msg("pnpm has not installed {package} after {seconds:g} s", package=name, seconds=INSTALL_SECONDS)
    hint = msg("check that pnpm reaches your registry, and that the versions exist")
    if _failed_with(ended, _TOO_YOUNG):
        hint = msg(
            "wait until the release that pnpm names is old enough, or list it under minimumReleaseAgeExclude in {file}",
            file=project.settings_file,
        )
    if not spec.startswith(("file:", "link:")) and (project.stack.runtime.machine.cwd / name).is_dir():
        hint = joined([hint, msg("for the folder of that name, write ./{name}", name=name)], "; ")
    return failure(message, hint, ended, project.directory)
