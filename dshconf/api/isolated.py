"""An isolated home for a dsh that the official SDK starts."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from dshconf import findings as internal
from dshconf.api.results import Finding
from dshconf.running.homes import isolated as running

_GRACE_SECONDS = 10
# The SDK sets these from its own `api_key` and `base_url`.
_FROM_THE_SDK = (running.API_KEY, "DEEPSEEK_BASE_URL")


class IsolatedHome:
    """A temporary home, from `Profile.isolated()`. Use it in a `with` block, or call `close()`."""

    def __init__(
        self, isolation: running.Isolation, in_memory: Mapping[Path, str], notices: tuple[Finding, ...]
    ) -> None:
        self._notices, self._owner, self._closing = notices, os.getpid(), threading.Lock()
        self._left_out: list[internal.Finding] = []
        with contextlib.ExitStack() as held:
            self._home = home = held.enter_context(running.isolated_home(isolation, self._left_out.append))
            written = {file: home.folder / f"overlay-{number}.yml" for number, file in enumerate(in_memory, 1)}
            for file, text in in_memory.items():
                written[file].write_text(text, encoding="utf-8")
            self._patches = tuple(str(written.get(file, file)) for file in home.overlays)
            (home.folder / "cwd").mkdir()
            self._launcher, plan = _write_launcher(home)
            home.before_removal(lambda: _end_processes(plan))
            self._held = held.pop_all()
        self._closed = False
        # This also keeps the home from the garbage collector, when only its arguments are still held.
        atexit.register(self.close)

    def __repr__(self) -> str:
        return f"<dshconf.IsolatedHome {'closed' if self._closed else self.path}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def path(self) -> Path:
        """The child's `DSH_HOME`. Copy what you want to keep of it, such as sessions, before closing."""
        return self._home.home

    @property
    def notices(self) -> tuple[Finding, ...]:
        """What was left out or worked around."""
        return self._notices

    @property
    def arguments(self) -> dict[str, Any]:
        """For `DeepSeekHarness(**home.arguments)`. Its `env` holds the child's variables, unmasked."""
        if self._closed:
            raise ValueError("this isolated home has been closed")
        return {
            "dsh_bin": str(self._launcher),
            "dsh_home": str(self.path),
            "profile": self._home.profile,
            "patches": self._patches,
            "env": dict(self._home.environment),
            # dsh loads the .env of the folder that it starts in, and an application's often holds its own secrets.
            "runtime_cwd": str(self._home.folder / "cwd"),
        }

    def close(self) -> None:
        """End any dsh that still runs in the home, wait for it, and remove the home. A second call does nothing."""
        if os.getpid() != self._owner:
            import ctypes

            # A forked worker leaves its parent's home alone. Even collecting the context at exit would remove it.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._held))
            return
        with self._closing:
            self._closed = True
            atexit.unregister(self.close)
            self._held.close()


def _write_launcher(home: running.IsolatedHome) -> tuple[Path, Path]:
    """The SDK takes one executable and no arguments, hence a script. Returns it and its plan."""
    (folder := home.folder / "launcher").mkdir()
    plan = folder / "plan.json"
    variables = [*home.environment, *_FROM_THE_SDK]
    plan.write_text(json.dumps({"program": home.program, "variables": variables}), encoding="utf-8")
    launcher = str(Path(__file__).with_name("launcher.py"))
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
