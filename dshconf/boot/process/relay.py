"""Carry a sealed trial's connections to the MCP servers that the user's rows name.

The guards choose those connections. They lead one to our listener, and name its real target in the shared folder, in a
file named after the port that it comes from. So nobody else on this machine can use the listener, except to
reach the trial's own web page: a connection that speaks without having named a target is that of the trial's browser.
"""

from __future__ import annotations

import contextlib
import json
import select
import socket
import threading
from collections.abc import Iterator
from pathlib import Path

_POLL_SECONDS = 0.01
_IDLE_SECONDS = 0.1
_CONNECT_SECONDS = 30


@contextlib.contextmanager
def relaying(listener: socket.socket | None, shared: Path) -> Iterator[None]:
    done = threading.Event()
    if listener:
        threading.Thread(target=_accept, args=(listener, shared, done), daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _accept(listener: socket.socket, shared: Path, done: threading.Event) -> None:
    with contextlib.suppress(OSError):  # it is closed when the trial ends
        listener.settimeout(_IDLE_SECONDS)
        while not done.is_set():
            with contextlib.suppress(TimeoutError):
                inner, (_, port) = listener.accept()
                threading.Thread(target=_carry, args=(inner, shared / f"route-{port}", done), daemon=True).start()


def _carry(inner: socket.socket, route: Path, done: threading.Event) -> None:
    # If the server cannot be reached, the client finds its connection closed.
    with inner, contextlib.suppress(OSError, UnicodeError):
        if target := _target(inner, route, done):
            with socket.create_connection(target, _CONNECT_SECONDS) as outer:
                _copy_both_ways(inner, outer, done)


def _target(inner: socket.socket, route: Path, done: threading.Event) -> tuple[str, int] | None:
    page = route.with_name("route-page")
    while True:
        # The guards name a target before they send anything.
        has_spoken = bool(select.select([inner], [], [], 0)[0])
        if route.exists():
            host, port = json.loads(route.read_bytes())
            route.unlink()
            return host, port
        if has_spoken and page.exists():
            host, port = json.loads(page.read_bytes())
            return host, port
        if done.wait(_POLL_SECONDS):
            return None


def _copy_both_ways(inner: socket.socket, outer: socket.socket, done: threading.Event) -> None:
    while not done.is_set():
        for source in select.select([inner, outer], [], [], _IDLE_SECONDS)[0]:
            data = source.recv(1 << 16)
            if not data:
                return
            (outer if source is inner else inner).sendall(data)
