"""The files with which dsh starts a profile."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.messages import msg
from dshconf.editing.writes import Write, planned_bytes
from dshconf.fs.atomic import create
from dshconf.home.pending import Pending
from dshconf.home.profiles import PATCH_FILE
from dshconf.home.stack import Selection
from dshconf.runtime.installation import Runtime

_STARTER_PATCH = b"# This profile's own patches. dsh applies them after its bundles.\n[]\n"
_PNPM_SETTINGS = b"packages:\n  - .\n\nnodeLinker: hoisted\nautoInstallPeers: false\n"


def package_name(profile: str) -> str:
    return f"dsh-profile-{profile}"


def starter_files(name: str, bundles: Sequence[str], runtime: Runtime, like: str) -> dict[str, bytes]:
    """Make the files of a profile `like` a shipped one. The manifest, which makes it a profile, comes last."""
    settings: dict[str, object] = {"bundles": list(bundles)}
    if runtime.behaviour.checks_patch_reload:
        settings["patchReload"] = "live" if like == "web" else "startup"
    manifest = {"name": package_name(name), "private": True, "dependencies": {}, "dsh": {"profile": settings}}
    return {
        "pnpm-workspace.yaml": _PNPM_SETTINGS,
        PATCH_FILE: _STARTER_PATCH,
        "package.json": (json.dumps(manifest, indent=2, ensure_ascii=False) + "\n").encode(),
    }


def add_starters(files: dict[str, bytes], folder: Path) -> None:
    """Write the starters that a folder lacks. The patch is private, since dsh saves keys in it."""
    for name, data in files.items():
        create(folder / name, data, durable=False, private=name == PATCH_FILE)


def profile_dir(selection: Selection) -> Path:
    return selection.home / "profiles" / selection.profile


def scaffold(selection: Selection) -> tuple[Write, ...]:
    """Plan to write what is missing of a shipped profile that dsh has not created yet."""
    name, folder = selection.profile, profile_dir(selection)
    bundles = selection.runtime.stock_bundles(name)
    if not bundles or os.path.exists(folder / "package.json"):
        return ()
    if selection.runtime.is_apps_alone(name):
        message = msg("the desktop app has not created its profile in {home} yet", home=selection.home)
        raise refusal("unknown-profile", message, msg("open the app once and quit it, or edit the home patch"))
    files = starter_files(name, bundles, selection.runtime, name)
    return tuple(Write(folder / file, None, data) for file, data in files.items() if not os.path.exists(folder / file))


def starting_bytes(file: Path, created: Sequence[Write], pending: Pending) -> bytes | None:
    """Return what a file holds once the scaffold stands, and the earlier steps of a plan are made."""
    data = planned_bytes(file, pending)
    if data is None:
        return next((write.after for write in created if write.file == file), None)
    return data
