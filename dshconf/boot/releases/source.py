"""What pip and npm have in common: how they are run, and how their failures are told."""

from __future__ import annotations

import errno
import math
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from dshconf.base.messages import EMPTY, Message, msg, verbatim
from dshconf.base.named_tuple import NamedTuple
from dshconf.boot.process.background import Ended, run_background
from dshconf.fs.machine import Machine

_DISK_FULL = re.compile(r"ENOSPC|EDQUOT|\[Errno (?:28|69|122)\]|\[WinError 112\]")
_LEAST_FREE_BYTES = 1 << 20
_MOST_LINES, _LONGEST_LINE = 3, 300
# A mirror's token may stand in any part of its address but the host.
_ADDRESS = re.compile(r"(\w+://)(?:\S*[^/\s]@)?((?:\[[\w:]*\]|[\w.-]*)(?::\d+)?)\S*")
_LOGIN = re.compile(r"\S+:\S+@(?=\w)")
_REQUESTED_PATH = re.compile(r"(?<= )/\S*deepseek-\S*")


class FetchProgress(NamedTuple):
    activity: Message
    share: float | None = None  # from 0 to 1, once the total is known


class Offer(NamedTuple):
    """What a registry has. Without any version, `doubt` says why."""

    versions: Mapping[str, str]  # the registry's spelling of each
    latest: str | None = None
    doubt: Message = EMPTY  # why there may be more


class SourceError(Exception):
    """A release could not be installed."""

    def __init__(self, reason: Message) -> None:
        self.reason = reason


@dataclass
class ReleaseSource:
    """A package manager. It reads the user's settings itself."""

    name: ClassVar[str]
    machine: Machine
    watch: Callable[[FetchProgress], None]

    def offer(self, work: Path) -> Offer:
        """Ask the registry, and no cache, for its versions. `work` is an empty folder."""
        raise NotImplementedError

    def install(self, version: str, offer: Offer, work: Path) -> Path:
        """Install a version somewhere in `work`, and return that folder."""
        raise NotImplementedError

    def run(
        self,
        command: list[str],
        env: Mapping[str, str],
        cwd: Path,
        work: Path,
        seconds: float,
        tick: Callable[[], None],
    ) -> Ended:
        """Run a program that ends when we do. A full disk is an OSError, also where the program only warns of it."""
        least_free = _free_bytes(work)

        def look() -> None:
            nonlocal least_free
            least_free = min(least_free, _free_bytes(work))
            tick()

        tick()
        ended = run_background(command, env, cwd, work, seconds, look, home=work, users_own=True)
        look()
        # On a full disk its words may be lost too.
        if _DISK_FULL.search(ended.stderr) or least_free < _LEAST_FREE_BYTES:
            raise OSError(errno.ENOSPC, "no space left on device")
        if ended.status is None:
            raise SourceError(msg("it has not finished after {seconds:g} s", seconds=seconds))
        return ended


def _free_bytes(folder: Path) -> float:
    usage = shutil.disk_usage(folder)
    return usage.free if usage.total else math.inf  # some network drives give no sizes


def quote(lines: Iterable[str]) -> Message:
    """Quote the first few lines of a program's complaint, without credentials."""
    kept: list[str] = []
    for line in lines:
        line = _REQUESTED_PATH.sub("...", _LOGIN.sub("", _ADDRESS.sub(r"\1\2", line)))
        line = re.sub(r"<[^<>]* at 0x\w+>[:,] ", "", line).strip()[:_LONGEST_LINE]
        if line and line not in kept:
            kept.append(line)
    return verbatim("; ".join(kept[:_MOST_LINES])) if kept else msg("it gave no reason")
