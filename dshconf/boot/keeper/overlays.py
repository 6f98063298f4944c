"""Replace this process's view of the file system by one that reads the same, and keeps every write in memory.

An overlay does that for a folder, and also cuts off the sockets and pipes in it. But it cannot show the mounts below
its folder. So a folder with such mounts is rebuilt entry by entry, and what cannot be overlaid is read-only.
"""

import contextlib
import os
import re
import stat
import struct
from collections.abc import Sequence
from typing import NamedTuple

from dshconf.boot.keeper import libc
from dshconf.boot.keeper.obstacle import ObstacleError

_BIND, _RECURSIVE, _PRIVATE, _DETACH = 0x1000, 0x4000, 0x40000, 2
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_DEVICES = ("null", "zero", "full", "random", "urandom")
# An overlay asks its file system at once, and a server that is down would never answer.
_REMOTE = ("autofs", "nfs", "cifs", "smb", "fuse.", "ceph", "afs")
# Without these sockets, a user from a directory service has no name.
USER_LOOKUPS = ("/run/systemd/userdb", "/var/lib/sss/pipes", "/run/nslcd")
_LARGEST_COPY = 1 << 20
_MOST_ENTRIES = 2000
_NOBODY = 65534  # in a user namespace, the files of all other users seem to be this one's


class _MountPoint(NamedTuple):
    kind: str
    is_read_only: bool


def enter(staging: str, writable: Sequence[str], shared: str) -> None:
    """Switch to the new view, which is built in the empty folder `staging`.

    The `writable` folders get an overlay wherever one is possible. Writes to `shared` alone are real.
    """
    working_directory = os.getcwd()
    _mount(None, "/", None, _RECURSIVE | _PRIVATE)
    view = _View(staging)
    view.show("/")
    for folder in sorted(set(writable)):
        if os.path.isdir(folder) and not view.takes_writes(folder):
            view.show(folder)
    for folder in (shared, *filter(os.path.isdir, USER_LOOKUPS)):
        _mount(folder, view.root + os.path.realpath(folder), None, _BIND)
    os.chdir(view.root)
    libc.call("pivot_root", ".", ".")
    libc.call("umount2", ".", _DETACH)
    os.chdir(working_directory)


class _View:
    def __init__(self, staging: str) -> None:
        self._mount_points = _mount_points()
        self._staging, self._made = staging, 0
        self._overlaid: list[str] = []
        self._rebuilt: list[str] = []
        _mount("tmpfs", staging, "tmpfs", 0, "mode=700")
        self.root = self._new_folder()

    def show(self, folder: str) -> None:
        """Make a real folder appear at its place in the view."""
        if folder == "/proc":
            self._show_processes()
        elif folder == "/dev":
            self._show_devices()
        elif folder == "/sys":
            self._show_read_only(folder)
        elif any(point != folder and _is_within(point, folder) for point in self._mount_points):
            self._rebuild(folder)
        else:
            self._overlay(folder)

    def takes_writes(self, folder: str) -> bool:
        """Return whether a write to the folder would succeed.

        An overlay copies the folders on the way to a changed file. Without root it cannot copy those of other users.
        """
        if folder in self._rebuilt:
            return True
        while folder not in self._overlaid:
            status = os.stat(folder)
            is_own = (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())
            if not is_own or status.st_uid == _NOBODY or folder in self._mount_points or folder in self._rebuilt:
                return False
            folder = os.path.dirname(folder)
        return True

    def _overlay(self, folder: str) -> None:
        point = self._mount_points[max((each for each in self._mount_points if _is_within(folder, each)), key=len)]
        if point.is_read_only or not os.access(folder, os.X_OK):
            return self._show_read_only(folder)
        changes, work = self._new_folder(), self._new_folder()
        os.chmod(changes, _own_mode(folder))
        # Descriptors stand for the paths, in which a comma or a colon would be syntax.
        handles = [os.open(path, os.O_PATH) for path in (folder, changes, work)]
        options = "lowerdir=/proc/self/fd/{},upperdir=/proc/self/fd/{},workdir=/proc/self/fd/{},userxattr"
        try:
            _mount("overlay", self.root + folder, "overlay", 0, options.format(*handles))
            self._overlaid.append(folder)
        except OSError:
            self._show_read_only(folder)
        for handle in handles:
            os.close(handle)

    def _rebuild(self, folder: str) -> None:
        try:
            entries = list(os.scandir(folder))
        except OSError:
            return self._show_read_only(folder)
        if len(entries) > _MOST_ENTRIES:
            return self._show_read_only(folder)
        _mount(self._new_folder(), self.root + folder, None, _BIND)
        for entry in entries:
            # An entry may vanish meanwhile, or be closed to this user.
            with contextlib.suppress(FileNotFoundError, PermissionError):
                self._add(entry)
        os.chmod(self.root + folder, _own_mode(folder))
        self._rebuilt.append(folder)

    def _add(self, entry: os.DirEntry[str]) -> None:
        place, point = self.root + entry.path, self._mount_points.get(entry.path)
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), place)
        elif entry.is_dir():
            os.mkdir(place)
            if point and point.kind.startswith(_REMOTE):
                self._show_read_only(entry.path)
            else:
                self.show(entry.path)
        elif stat.S_ISREG(entry.stat().st_mode):
            self._add_file(entry.path, entry.stat())

    def _add_file(self, file: str, status: os.stat_result) -> None:
        with open(self.root + file, "wb") as copy:
            if status.st_size > _LARGEST_COPY or not os.access(file, os.R_OK | os.W_OK):
                return self._show_read_only(file)
            with open(file, "rb") as original:
                copy.write(original.read())
        os.chmod(self.root + file, _own_mode(file))
        os.utime(self.root + file, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _show_read_only(self, path: str) -> None:
        _mount(path, self.root + path, None, _BIND | _RECURSIVE)
        change = struct.pack("4Q", _READ_ONLY, 0, 0, 0)
        try:
            libc.call("syscall", _MOUNT_SETATTR, _AT_FDCWD, self.root + path, _AT_RECURSIVE, change, len(change))
        except OSError as error:
            # Not the system's error, which could be taken for an entry that may be left out: the real one is showing.
            raise ObstacleError("read-only", path, error.strerror) from None

    def _show_processes(self) -> None:
        try:
            _mount("proc", self.root + "/proc", "proc", 0)
        except OSError as error:
            raise ObstacleError("mount", "/proc", error.strerror) from None

    def _show_devices(self) -> None:
        """Leave out the user's terminals, disks, cameras and speakers."""
        devices = self.root + "/dev"
        for name in _DEVICES:
            open(f"{devices}/{name}", "wb").close()
            _mount(f"/dev/{name}", f"{devices}/{name}", None, _BIND)
        for name in ("pts", "shm"):
            os.mkdir(f"{devices}/{name}")
        _mount("devpts", f"{devices}/pts", "devpts", 0, "newinstance,ptmxmode=0666")
        os.symlink("pts/ptmx", f"{devices}/ptmx")
        os.symlink("/proc/self/fd", f"{devices}/fd")
        for number, name in enumerate(("stdin", "stdout", "stderr")):
            os.symlink(f"fd/{number}", f"{devices}/{name}")

    def _new_folder(self) -> str:
        self._made += 1
        folder = f"{self._staging}/{self._made}"
        os.mkdir(folder)
        return folder


def _mount(source: str | None, target: str, kind: str | None, flags: int, options: str | None = None) -> None:
    libc.call("mount", source, target, kind, flags, options)


def _mount_points() -> dict[str, _MountPoint]:
    found = {"/": _MountPoint("", False)}
    with open("/proc/self/mountinfo", "rb") as table:
        for line in table:
            fields = line.split()
            path = re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), fields[4])
            kind = fields[fields.index(b"-") + 1]
            found[os.fsdecode(path)] = _MountPoint(os.fsdecode(kind), b"ro" in fields[5].split(b","))
    return found


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def _own_mode(path: str) -> int:
    """Return the mode with which a copy that this user owns allows them just what the original does."""
    mode = stat.S_IMODE(os.stat(path).st_mode) & ~stat.S_IRWXU
    for access, bit in ((os.R_OK, stat.S_IRUSR), (os.W_OK, stat.S_IWUSR), (os.X_OK, stat.S_IXUSR)):
        if os.access(path, access):
            mode |= bit
    return mode
