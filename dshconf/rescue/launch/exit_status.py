"""Whether a dsh that has ended got as far as starting. Its output went straight to the user, so we have not read it."""

from __future__ import annotations

import contextlib
import signal
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

_ASKED_TO_STOP = tuple(
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL", "SIGPIPE") if hasattr(signal, name)
)
_CTRL_C_ON_WINDOWS = 0xC000013A
_BOOTS_NOTHING = ("-h", "--help", "-V", "--version", "--dump-config", "--dump-default-config", "--dump-config-schema")
_LONGEST_START = 60
_CLOCK_SLACK = 0.05  # file times come from a coarser clock


def boots(arguments: Sequence[str]) -> bool:
    return not any(word in _BOOTS_NOTHING for word in arguments)


def was_stopped(status: int) -> bool:
    return status == _CTRL_C_ON_WINDOWS or any(status in (-number, 128 + number) for number in _ASKED_TO_STOP)


def failed_by_itself(status: int, arguments: Sequence[str]) -> bool:
    return status != 0 and not was_stopped(status) and boots(arguments)


def died_starting(home: Path, began: float) -> Literal["yes", "no", "perhaps"]:
    """Tell whether dsh ended before it started: by the log of 0.2.1, or by the lack of a new session."""
    if _written_since(began, home, "logs/startup-*"):
        return "yes"
    return "no" if time.time() - began > _LONGEST_START or _written_since(began, home, "sessions/*/*/*") else "perhaps"


def _written_since(began: float, home: Path, pattern: str) -> bool:
    with contextlib.suppress(OSError):
        return any(file.lstat().st_mtime >= began - _CLOCK_SLACK for file in home.glob(pattern))
    return False
