"""Tell which file's mode, owner or times a system call would change. Landlock does not cover those calls."""

import ctypes
import os
from collections.abc import Sequence
from typing import Literal

# How a call names its file: by a path, by a descriptor, or by a folder's descriptor and a path.
Naming = Literal["path", "descriptor", "both"]
ATTRIBUTE_CALLS: dict[str, dict[int, Naming]] = {
    "x86_64": {
        90: "path",  # chmod
        91: "descriptor",  # fchmod
        92: "path",  # chown
        93: "descriptor",  # fchown
        94: "path",  # lchown
        132: "path",  # utime
        235: "path",  # utimes
        260: "both",  # fchownat
        261: "both",  # futimesat
        268: "both",  # fchmodat
        280: "both",  # utimensat
        452: "both",  # fchmodat2
    },
    # fchmod, fchmodat, fchownat, fchown, utimensat and fchmodat2
    "aarch64": {52: "descriptor", 53: "both", 54: "both", 55: "descriptor", 88: "both", 452: "both"},
}
_WORKING_DIRECTORY = -100
_LONGEST_PATH = 4096


def changes_a_real_file(thread: int, naming: Naming, arguments: Sequence[int], writable: str) -> bool:
    """Tell whether the file exists, and lies outside the trial's folder. If that cannot be read, it may."""
    descriptor = _WORKING_DIRECTORY if naming == "path" else ctypes.c_int(arguments[0]).value
    address = {"path": arguments[0], "descriptor": 0, "both": arguments[1]}[naming]
    process = f"/proc/{thread}"
    start = f"{process}/cwd" if descriptor == _WORKING_DIRECTORY else f"{process}/fd/{descriptor}"
    try:
        path = _text_at(thread, address) if address else ""
        if path.startswith("/proc/self/"):
            path = path.replace("/proc/self", process, 1)
        file = os.path.realpath(os.path.join(os.readlink(start), path) if not os.path.isabs(path) else path)
    except (OSError, OverflowError):
        return True
    return os.path.lexists(file) and not f"{file}/".startswith(f"{os.path.realpath(writable)}/")


def _text_at(thread: int, address: int) -> str:
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        return os.fsdecode(os.pread(memory.fileno(), _LONGEST_PATH, address).partition(b"\0")[0])
