"""Run dsh as if the user had started it: same terminal, same streams, each signal once, same exit status.

We stay alive as its parent, to clean up afterwards. A signal for the whole process group (Ctrl-C, or
`kill -- -PGID`) reaches dsh by itself, and passing it on would make dsh skip its graceful shutdown.
A signal for our process alone must be passed on. A small witness process in the group tells them apart.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

from dshconf.base.errors import cannot_start
from dshconf.boot.process.windows_job import Job

_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGBREAK")
_SIGNALS = tuple(getattr(signal, name) for name in _SIGNAL_NAMES if hasattr(signal, name))


def run_foreground(command: Sequence[str], env: Mapping[str, str], on_start: Callable[[], None] = lambda: None) -> int:
    """Run dsh, and return the exit status, or minus the signal that ended it. `on_start` may start a thread."""
    early: list[int] = []
    wanted = [number for number in _SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]  # nohup
    previous = {number: signal.signal(number, lambda received, _: early.append(received)) for number in wanted}
    try:
        try:
            child = subprocess.Popen(command, env=env, close_fds=False)
        except OSError as error:
            raise cannot_start(command[0], error) from None
        if sys.platform == "win32":
            # If we were killed, the next launch would clear the shadow home away under dsh. A browser is spared.
            Job(child.pid, descendants=False)
            on_start()
            return child.wait()  # the console sends Ctrl-C to both of us
        with contextlib.closing(_Witness(child.pid)) as witness:

            def forward(number: int, _: object) -> None:
                if not witness.received(number):
                    child.send_signal(number)

            for number in wanted:
                signal.signal(number, forward)
            for number in early:
                child.send_signal(number)
            on_start()
            try:
                status = child.wait()
            finally:
                child.kill()  # if it still runs: a signal that is not passed on is ending us
                child.wait()
            for number in wanted:
                signal.signal(number, lambda *_: None)
            return status
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class _Witness:
    """Blocks every signal, and says on request whether one is pending. If we are killed, it kills dsh too."""

    def __init__(self, child: int) -> None:
        questions, self._ask = os.pipe()
        self._hear, answers = os.pipe()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        self._pid = os.fork()
        if self._pid == 0:
            self._serve(child, questions, answers)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os.close(questions)
        os.close(answers)

    @staticmethod
    def _serve(child: int, questions: int, answers: int) -> NoReturn:
        try:
            low, high = sorted((questions, answers))
            for start, end in ((0, low), (low + 1, high), (high + 1, 4096)):
                os.closerange(start, end)
            while question := os.read(questions, 1):
                time.sleep(0.01)  # the kernel signals the members of a group one after another
                pending = question[0] in signal.sigpending()
                if pending:
                    signal.sigwait([question[0]])
                os.write(answers, bytes([pending]))
            os.kill(child, signal.SIGKILL)
        finally:
            os._exit(0)

    def received(self, number: int) -> bool:
        try:
            os.write(self._ask, bytes([number]))
            return os.read(self._hear, 1) == b"\1"
        except OSError:
            return False

    def close(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        os.close(self._ask)
        os.close(self._hear)
