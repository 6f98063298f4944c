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

from filelock import FileLock, Timeout

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, Location, notice
from dshconf.base.messages import EMPTY, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.scratch import private_dir
from dshconf.home.stack import Selection, load_stack
from dshconf.inspection import Inspection
from dshconf.mount.config_schemas import held_at
from dshconf.operations.overlay import Overlays, read_with_overlays
from dshconf.operations.session import Session, operation
from dshconf.rescue.launch.isolated_home import (
    API_KEY,
    IsolatedCopy,
    Isolation,
    isolated_home,
    plan_isolation,
    with_restrictions,
)
from dshconf.review.comparison.compare import compare
from dshconf.review.comparison.widening import Widening, key_of
from dshconf.runtime.files import Texts
from dshconf.runtime.roles import DEFAULT_MODEL, SDK_SERVER
from dshconf.syntax.values import same, value_at
from dshconf.syntax.writer import to_yaml

_GRACE_SECONDS = 10
# The SDK sets these from its own `api_key` and `base_url`.
_FROM_THE_SDK = (API_KEY, "DEEPSEEK_BASE_URL")


class SdkHome(NamedTuple):
    """A home that is ready to boot. Closing `held` ends any dsh that runs in it, and removes it."""

    home: IsolatedCopy
    launcher: Path
    patches: tuple[str, ...]
    cwd: Path  # empty: dsh loads the .env of the folder that it starts in, and an application's often holds secrets
    route: Mapping[str, str]  # the provider and the model, if the user chose them
    held: contextlib.ExitStack


@operation
def isolate(
    session: Session, full: Inspection, selection: Selection, overlays: Overlays, env: Mapping[str, str]
) -> SdkHome:
    """Make a home with the bundles of `selection` and its overlays. `full` is the same profile with all its layers.

    It keeps the restrictions and the model route of the user's patches, and refuses if it cannot.
    """
    # It stands for the empty folder in which dsh will start, and likewise has no .env.
    machine = replace(session.machine, cwd=private_dir(session.machine, "isolated"))
    runtime = replace(selection.runtime, machine=machine)
    alone = replace(selection, runtime=runtime, user_layers=False, platform=None, env={**selection.env, **env})
    bundles = read_with_overlays(session, alone, ())
    if skipped := bundles.stack.skipped:
        # dsh would go on without the bundle, and so without whatever it restricts.
        raise DshconfError(*(replace(problem, severity="error") for problem in skipped))
    written = load_stack(replace(selection, platform=None, env=alone.env), Texts(dict(full.stack.texts.seen)))
    users = session.register(Inspection(written))
    restricted = with_restrictions(plan_isolation(bundles), users, with_model=True)
    isolation = _with_overlays(session, restricted, alone, overlays) if overlays else restricted
    booted = isolation.booted(isolation.carried.patches)
    _refuse_widenings(users, restricted, booted)
    route = _route(booted)
    session.note(*_remarks(full, isolation.inspection), *isolation.notices, *_kept(isolation))
    with contextlib.ExitStack() as held:
        home = held.enter_context(isolated_home(isolation, session.tell))
        in_memory = (file for file in home.overlays if file not in selection.overlays)
        copies = {file: home.folder / f"overlay-{number}.yml" for number, file in enumerate(in_memory, 1)}
        for file, copy in copies.items():
            copy.write_text(isolation.stack.texts.seen[str(file)], encoding="utf-8")
        (cwd := home.folder / "cwd").mkdir()
        launcher, plan = _write_launcher(home)
        home.before_removal(lambda: _end_processes(plan))
        patches = tuple(str(copies.get(file, file)) for file in home.overlays)
        return SdkHome(home, launcher, patches, cwd, route, held.pop_all())


def _with_overlays(session: Session, restricted: Isolation, alone: Selection, overlays: Overlays) -> Isolation:
    """Make the overlays on top of the restrictions, so that a config which they restate keeps those."""
    below = alone.runtime.machine.cwd / "<restrictions>"
    texts = Texts({str(below): to_yaml(restricted.carried.patches)})
    stack = read_with_overlays(session, replace(alone, overlays=(below, *alone.overlays)), overlays, texts).stack
    selection = replace(stack.selection, overlays=stack.selection.overlays[1:])
    layers = tuple(layer for layer in stack.layers if layer.name != str(below))
    isolation = plan_isolation(Inspection(replace(stack, selection=selection, layers=layers)))
    return replace(isolation, carried=restricted.carried, passed=restricted.passed)


def _refuse_widenings(users: Inspection, restricted: Isolation, booted: Inspection) -> None:
    """Raise for each restriction that could not be carried over, unless an overlay restates it or sets its key."""
    rows = {key_of(row): row for row in booted.rows}

    def is_overlaid(widening: Widening) -> bool:
        if widening.row is None:
            return widening not in compare(users, booted, boots=True).widens
        if not (widening.key and key_of(widening.row) in rows):
            return False
        return not same(
            value_at(widening.row.data, *widening.key), value_at(rows[key_of(widening.row)].data, *widening.key)
        )

    hint = msg("correct that line, or load the profile with user_layers=False and put what you need in an overlay")
    findings = []
    for widening in restricted.carried.widenings:
        if not is_overlaid(widening):
            message = msg("an isolated home cannot keep this restriction: {loss}", loss=widening.message)
            findings.append(Finding("protection-left-out", "error", message, hint, widening.location))
    if findings:
        raise DshconfError(*findings)


def _route(booted: Inspection) -> dict[str, str]:
    """The SDK asks for its own provider and model, whatever the profile's are, unless it is given them."""
    chooser = booted.tree.setting(DEFAULT_MODEL)[0]
    if chooser is None or booted.mount.inputs.is_shipped(chooser.origin_of("config")):
        return {}
    route = {key: held_at(booted.tree.config(chooser), key) for key in ("provider", "model")}
    for key, value in route.items():
        if not isinstance(value, str):
            message = msg(
                'the SDK must be given a {key}, and row "{row}" names none that can be read before a boot',
                key=key,
                row=chooser.label,
            )
            hint = msg("write config.{key} out", key=key)
            raise refusal("bad-model-route", message, hint, chooser.origin_of("config", key))
    return route


def _kept(isolation: Isolation) -> list[Finding]:
    """The next step of these notices is an option that only the command has."""
    return [replace(finding, hint=EMPTY) for finding in isolation.carried.notices]


def _remarks(full: Inspection, alone: Inspection) -> Iterator[Finding]:
    left_out = {
        "profile": msg("an isolated home keeps only the restrictions and the model of the profile patch"),
        "home": msg("an isolated home keeps only the restrictions and the model of the home patch"),
    }
    for layer in full.stack.layers:
        if layer.kind in left_out and (layer.patch_count or layer.problems):
            hint = msg("put what you need in an overlay")
            yield notice("layer-left-out", left_out[layer.kind], hint, Location(layer.name, layer.name))
    if not any(row.name == SDK_SERVER for row in alone.rows):
        message = msg("no row uses {plugin}, so the SDK may get no answer", plugin=SDK_SERVER)
        yield notice("no-sdk-server", message, msg("use a profile that is built on sdk or sdk-minimal"))


def _write_launcher(home: IsolatedCopy) -> tuple[Path, Path]:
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
