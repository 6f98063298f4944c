"""Give this process its own users, processes and network. Only the child that it forks lives in all of them."""

import fcntl
import os
import signal
import socket
import struct

from dshconf.running.keeper import libc

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_SET_INTERFACE_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41


def enter(*, with_network: bool) -> None:
    """Return in a child that is process 1 of new namespaces. When it ends, the kernel ends all its descendants."""
    kinds = _NEW_MOUNTS | _NEW_IPC | _NEW_PIDS
    if not with_network:
        kinds |= _NEW_NETWORK
    try:
        # In a user namespace, root could no longer read other users' files.
        libc.call("unshare", kinds)
    except PermissionError:
        _enter_as_user(kinds)
    if not with_network:
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP_AND_RUNNING))
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        os._exit(0)
    libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)


def _enter_as_user(kinds: int) -> None:
    user, group = os.geteuid(), os.getegid()
    libc.call("unshare", _NEW_USERS | kinds)
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        with open(f"/proc/self/{name}", "w", encoding="ascii") as file:
            file.write(text)
