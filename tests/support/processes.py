"""Find a trial's processes by their command lines. A sealed one cannot leave its id in a file."""

import contextlib
import json
import os
import signal
import sys
import time
from pathlib import Path

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc or its seal")


def processes_with(word):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(word) in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def survivors(root):
    """End and return the processes that still name the test's folder after a few seconds."""
    deadline = time.monotonic() + 10
    while (left := processes_with(f"{root}{os.sep}")) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in left:
        os.kill(process, signal.SIGKILL)
    return left


def starts_children(root):
    """JavaScript that starts two sleepers, one in a group of its own. `has_children` tells when it has."""
    arguments = json.dumps(["-c", "import time; time.sleep(120)", str(root / "sleeper")])
    spawn = f"process.getBuiltinModule('child_process').spawn({json.dumps(sys.executable)}, {arguments}, options)"
    return f"for (const options of [false, true].map((detached) => ({{ detached, stdio: 'ignore' }}))) {spawn};"


def has_children(root):
    return len(processes_with(root / "sleeper")) == 2
