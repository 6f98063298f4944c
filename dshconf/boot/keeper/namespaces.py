"""Give this process its own users, processes and network. Only the child that it forks lives in all of them."""

import contextlib
import fcntl
import os
import signal
import socket
import struct

from dshconf.boot.keeper import libc

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_SET_FLAGS, _GET_ADDRESS, _SET_ADDRESS, _SET_NETMASK, _UP_AND_RUNNING = 0x8914, 0x8915, 0x8916, 0x891C, 0x41


def enter(*, with_network: bool) -> None:
    """Return in a child that is process 1 of new namespaces. When it ends, the kernel ends all its descendants."""
    kinds = _NEW_MOUNTS | _NEW_IPC | _NEW_PIDS
    addresses = _own_addresses()
    if not with_network:
        kinds |= _NEW_NETWORK
    try:
        # In a user namespace, root could no longer read other users' files.
        libc.call("unshare", kinds)
    except PermissionError:
        _enter_as_user(kinds)
    if not with_network:
        _start_loopback(addresses)
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        os._exit(0)
    libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)


def _own_addresses() -> list[bytes]:
    """Return the IPv4 address of each interface but loopback."""
    addresses = []
    with socket.socket() as handle:
        for _, name in socket.if_nameindex():
            with contextlib.suppress(OSError):  # it has none
                addresses.append(fcntl.ioctl(handle, _GET_ADDRESS, struct.pack("16s24x", os.fsencode(name)))[20:24])
    return [address for address in addresses if address[0] != 127]


def _start_loopback(addresses: list[bytes]) -> None:
    """It also gets this machine's addresses, so that dsh can listen at the one that a config names."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP_AND_RUNNING))
        for number, address in enumerate(dict.fromkeys(addresses)):
            for request, value in ((_SET_ADDRESS, address), (_SET_NETMASK, b"\xff" * 4)):
                fcntl.ioctl(handle, request, struct.pack("16sH2x4s16x", b"lo:%d" % number, socket.AF_INET, value))


def _enter_as_user(kinds: int) -> None:
    user, group = os.geteuid(), os.getegid()
    libc.call("unshare", _NEW_USERS | kinds)
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        with open(f"/proc/self/{name}", "w", encoding="ascii") as file:
            file.write(text)
