"""Tie a process's life to ours on Windows."""

from __future__ import annotations

import sys

_KILL_ON_CLOSE, _SILENT_BREAKAWAY = 0x2000, 0x1000
_EXTENDED_LIMITS, _SET_QUOTA_AND_TERMINATE = 9, 0x0101


class Job:
    """Windows ends the process when this is closed, or when we end in any way.

    With `descendants`, that holds for the processes that it starts too.
    """

    def __init__(self, process: int, *, descendants: bool) -> None:
        self._handle = 0
        if sys.platform == "win32":
            import _winapi
            import ctypes

            kernel, pointer = ctypes.WinDLL("kernel32"), ctypes.c_void_p
            kernel.CreateJobObjectW.restype = pointer
            self._handle = kernel.CreateJobObjectW(None, None)
            flags = _KILL_ON_CLOSE if descendants else _KILL_ON_CLOSE | _SILENT_BREAKAWAY
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose fifth word holds the flags.
            limits = (ctypes.c_uint32 * (36 if ctypes.sizeof(pointer) == 8 else 28))(0, 0, 0, 0, flags)
            kernel.SetInformationJobObject(pointer(self._handle), _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
            handle = _winapi.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, process)
            kernel.AssignProcessToJobObject(pointer(self._handle), pointer(handle))
            _winapi.CloseHandle(handle)

    def close(self) -> None:
        if sys.platform == "win32":
            import _winapi

            _winapi.CloseHandle(self._handle)
