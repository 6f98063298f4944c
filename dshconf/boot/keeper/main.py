"""The keeper's life: read the order, set the seal up, start the command, and end whatever is left of it.

dshconf holds the other end of a socket. It sends the order as a line of JSON, and gets a line when the command has
started or could not, and another with its status. When that socket closes, for whatever reason, everything is ended.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from typing import Any, NamedTuple

from dshconf.boot.keeper.obstacle import ObstacleError


class Order(NamedTuple):
    command: list[str] | str  # a text is for the shell
    env: dict[str, str]
    folder: str  # the trial's scratch folder
    shared: str  # the folder in it that dshconf reads
    rung: str | None = None  # the part of the seal that the system has to give
    with_network: bool = False
    writable: tuple[str, ...] = ()  # the folders in which plugins are most likely to write


# In the shared folder. bundles/seal adds to both.
DENIALS_FILE, GROUPS_FILE = "denials.jsonl", "groups"
RELAY_VARIABLE = "DSHCONF_RELAY_PORT"


class _Sealed(NamedTuple):
    prefix: list[str]
    relay: socket.socket | None = None  # listens inside the seal, for dshconf to serve
    sees_connections: bool = False


def main() -> None:
    line = socket.socket(fileno=int(sys.argv[1]))
    line.set_inheritable(False)
    order = Order(**json.loads(line.makefile("rb").readline()))
    try:
        sealed = _seal(order)
    except ObstacleError as error:
        return _send(line, error.answer)
    except OSError as error:
        return _send(line, {"kind": "system", "reason": error.strerror or str(error)})
    try:
        child = _start(order, sealed)
    except OSError as error:
        return _send(line, {"errno": error.errno})

    def end_when_the_line_closes() -> None:
        with contextlib.suppress(OSError):
            line.recv(1)
        _kill_group(child.pid)

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: _kill_group(child.pid))
    threading.Thread(target=end_when_the_line_closes, daemon=True).start()
    _send(line, {"seesConnections": sealed.sees_connections}, sealed.relay)
    status = _wait_for(child.pid)
    _end_the_rest(child.pid, order)
    _send(line, {"status": status})
    os._exit(0)


def _seal(order: Order) -> _Sealed:
    if order.rung == "namespaces":
        from dshconf.boot.keeper import namespaces, overlays

        namespaces.enter(with_network=order.with_network)
        os.makedirs(staging := f"{order.folder}/staging", exist_ok=True)
        overlays.enter(staging, order.writable, order.shared)
        os.mkdir(f"{order.folder}/writable")  # fails if this kernel has no overlays to give
    relay = None
    if order.rung and not order.with_network:
        relay = socket.create_server(("127.0.0.1", 0))
    if order.rung == "sandbox-exec":
        from dshconf.boot.keeper import sandbox_exec

        return _Sealed(sandbox_exec.prefix(order.folder, relay.getsockname()[1] if relay else None), relay)
    sees_connections = relay is not None and _watch_connections(order, relay.getsockname()[1])
    if order.rung == "landlock":
        from dshconf.boot.keeper import landlock

        landlock.restrict(order.folder)
    return _Sealed([], relay, sees_connections)


def _watch_connections(order: Order, relay_port: int) -> bool:
    from dshconf.boot.keeper.connections import ConnectionWatcher

    # A network namespace refuses by itself, so there the watcher only explains.
    refuses = order.rung != "namespaces"
    writable = order.folder if order.rung == "landlock" else None
    try:
        ConnectionWatcher(f"{order.shared}/{DENIALS_FILE}", relay_port, refuses=refuses, writable=writable).install()
    except OSError:
        if refuses:
            raise
        return False
    return True


def _start(order: Order, sealed: _Sealed) -> subprocess.Popen[bytes]:
    if sys.platform == "linux":
        from dshconf.boot.keeper import libc

        libc.prctl(libc.PR_SET_CHILD_SUBREAPER, 1)  # orphans become our children, and so can be found
    env = dict(order.env)
    if sealed.relay:
        env[RELAY_VARIABLE] = str(sealed.relay.getsockname()[1])
    if isinstance(order.command, str):
        return subprocess.Popen(order.command, shell=True, env=env, start_new_session=True)
    return subprocess.Popen([*sealed.prefix, *order.command], env=env, start_new_session=True)


def _send(line: socket.socket, message: dict[str, Any], relay: socket.socket | None = None) -> None:
    with contextlib.suppress(OSError):  # dshconf may be gone
        socket.send_fds(line, [json.dumps(message).encode() + b"\n"], [relay.fileno()] if relay else [])


def _wait_for(child: int) -> int:
    while True:
        ended, status = os.wait()
        if ended == child:
            return os.waitstatus_to_exitcode(status)


def _end_the_rest(leader: int, order: Order) -> None:
    _kill_group(leader)
    if sys.platform != "linux":
        with contextlib.suppress(FileNotFoundError), open(f"{order.shared}/{GROUPS_FILE}", encoding="ascii") as file:
            for group in file.read().split():
                _kill_group(int(group))
        return
    # Each child that ends leaves us its own children.
    with contextlib.suppress(ChildProcessError):
        while True:
            for child in _children():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
            os.wait()


def _children() -> list[int]:
    from dshconf.boot.keeper.libc import parent_of

    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if parent_of(int(name)) == os.getpid():
                found.append(int(name))
    return found


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
