"""Run dsh out of sight, for a limited time, and leave none of its processes behind."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dshconf.base.errors import refusal
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.boot.keeper.main import Order
from dshconf.boot.process.process_tree import KeptProcess, Streams, UnavailableError, start_kept
from dshconf.boot.process.relay import relaying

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


@frozen
class Ended:
    status: int | None  # None if it had to be killed
    stderr: str
    seconds: float
    saw_connections: bool = False  # those of all its processes were recorded


class Confinement(NamedTuple):
    """What the system is asked to seal. The fields are those of the keeper's `Order`."""

    rung: str
    with_network: bool
    writable: tuple[str, ...]


def shared_folder(folder: Path) -> Path:
    """Return the part of a scratch folder in which a sealed process can leave files for us."""
    (shared := folder / "shared").mkdir(exist_ok=True)
    return shared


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
    confinement: Confinement | None = None,
) -> Ended:
    """Run a command on a dsh `home` in the scratch `folder`, calling `tick` a few times a second.

    A command of the user's own keeps its endpoints and gets no input, and its output counts as its errors do.
    Any other's output goes to the file `output`, or nowhere.
    Raises UnavailableError, before anything has run, if the system does not give the `confinement`.
    """
    # A killed wheel leaves the files that it unpacked at start-up.
    (temporary := folder / "tmp").mkdir(exist_ok=True)
    contained = {
        **env,
        **dict.fromkeys(() if users_own else _ENDPOINTS, _NOWHERE),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)),
        "DSH_HOME": str(home),
    }
    shared = shared_folder(folder)
    words = command if isinstance(command, str) else list(command)
    order = Order(words, contained, str(folder), str(shared), *(confinement or ()))
    began = time.monotonic()
    # A file, since a pipe would stay open for as long as any grandchild lives.
    with open(folder / "stderr", "w+b") as stderr, open(output or os.devnull, "wb") as stdout:
        if users_own:
            streams = Streams(subprocess.DEVNULL, stderr.fileno(), stderr.fileno())
        else:
            # The `sdk` and `acp` apps leave as soon as their input ends, so it is held open.
            streams = Streams(subprocess.PIPE, stdout.fileno(), stderr.fileno())
        try:
            kept = start_kept(order, cwd, streams)
        except UnavailableError as error:
            if confinement:
                raise
            message = msg("nothing could be started: {reason}", reason=error.reason)
            raise refusal("cannot-start", message, msg("run dshconf on a full Python")) from None
        try:
            with relaying(kept.relay, shared):
                status = _wait(kept, began + timeout, shared / REPORT_FILE, tick)
        finally:
            kept.end()
            if kept.process.stdin:
                kept.process.stdin.close()
        stderr.seek(0)
        said = stderr.read(_LONGEST_STDERR).decode("utf-8", "replace")
        return Ended(status, said, time.monotonic() - began, kept.sees_connections)


def read_json(file: Path) -> Any:
    """Read what a plugin of ours has written to `file` so far, or None."""
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError):
        return None


def _wait(kept: KeptProcess, deadline: float, report: Path, tick: Callable[[], None]) -> int | None:
    process = kept.process
    while (left := deadline - time.monotonic()) > 0:
        status = kept.wait(min(left, _TICK_SECONDS))
        if status is not None:
            return status
        # After a failed boot, the `sdk` app of 0.1.x stays for as long as its input is open.
        if process.stdin and report.exists():
            process.stdin.close()
        tick()
    return None
