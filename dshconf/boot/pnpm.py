"""Run the user's real pnpm, so that it writes only to a scratch folder and runs no package's code."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import tarfile
from collections import abc
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, Location, Related
from dshconf.base.messages import Message, msg, verbatim
from dshconf.boot.process.background import Ended, run_background
from dshconf.fs.scratch import scratch_dir
from dshconf.home.drafts import IGNORE_FILES
from dshconf.home.profiles import PNPM_SETTINGS
from dshconf.home.stack import Stack
from dshconf.syntax.limits import INSTALL_SECONDS, PACK_SECONDS
from dshconf.syntax.values import Mapping, jsonable

# On the command line they outrank every file and variable. The paths are relative, so that cmd.exe has none to quote.
_FORCED = {
    "ignore-scripts": "true",
    "ignore-pnpmfile": "true",
    "node-linker": "hoisted",
    "store-dir": "../store",
    "cache-dir": "../cache",
    "state-dir": "../state",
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
# This path has to be absolute, or pnpm 9 overlooks the overrides of package.json. Variables outrank every file too.
_LOCKFILE_DIR = ("npm_config_lockfile_dir", "pnpm_config_lockfile_dir")
# Packing needs no download, but pnpm fetches the Node.js that a setting names, and Corepack fetches pnpm itself.
_OWN_NODE, _NO_COREPACK_FETCH = "--config.use-node-version=", {"COREPACK_ENABLE_NETWORK": "0"}
_MOST_LINES = 8


def find_pnpm(stack: Stack, message: Message) -> list[str]:
    """Return the words that start it, or refuse with this message."""
    program = shutil.which("pnpm", path=stack.selection.inherited.get("PATH", os.defpath))
    if not program:
        raise refusal("no-pnpm", message, msg("install it with `npm install --global pnpm`, or `corepack enable pnpm`"))
    # Installed with scripts off, pnpm 12 is a shell script without a shebang.
    with contextlib.suppress(OSError), open(program, "rb") as file:
        if os.name != "nt" and file.read(2) == b"# ":
            return ["/bin/sh", program]
    return [program]


def read_config(program: list[str], variables: abc.Mapping[str, str], project: Path, folder: Path) -> Mapping:
    """Ask pnpm for the settings that it takes from all its files and variables. The keys are in camel case."""
    words = [*program, "config", "list", "--json"]
    ended = run_pnpm(words, variables, project, folder, INSTALL_SECONDS, unforced=("ignore-scripts", "node-linker"))
    # The answer may hold tokens, so it is never shown. What stops this command stops the install too, which says why.
    start = re.search(r"^\{", ended.stderr, re.MULTILINE)
    try:
        config = json.JSONDecoder().raw_decode(ended.stderr, start.start())[0] if start else {}
    except ValueError:
        return {}
    return {re.sub(r"-(\w)", lambda dash: dash[1].upper(), key): value for key, value in config.items()}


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
            for name in IGNORE_FILES:
                if os.path.isfile(package / parent / name):
                    shutil.copyfile(package / parent / name, project / parent / name)
        for file in files:
            (project / file).touch()
        text = json.dumps(jsonable({"name": "draft", "version": "1.0.0", **choosing}))
        (project / "package.json").write_text(text, encoding="utf-8")
        (folder / PNPM_SETTINGS).write_text("{}", encoding="utf-8")  # so that pnpm looks for no workspace above
        env = {**stack.selection.inherited, **_NO_COREPACK_FETCH}
        ended = run_pnpm([*program, "pack", "--pack-destination", "..", _OWN_NODE], env, project, folder, PACK_SECONDS)
        if ended.status != 0 or not (folder / "draft-1.0.0.tgz").exists():
            message = msg("`pnpm pack` failed")
            if ended.status is None:
                message = msg("`pnpm pack` has not finished after {seconds:g} s", seconds=PACK_SECONDS)
            raise failure(message, msg("run `pnpm pack` in the folder to see why"), ended, project)
        with tarfile.open(folder / "draft-1.0.0.tgz", encoding="utf-8") as archive:
            return {name.removeprefix("package/") for name in archive.getnames()}


def run_pnpm(
    words: list[str],
    variables: abc.Mapping[str, str],
    project: Path,
    folder: Path,
    seconds: float,
    unforced: abc.Container[str] = (),
) -> Ended:
    command = [*words, *(f"--config.{key}={value}" for key, value in _FORCED.items() if key not in unforced)]
    env = {name: value for name, value in variables.items() if name.lower().replace("-", "_") not in _LOCKFILE_DIR}
    env |= dict.fromkeys(_LOCKFILE_DIR, str(project))
    env |= {"PNPM_HOME": str(folder / "pnpm"), "npm_config_cache": str(folder / "cache")}
    return run_background(command, env, project, folder, seconds, lambda: None, home=folder, users_own=True)


def failure(message: Message, hint: Message, ended: Ended, project: Path) -> DshconfError:
    """Refuse with pnpm's last words. They are in English, and so is what stands there for the scratch folder."""
    lines = (line.strip().replace(str(project), "the profile") for line in ended.stderr.splitlines())
    said = [line for line in lines if line and "Progress: " not in line and not line.startswith("at ")]
    related = tuple(Related(Location(None, None), verbatim(line)) for line in said[-_MOST_LINES:])
    return DshconfError(Finding("install-failed", "error", message, hint, None, related))
