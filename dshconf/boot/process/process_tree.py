"""A command whose processes all end when it does, when we say so, or when we are killed."""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from dshconf.base.errors import cannot_start, refusal
from dshconf.base.messages import Message, msg, verbatim
from dshconf.base.named_tuple import NamedTuple
from dshconf.boot.keeper.main import Order
from dshconf.boot.keeper.obstacle import Obstacle
from dshconf.boot.process.windows_job import Job

_PACKAGES = str(Path(__file__).parents[3])
_KEEPER = f"import sys; sys.path.append({_PACKAGES!a}); from dshconf.boot.keeper.main import main; main()"
_PATIENCE_SECONDS = 20


class Streams(NamedTuple):
    stdin: int
    stdout: int
    stderr: int


class UnavailableError(Exception):
    """The system does not give the seal that was ordered. Nothing was started."""

    def __init__(self, reason: Message) -> None:
        self.reason = reason


class KeptProcess:
    """A running command. `process` ends when it and all its descendants have."""

    process: subprocess.Popen[bytes]
    relay: socket.socket | None = None
    sees_connections = False

    def wait(self, seconds: float) -> int | None:
        """Return the command's status as soon as it has ended, or None after so many seconds."""
        raise NotImplementedError

    def end(self) -> None:
        raise NotImplementedError


def start_kept(order: Order, cwd: Path, streams: Streams) -> KeptProcess:
    if sys.platform == "win32":
        return _InJob(order, cwd, streams)
    return _UnderKeeper(order, cwd, streams)


class _InJob(KeptProcess):
    def __init__(self, order: Order, cwd: Path, streams: Streams) -> None:
        try:
            self.process = subprocess.Popen(
                order.command,
                env=order.env,
                cwd=cwd,
                shell=isinstance(order.command, str),
                stdin=streams.stdin,
                stdout=streams.stdout,
                stderr=streams.stderr,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise cannot_start(order.command[0], error) from None
        self._job = Job(self.process.pid, descendants=True)

    def wait(self, seconds: float) -> int | None:
        try:
            return self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def end(self) -> None:
        self._job.close()
        self.process.kill()
        self.process.wait()


class _UnderKeeper(KeptProcess):
    def __init__(self, order: Order, cwd: Path, streams: Streams) -> None:
        self._line, theirs = socket.socketpair()
        self._line.settimeout(_PATIENCE_SECONDS)
        self._received = b""
        # The keeper ignores the last words. They say in a list of processes what it is for.
        purpose = [order.command] if isinstance(order.command, str) else order.command[1:]
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _KEEPER, str(theirs.fileno()), *purpose],
                cwd=cwd,
                stdin=streams.stdin,
                stdout=streams.stdout,
                stderr=streams.stderr,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        try:
            self._begin(order)
        except BaseException:
            self.end()
            raise

    def _begin(self, order: Order) -> None:
        with contextlib.suppress(ConnectionError):
            self._line.sendall(json.dumps(order._asdict()).encode() + b"\n")
        answer = self._receive()
        if "errno" in answer:
            raise cannot_start(order.command[0], OSError(answer["errno"], os.strerror(answer["errno"])))
        if "seesConnections" not in answer:
            raise UnavailableError(_obstacle(**answer))
        self.sees_connections = answer["seesConnections"]

    def _receive(self) -> dict[str, Any]:
        """Return the keeper's next message, or an empty one if it is gone."""
        while b"\n" not in self._received:
            try:
                data, handles, _, _ = socket.recv_fds(self._line, 4096, 1)
            except (TimeoutError, ConnectionError):
                return {}
            if not data:
                return {}
            if handles:
                self.relay = socket.socket(fileno=handles[0])
            self._received += data
        message, _, self._received = self._received.partition(b"\n")
        return dict(json.loads(message))

    def wait(self, seconds: float) -> int | None:
        if not self._received and not select.select([self._line], [], [], seconds)[0]:
            return None
        message = self._receive()
        if "status" not in message:
            raise refusal("system-error", msg("the trial was ended from outside"), msg("try again"))
        return int(message["status"])

    def end(self) -> None:
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
        try:
            self.process.wait(_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._line.close()
        if self.relay:
            self.relay.close()


def _obstacle(kind: Obstacle | None = None, subject: str = "", reason: str = "") -> Message:
    """Word the keeper's answer that it cannot set the seal up. Without a `kind`, it gave none."""
    return {
        None: msg("{program} did not start the trial's keeper", program=sys.executable),
        "system": verbatim(reason),
        "architecture": msg("connections cannot be watched on {architecture}", architecture=subject),
        "old-landlock": msg("this Landlock cannot keep a file from being emptied"),
        "read-only": msg("{path} cannot be made read-only: {reason}", path=subject, reason=reason),
        "mount": msg("{path} cannot be mounted: {reason}", path=subject, reason=reason),
        "exit": msg("{program} exits with status {status}", program=subject, status=reason),
    }[kind]
