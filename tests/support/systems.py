"""What a test may need of the system that it runs on."""

import os
import re
import shlex
import sys
import tempfile

import pytest

WINDOWS = sys.platform == "win32"
TOO_DEEP = ("depth-90",) if WINDOWS else ()  # the samples of YAML that overflow QuickJS's stack here
SHELL_TOOL = "pwsh" if WINDOWS else "bash"
# What a process needs to start, and to find the system's own programs and no others.
_NEEDED = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "LD_LIBRARY_PATH")
SYSTEM_VARIABLES = {name: os.environ[name] for name in _NEEDED if name in os.environ}
SYSTEM_PATH = SYSTEM_VARIABLES["PATH"] = (
    os.path.expandvars(r"%SYSTEMROOT%\System32;%SYSTEMROOT%\System32\WindowsPowerShell\v1.0") if WINDOWS else os.defpath
)


def _can_link():
    with tempfile.TemporaryDirectory() as folder:
        try:
            os.symlink(folder, os.path.join(folder, "link"), target_is_directory=True)
        except OSError:
            return False
    return True


def not_on_windows(reason):
    return pytest.mark.skipif(WINDOWS, reason=reason)


CAN_LINK = _can_link()
needs_links = pytest.mark.skipif(not CAN_LINK, reason="symbolic links cannot be made here")
needs_signals = not_on_windows("Windows has no POSIX signals or process groups")
needs_modes = not_on_windows("Windows has no permission bits")
needs_fifos = not_on_windows("Windows has no named pipes among its files")
needs_sh = not_on_windows("Windows runs no sh scripts")
needs_terminal = not_on_windows("Windows has no pseudo-terminals that Python can open")
only_windows = pytest.mark.skipif(not WINDOWS, reason="only Windows has this")


def command_words(line):
    """The words of a command that dshconf suggests, as this system would read them."""
    if not WINDOWS:
        return shlex.split(line)
    import ctypes

    split, count = ctypes.WinDLL("shell32").CommandLineToArgvW, ctypes.c_int()
    split.restype = ctypes.POINTER(ctypes.c_wchar_p)
    line = re.sub(r"(?<= )'([^']*)'", r'"\1"', line)  # PowerShell's quotes
    words = split(f"program {line.strip()}", ctypes.byref(count))
    return words[1 : count.value]
