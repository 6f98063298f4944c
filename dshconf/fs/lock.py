"""dsh's writer lock: a file beside the guarded one that holds its owner's process id."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Location, Tell, notice
from dshconf.base.messages import msg
from dshconf.fs.atomic import create, has_ended, patiently

WAIT_SECONDS = 30.0
_QUIET_SECONDS = 1.0
_POLL_SECONDS = 0.02


@contextlib.contextmanager
def locked(file: Path, wait: float = WAIT_SECONDS, tell: Tell | None = None) -> Iterator[None]:
    """Hold `FILE.lock`. It appears with the id already in it, since dsh never takes over an empty lock."""
    lock, began, limit = file.with_name(f"{file.name}.lock"), time.monotonic(), f"{wait:g}"
    while not _claim(lock):
        waited, holder = time.monotonic() - began, _holder(lock)
        if holder and has_ended(holder) and _take_over(lock, holder):
            continue
        who = msg("process {pid}", pid=holder) if holder else msg("another program")
        if waited >= wait:
            message = msg("{who} has held this lock for {seconds} s, so nothing was written", who=who, seconds=limit)
            hint = msg("try again when it has finished; if no dsh or dshconf is running, delete the lock")
            raise refusal("locked", message, hint, Location(None, str(lock)))
        if tell and waited > _QUIET_SECONDS:
            message = msg("waiting up to {seconds} s for {who} to release {lock}", seconds=limit, who=who, lock=lock)
            tell(notice("locked", message))
            tell = None
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # one that stays is taken over once we have ended
            patiently(lock.unlink)


def _claim(lock: Path) -> bool:
    return not os.path.lexists(lock) and create(lock, b"%d\n" % os.getpid(), durable=False)


def _holder(lock: Path) -> int | None:
    try:
        record = _read(lock) if lock.is_file() else b""
    except OSError:
        return None
    return int(record) if re.fullmatch(rb"\d{1,10}\n", record) else None


def _read(lock: Path) -> bytes:
    if sys.platform == "win32":  # where a reader would keep the owner from releasing the lock
        from dshconf.fs.windows import read_shared

        return read_shared(lock)
    return lock.read_bytes()


def _take_over(lock: Path, holder: int) -> bool:
    """Two who find the same dead lock must not both delete it. dsh 0.2.1 settles that with a claim of this name."""
    digest = hashlib.sha256(b"%d\n" % holder).hexdigest()
    claim = lock.with_name(f"{lock.name}.takeover-{digest[:16]}")
    if not _claim(claim):
        if (claimant := _holder(claim)) and has_ended(claimant):
            _take_over(claim, claimant)
        return False
    try:
        if _holder(lock) == holder:
            lock.unlink(missing_ok=True)
    finally:
        claim.unlink(missing_ok=True)
    return True
