"""Small homes that each put one question to a runtime, on a machine that has nothing of the user's."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dshconf.composition.layers import TELEMETRY_SWITCH
from dshconf.home.profiles import PATCH_FILE
from dshconf.home.stack import Selection
from dshconf.runtime.installation import Runtime
from dshconf.syntax.values import Value

PROFILE = "probe"
# Nothing else of the user's environment may shape a measurement, or end up in one.
_KEPT_VARIABLES = ("PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "LD_LIBRARY_PATH")


def probe_home(runtime: Runtime, folder: Path, files: Mapping[str, Value], profile: str = PROFILE) -> Selection:
    """Write a home into `folder`. The `files` are text or JSON, and lie in the profile, which may not exist yet."""
    (user := folder / "user").mkdir(parents=True)
    for name, content in files.items():
        file = folder / "home" / "profiles" / profile / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)
        file.write_text(content if isinstance(content, str) else json.dumps(content, ensure_ascii=False), "utf-8")
    env = {name: value for name, value in runtime.machine.environ.items() if name.upper() in _KEPT_VARIABLES}
    env |= {"HOME": str(user), "USERPROFILE": str(user), TELEMETRY_SWITCH: "1"}
    env["XDG_STATE_HOME"] = str(runtime.machine.state_dir.parent)
    env["XDG_CACHE_HOME"] = str(runtime.machine.cache_dir.parent)
    machine = replace(runtime.machine, environ=env, cwd=user, user_home=user)
    return Selection(replace(runtime, machine=machine, known=runtime.knowledge), folder / "home", profile, turn=False)


def profile_files(patches: Value = (), bundles: tuple[str, ...] = (), **settings: Value) -> dict[str, Value]:
    # For live reloading, 0.1.x would mount plugins of its own.
    profile = {"bundles": bundles, "patchReload": "startup"} | settings
    manifest = {"name": PROFILE, "version": "1.0.0", "private": True, "dsh": {"profile": profile}}
    return {"package.json": manifest, PATCH_FILE: patches}


def bundle_files(name: str, patches: Value, bundle: Mapping[str, Value] = {}, **fields: Value) -> dict[str, Value]:
    manifest = {"name": name, "version": "1.0.0", "dsh": {"bundle": {"patch": PATCH_FILE, **bundle}}} | fields
    return {f"node_modules/{name}/package.json": manifest, f"node_modules/{name}/{PATCH_FILE}": patches}
