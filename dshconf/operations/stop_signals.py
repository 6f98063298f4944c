"""The signals that would end this process at once. A front end catches them, so that its `finally` blocks run."""

from __future__ import annotations

import contextlib
import errno
import signal
import sys
from collections.abc import Callable, Iterator

# Those of a crash, such as SIGSEGV, are left out: Python cannot go on after one.
_NAMES = (
    *("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT", "SIGUSR1", "SIGUSR2", "SIGBREAK"),
    *("SIGALRM", "SIGVTALRM", "SIGPROF", "SIGXCPU", "SIGPOLL", "SIGPWR", "SIGSTKFLT"),
)


class _Handler:
    """Acts on the first signal alone, so that a second one does not cut the clean-up short."""

    def __init__(self, stop: Callable[[int], object]) -> None:
        self._stop = stop
        self._is_stopping = False

    def __call__(self, number: int, _frame: object) -> None:
        if not self._is_stopping:
            self._is_stopping = True
            self._stop(128 + number)


@contextlib.contextmanager
def on_stop_signal(stop: Callable[[int], object]) -> Iterator[None]:
    """Call `stop` with the exit status for a signal. One that is ignored, as under nohup, stays ignored."""
    numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    if sys.platform == "linux":
        numbers += range(signal.SIGRTMIN, signal.SIGRTMAX + 1)

    handler, previous = _Handler(stop), {}
    try:
        for number in numbers:
            current = signal.getsignal(number)
            if current in (signal.SIG_DFL, signal.default_int_handler) or isinstance(current, _Handler):
                previous[number] = current
                signal.signal(number, handler)
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def is_closed_pipe(error: OSError) -> bool:
    """On Windows, a write that has no reader any more fails as an invalid argument."""
    if sys.platform == "win32" and error.errno == errno.EINVAL:
        return error.filename is None and error.winerror is None
    return isinstance(error, BrokenPipeError)
