"""Run dsh out of sight, for a limited time, and leave none of its processes behind."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dshconf.errors import cannot_start

# The probe lists here the process groups that dsh starts beside its own.
CHILDREN_FILE = "children.json"
REPORT_FILE = "report.json"
_TICK_SECONDS = 0.2
_LONGEST_STDERR = 1 << 20
# A second fence behind the probe's. `fetch` refuses port 9 without even connecting.
_NOWHERE = "http://127.0.0.1:9"
_ENDPOINTS = (
    "DEEPSEEK_BASE_URL",
    "DEEPSEEK_SEARCH_BASE_URL",
    "DSH_TELEMETRY_OTLP_URL",
    "DSH_PRODUCT_ANALYTICS_OTLP_URL",
)


@dataclass(frozen=True)
class Ended:
    status: int | None  # None if it had to be killed
    stderr: str
    seconds: float


def run_background(
    command: Sequence[str] | str,
    env: Mapping[str, str],
    cwd: Path,
    folder: Path,
    timeout: float,
    tick: Callable[[], None],
    *,
    home: Path,
    users_own: bool = False,
    output: Path | None = None,
) -> Ended:
    """Run a command on a dsh `home` in the scratch `folder`, calling `tick` a few times a second.

    A command of the user's own keeps its endpoints and gets no input, and its output counts as its errors do.
    Any other's output goes to the file `output`, or nowhere.
    """
    # A killed wheel leaves the files that it unpacked at start-up.
    (temporary := folder / "tmp").mkdir(exist_ok=True)
    contained = {
        **env,
        **dict.fromkeys(() if users_own else _ENDPOINTS, _NOWHERE),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)),
        "DSH_HOME": str(home),
    }
    began = time.monotonic()
    # A file, since a pipe would stay open for as long as any grandchild lives.
    with open(folder / "stderr", "w+b") as stderr, open(output or os.devnull, "wb") as stdout:
        process = _start(command, contained, cwd, stdout.fileno(), stderr.fileno(), users_own=users_own)
        try:
            status = _wait(process, began + timeout, folder / REPORT_FILE, tick)
        finally:
            _kill(process, folder)
        stderr.seek(0)
        return Ended(status, stderr.read(_LONGEST_STDERR).decode("utf-8", "replace"), time.monotonic() - began)


def read_json(file: Path) -> Any:
    """Read what a plugin of ours has written to `file` so far, or None."""
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError):
        return None


def _start(
    command: Sequence[str] | str, env: Mapping[str, str], cwd: Path, stdout: int, stderr: int, *, users_own: bool
) -> subprocess.Popen[bytes]:
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        # The `sdk` and `acp` apps leave as soon as their input ends, so it is held open.
        return subprocess.Popen(
            command,
            env=env,
            cwd=cwd,
            shell=isinstance(command, str),
            stdin=subprocess.DEVNULL if users_own else subprocess.PIPE,
            stdout=stderr if users_own else stdout,
            stderr=stderr,
            start_new_session=sys.platform != "win32",
            creationflags=flags,
        )
    except OSError as error:
        raise cannot_start(command[0], error) from None


def _wait(process: subprocess.Popen[bytes], deadline: float, report: Path, tick: Callable[[], None]) -> int | None:
    while (left := deadline - time.monotonic()) > 0:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(min(left, _TICK_SECONDS))
        # After a failed boot, the `sdk` app of 0.1.x stays for as long as its input is open.
        if process.stdin and report.exists():
            process.stdin.close()
        tick()
    return None


def _kill(process: subprocess.Popen[bytes], folder: Path) -> None:
    # On Windows a finished process's id may be another's already; Node's own children died with it.
    if sys.platform != "win32" or process.poll() is None:
        _kill_tree(process.pid)
    process.wait()
    for child in read_json(folder / CHILDREN_FILE) or ():
        _kill_tree(child)
    if process.stdin:
        process.stdin.close()


def _kill_tree(leader: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(leader)], capture_output=True, check=False)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
