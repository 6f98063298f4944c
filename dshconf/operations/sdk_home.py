"""An isolated home for a dsh that the official SDK starts."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from dshconf.errors import DshconfError
from dshconf.findings import Finding, Location, notice
from dshconf.inspection import Inspection
from dshconf.installation.home.stack import Selection
from dshconf.installation.runtime.roles import SDK_SERVER
from dshconf.operations.overlay import Overlays, read_with_overlays
from dshconf.operations.session import Session, operation
from dshconf.running.homes.isolated import API_KEY, IsolatedHome, isolated_home, plan_isolation
from dshconf.running.homes.scratch import private_dir

_GRACE_SECONDS = 10
# The SDK sets these from its own `api_key` and `base_url`.
_FROM_THE_SDK = (API_KEY, "DEEPSEEK_BASE_URL")


class SdkHome(NamedTuple):
    """A home that is ready to boot. Closing `held` ends any dsh that runs in it, and removes it."""

    home: IsolatedHome
    launcher: Path
    patches: tuple[str, ...]
    cwd: Path  # empty: dsh loads the .env of the folder that it starts in, and an application's often holds secrets
    held: contextlib.ExitStack


@operation
def isolate(
    session: Session, full: Inspection, selection: Selection, overlays: Overlays, env: Mapping[str, str]
) -> SdkHome:
    """Make a home with the bundles of `selection` and its overlays. `full` is the same profile with all its layers."""
    # It stands for the empty folder in which dsh will start, and likewise has no .env.
    machine = replace(session.machine, cwd=private_dir(session.machine, "isolated"))
    runtime = replace(selection.runtime, machine=machine)
    alone = replace(selection, runtime=runtime, user_layers=False, platform=None, env={**selection.env, **env})
    inspection = read_with_overlays(session, alone, overlays)
    if skipped := inspection.stack.skipped:
        # dsh would go on without the bundle, and so without whatever it restricts.
        raise DshconfError(*(replace(problem, severity="error") for problem in skipped))
    isolation = plan_isolation(inspection)
    session.note(*_remarks(full, isolation.inspection), *isolation.notices)
    with contextlib.ExitStack() as held:
        home = held.enter_context(isolated_home(isolation, session.tell))
        in_memory = (file for file in home.overlays if file not in selection.overlays)
        written = {file: home.folder / f"overlay-{number}.yml" for number, file in enumerate(in_memory, 1)}
        for file, copy in written.items():
            copy.write_text(inspection.stack.texts.seen[str(file)], encoding="utf-8")
        (cwd := home.folder / "cwd").mkdir()
        launcher, plan = _write_launcher(home)
        home.before_removal(lambda: _end_processes(plan))
        patches = tuple(str(written.get(file, file)) for file in home.overlays)
        return SdkHome(home, launcher, patches, cwd, held.pop_all())


def _remarks(full: Inspection, alone: Inspection) -> Iterator[Finding]:
    for layer in full.stack.layers:
        if layer.kind in ("profile", "home") and (layer.patch_count or layer.problems):
            message, hint = f"an isolated home leaves out the {layer.kind} patch", "put what you need in an overlay"
            yield notice("layer-left-out", message, hint, Location(layer.name, layer.name))
    if not any(row.name == SDK_SERVER for row in alone.rows):
        message = f"no row uses {SDK_SERVER}, so the SDK may get no answer"
        yield notice("no-sdk-server", message, "use a profile that is built on sdk or sdk-minimal")


def _write_launcher(home: IsolatedHome) -> tuple[Path, Path]:
    """Write the script that starts dsh, and its plan. The SDK takes one executable and no arguments."""
    (folder := home.folder / "launcher").mkdir()
    plan = folder / "plan.json"
    variables = [*home.environment, *_FROM_THE_SDK]
    plan.write_text(json.dumps({"program": home.program, "variables": variables}), encoding="utf-8")
    launcher = str(Path(__file__).with_name("sdk_launcher.py"))
    if sys.platform == "win32":
        from distlib.scripts import ScriptMaker

        # An .exe, as pip makes them. cmd.exe would read a batch file in the console's code page, and act on any
        # `%` or `&` in the arguments.
        start = f"sys.argv.insert(1, {str(plan)!a})\nrunpy.run_path({launcher!a}, run_name='__main__')"
        (folder / "dsh.py").write_bytes(f"#!python -I -S\nimport runpy, sys\n{start}\n".encode())
        return Path(ScriptMaker(str(folder), str(folder / "bin")).make("dsh.py")[0]), plan
    words = shlex.join([sys.executable, "-I", "-S", launcher, str(plan)])
    (script := folder / "dsh").write_bytes(os.fsencode(f'#!/bin/sh\nexec {words} "$@"\n'))
    script.chmod(0o700)
    return script, plan


def _end_processes(plan: Path) -> None:
    """A lock that is still held proves that the process of that id is the dsh which took it."""
    plan.unlink(missing_ok=True)
    for file in plan.parent.glob("*.pid"):
        if not _is_released(file, 0):
            _stop(int(file.stem), gently=True)
            if not _is_released(file, _GRACE_SECONDS):
                _stop(int(file.stem), gently=False)
                _is_released(file, _GRACE_SECONDS)


def _is_released(file: Path, seconds: float) -> bool:
    try:
        with FileLock(file, timeout=seconds):
            return True
    except Timeout:
        return False


def _stop(process: int, *, gently: bool) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process)], capture_output=True, check=False)
    else:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGTERM if gently else signal.SIGKILL)
