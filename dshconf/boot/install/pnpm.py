"""Have the real pnpm fetch a package and its dependencies, or pack one, and run none of their code.

A fetch goes into an empty project, which has the profile's settings and none of its packages. To install those again
would need every registry and archive that they came from, and would hide what the one package changes.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import tarfile
from collections import abc
from pathlib import Path
from typing import NamedTuple

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, Location, Related
from dshconf.base.messages import Message, joined, msg, verbatim
from dshconf.boot.process.background import Ended, run_background
from dshconf.fs.scratch import scratch_dir
from dshconf.home.stack import Stack
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.limits import INSTALL_SECONDS, PACK_SECONDS
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import Mapping, jsonable, value_at

_SETTINGS_FILE = "pnpm-workspace.yaml"
_OF_A_NEW_PROFILE: Mapping = {"nodeLinker": "hoisted", "autoInstallPeers": False}
# The settings that choose packages. The others say where to write, or load code.
_CHOOSING = """autoInstallPeers blockExoticSubdeps catalog catalogs ignoredOptionalDependencies minimumReleaseAge
    minimumReleaseAgeExclude overrides packageExtensions peerDependencyRules registries registry resolutionMode
    strictPeerDependencies supportedArchitectures trustPolicy trustPolicyExclude"""
# On the command line they outrank every file and variable. The paths are relative, so that cmd.exe has none to quote.
_FORCED = {
    "ignore-scripts": "true",
    "ignore-pnpmfile": "true",
    "node-linker": "hoisted",
    "store-dir": "../store",
    "cache-dir": "../cache",
    "state-dir": "../state",
    "lockfile-dir": ".",
    "modules-dir": "node_modules",
    "virtual-store-dir": "node_modules/.pnpm",
    "enable-global-virtual-store": "false",
    "frozen-lockfile": "false",
    "manage-package-manager-versions": "false",
    "update-notifier": "false",
    "fetch-retries": "0",
    "color": "false",
    "reporter": "append-only",
}
# Packing needs no download, but pnpm fetches the Node.js that a setting names, and Corepack fetches pnpm itself.
_OWN_NODE, _NO_COREPACK_FETCH = "--config.use-node-version=", {"COREPACK_ENABLE_NETWORK": "0"}
_MOST_LINES = 8


class Fetched(NamedTuple):
    modules: Path  # a flat node_modules
    is_hoisted: bool  # whether the profile's own is flat too


def find_pnpm(stack: Stack, message: Message) -> str:
    """Return the program, or refuse with this message."""
    if program := shutil.which("pnpm", path=stack.selection.inherited.get("PATH", os.defpath)):
        return program
    raise refusal("no-pnpm", message, msg("install it with `npm install --global pnpm`, or `corepack enable pnpm`"))


def fetch(program: str, stack: Stack, name: str, spec: str, folder: Path) -> Fetched:
    """Install the dependency `name: spec` below `folder`, which also takes pnpm's store and caches."""
    (project := folder / "project").mkdir(parents=True)
    settings = _settings(stack)
    chosen = {key: settings[key] for key in _CHOOSING.split() if key in settings}
    # With this file here, pnpm looks for no workspace above.
    (project / _SETTINGS_FILE).write_text(json.dumps(jsonable({"packages": ["."], **chosen})), encoding="utf-8")
    (project / "package.json").write_text(json.dumps({"private": True, "dependencies": {name: spec}}), encoding="utf-8")
    with contextlib.suppress(FileNotFoundError):
        shutil.copyfile(stack.profile.directory / ".npmrc", project / ".npmrc")  # registries, and their tokens
    ended = _run([program, "install"], stack.selection.inherited, project, folder, INSTALL_SECONDS)
    if ended.status != 0 or not os.path.isfile(project / "node_modules" / name / "package.json"):
        message = msg("pnpm cannot install {package}", package=name)
        if ended.status is None:
            message = msg("pnpm has not installed {package} after {seconds:g} s", package=name, seconds=INSTALL_SECONDS)
        hint = msg("check that pnpm reaches your registry, and that the versions exist")
        if (stack.runtime.machine.cwd / name).is_dir():
            hint = joined([hint, msg("for the folder of that name, write ./{name}", name=name)], "; ")
        raise _failure(message, hint, ended, project)
    return Fetched(project / "node_modules", settings.get("nodeLinker") == "hoisted")


def packed_files(stack: Stack, package: Path, files: list[str]) -> set[str]:
    """Return those of a package's files that `pnpm pack` takes. Each is a path inside the package.

    pnpm gets empty files of these names, the ignore files beside them, and a manifest without scripts or dependencies.
    """
    program = find_pnpm(stack, msg("only `pnpm pack` can tell, and no `pnpm` is on PATH"))
    manifest = stack.texts.optional_manifest(package / "package.json")
    choosing: Mapping = {key: manifest[key] for key in ("files", "main", "browser", "bin") if key in manifest}
    if re.match(r"pnpm@\d", str(manifest.get("packageManager"))):  # the version that Corepack is likely to have
        choosing["packageManager"] = manifest["packageManager"]
    with scratch_dir(stack.runtime.machine) as folder:
        project = folder / "project"
        for parent in {parent for file in ("package.json", *files) for parent in Path(file).parents}:
            (project / parent).mkdir(parents=True, exist_ok=True)
            for name in (".npmignore", ".gitignore"):
                if os.path.isfile(package / parent / name):
                    shutil.copyfile(package / parent / name, project / parent / name)
        for file in files:
            (project / file).touch()
        text = json.dumps(jsonable({"name": "draft", "version": "1.0.0", **choosing}))
        (project / "package.json").write_text(text, encoding="utf-8")
        (folder / _SETTINGS_FILE).write_text("{}", encoding="utf-8")  # so that pnpm looks for no workspace above
        env = {**stack.selection.inherited, **_NO_COREPACK_FETCH}
        ended = _run([program, "pack", "--pack-destination", "..", _OWN_NODE], env, project, folder, PACK_SECONDS)
        if ended.status != 0 or not (folder / "draft-1.0.0.tgz").exists():
            message = msg("`pnpm pack` failed")
            if ended.status is None:
                message = msg("`pnpm pack` has not finished after {seconds:g} s", seconds=PACK_SECONDS)
            raise _failure(message, msg("run `pnpm pack` in the folder to see why"), ended, project)
        with tarfile.open(folder / "draft-1.0.0.tgz", encoding="utf-8") as archive:
            return {name.removeprefix("package/") for name in archive.getnames()}


def _run(words: list[str], variables: abc.Mapping[str, str], project: Path, folder: Path, seconds: float) -> Ended:
    command = [*words, *(f"--config.{key}={value}" for key, value in _FORCED.items())]
    env = {**variables, "PNPM_HOME": str(folder / "pnpm"), "npm_config_cache": str(folder / "cache")}
    return run_background(command, env, project, folder, seconds, lambda: None, home=folder, users_own=True)


def _settings(stack: Stack) -> Mapping:
    file = stack.profile.directory / _SETTINGS_FILE
    if not os.path.exists(file):
        return {} if stack.profile.exists else _OF_A_NEW_PROFILE
    try:
        settings = read_yaml(stack.texts.read(file), stack.runtime.patch_parser).value
    except UnreadableError as error:
        message = msg("pnpm cannot read its settings: {cause}", cause=error.cause)
        raise refusal("install-failed", message, error.hint, Location(None, str(file), error.line)) from None
    in_manifest = value_at(stack.profile.manifest, "pnpm")
    return {key: value for each in (in_manifest, settings) if isinstance(each, dict) for key, value in each.items()}


def _failure(message: Message, hint: Message, ended: Ended, project: Path) -> DshconfError:
    """Refuse with pnpm's last words. They are in English, and so is what stands there for the scratch folder."""
    lines = (line.strip().replace(str(project), "the profile") for line in ended.stderr.splitlines())
    said = [line for line in lines if line and "Progress: " not in line and not line.startswith("at ")]
    related = tuple(Related(Location(None, None), verbatim(line)) for line in said[-_MOST_LINES:])
    return DshconfError(Finding("install-failed", "error", message, hint, None, related))
