"""See each connection that a process of the trial attempts, through seccomp, and record who attempted it.

The kernel refuses in silence. Without this record, a program that fails for want of a host would look broken.
A process can have only one such filter, so under Landlock it also holds back changes to the attributes of real files.
"""

import contextlib
import ctypes
import errno
import fcntl
import json
import os
import socket
import struct
import threading
import time
from collections.abc import Iterable, Iterator
from queue import SimpleQueue
from typing import NamedTuple

from dshconf.boot.keeper import libc
from dshconf.boot.keeper.file_attributes import ATTRIBUTE_CALLS, changes_a_real_file
from dshconf.boot.keeper.obstacle import ObstacleError
from dshconf.boot.keeper.overlays import USER_LOOKUPS

# bundles/seal sets this for each program that a row starts.
_STARTED_BY = b"DSHCONF_STARTED_BY="
_SET_FILTER, _WITH_LISTENER, _CONTINUE = 1, 8, 1
_RECEIVE, _ANSWER, _NOTICE_BYTES = 0xC0502100, 0xC0182101, 80
_LOAD, _AND, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_ALLOW, _ASK, _REFUSE = 0x7FFF0000, 0x7FC00000, 0x50000 | errno.EACCES
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
# Nearly every program tries these, and does as well without them.
_DISPENSABLE = ("/var/run/nscd/", "/run/nscd/", "/dev/log", "/run/systemd/journal/")


class _Calls(NamedTuple):
    architecture: int
    seccomp: int
    socket: int
    connect: int


_CALLS = {"x86_64": _Calls(0xC000003E, 317, 41, 42), "aarch64": _Calls(0xC00000B7, 277, 198, 203)}


class ConnectionWatcher:
    """Answers in a thread of its own. Make it before this thread is restricted, and then call `install`."""

    def __init__(self, log: str, relay_port: int, *, refuses: bool, writable: str | None = None) -> None:
        """With `writable`, only the files in that folder can be given another mode, owner or time."""
        self._writable = writable or ""
        self._attribute_calls = ATTRIBUTE_CALLS.get(os.uname().machine, {}) if writable else {}
        self._log, self._relay, self._refuses = log, f"127.0.0.1:{relay_port}", refuses
        self._listener: SimpleQueue[int] = SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def install(self) -> None:
        """Watch the processes that this thread starts from now on."""
        calls = _CALLS.get(os.uname().machine)
        if calls is None:
            raise ObstacleError("architecture", os.uname().machine)
        steps = _filter(calls, _REFUSE if self._refuses else _ALLOW, self._attribute_calls)
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        libc.prctl(libc.PR_SET_NO_NEW_PRIVS, 1)
        self._listener.put(libc.call("syscall", calls.seccomp, _SET_FILTER, _WITH_LISTENER, program))

    def _serve(self) -> None:
        listener = self._listener.get()
        while True:
            notice = bytearray(_NOTICE_BYTES)
            # Either call fails if the process has ended meanwhile.
            with contextlib.suppress(FileNotFoundError, InterruptedError):
                fcntl.ioctl(listener, _RECEIVE, notice)
                ticket, thread = struct.unpack_from("QI", notice)
                (number,) = struct.unpack_from("i", notice, 16)
                arguments = struct.unpack_from("3Q", notice, 32)
                if naming := self._attribute_calls.get(number):
                    # The call seems to succeed, so that a program does not fail because of the seal.
                    is_held_back = changes_a_real_file(thread, naming, arguments, self._writable)
                    answer = struct.pack("QqiI", ticket, 0, 0, 0 if is_held_back else _CONTINUE)
                elif self._permits(thread, arguments[1], arguments[2]):
                    answer = struct.pack("QqiI", ticket, 0, 0, _CONTINUE)
                else:
                    answer = struct.pack("QqiI", ticket, 0, -errno.ECONNREFUSED, 0)
                fcntl.ioctl(listener, _ANSWER, answer)

    def _permits(self, thread: int, address: int, length: int) -> bool:
        try:
            kind, target = _target(thread, address, length)
        except (OSError, ValueError, OverflowError, struct.error) as error:
            kind, target = "unknown-address", repr(error)
        if not target or target == self._relay or target.startswith(USER_LOOKUPS):
            return True
        started_by = next(_starters(thread), None)
        # Inside dsh itself, the guards have recorded it with the row.
        is_known = started_by is None and (kind == "socket" or target.startswith(("127.", "[::1]")))
        if not (is_known or target.startswith(_DISPENSABLE)):
            denial = {"kind": kind, "target": target, "by": started_by, "at": time.time() * 1000}
            with open(self._log, "a", encoding="utf-8") as log:
                log.write(json.dumps(denial) + "\n")
        return not self._refuses


def _filter(calls: _Calls, for_datagrams: int, others: Iterable[int]) -> list[tuple[int, int, int, int]]:
    """Ask about `connect` and the `others`. A datagram needs no connection, so its socket gets the given answer.

    Each step holds an operation, how many steps to skip if it holds and if not, and its operand.
    """
    asks = [step for call in (calls.connect, *others) for step in ((_IF_EQUAL, 0, 1, call), (_RETURN, 0, 0, _ASK))]
    return [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 0, 9 + len(asks), calls.architecture),
        (_LOAD, 0, 0, _NUMBER),
        *asks,
        (_IF_EQUAL, 0, 7, calls.socket),
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        (_IF_EQUAL, 1, 0, socket.AF_INET),
        (_IF_EQUAL, 0, 4, socket.AF_INET6),
        (_LOAD, 0, 0, _SECOND_ARGUMENT),
        (_AND, 0, 0, 0xF),
        (_IF_EQUAL, 1, 0, socket.SOCK_STREAM),
        (_RETURN, 0, 0, for_datagrams),
        (_RETURN, 0, 0, _ALLOW),
    ]


def _target(thread: int, address: int, length: int) -> tuple[str, str]:
    """Read the address that a thread gave to `connect`. It is empty if that leads to nobody."""
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        given = os.pread(memory.fileno(), min(length, 128), address)
    (family,) = struct.unpack_from("H", given)
    if family == socket.AF_UNIX:
        if given[2:3] == b"\0":
            return "socket", "@" + os.fsdecode(given[3:].rstrip(b"\0"))
        path = os.fsdecode(given[2:].partition(b"\0")[0])
        return "socket", os.path.join(os.readlink(f"/proc/{thread}/cwd"), path)
    port = int.from_bytes(given[2:4], "big")
    if family == socket.AF_INET and port:
        return "connection", f"{socket.inet_ntop(family, given[4:8])}:{port}"
    if family == socket.AF_INET6 and port:
        return "connection", f"[{socket.inet_ntop(family, given[8:24])}]:{port}"
    return "connection", ""


def _starters(process: int) -> Iterator[str]:
    """Yield the mark of a process and of each ancestor, since a program may start another with no variables."""
    with contextlib.suppress(OSError):
        while process > 1 and process != os.getpid():
            with open(f"/proc/{process}/environ", "rb") as file:
                for variable in file.read().split(b"\0"):
                    if variable.startswith(_STARTED_BY):
                        yield os.fsdecode(variable.removeprefix(_STARTED_BY))
            process = libc.parent_of(process)
