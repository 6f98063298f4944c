"""Look at profiles, by their files or in trials that run side by side."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

from dshconf.base.findings import Finding
from dshconf.base.named_tuple import NamedTuple
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount

if TYPE_CHECKING:
    from dshconf.boot.probe import Progress
    from dshconf.mount.boot_report import Boot

T = TypeVar("T")
# Yields each profile that it wants looked at, and is sent its mount. Only boots run in threads, and never this code.
Inquiry: TypeAlias = Generator[Inspection, Mount, T]
_TICK_SECONDS = 0.2


def by_files(inquiry: Inquiry[T]) -> T:
    try:
        inspection = next(inquiry)
        while True:
            inspection = inquiry.send(inspection.mount)
    except StopIteration as end:
        answer: T = end.value
        return answer


class _TrialCancelledError(Exception):
    """Raised inside a trial, which then ends dsh and clears its folder."""


class _Wanted(NamedTuple):
    number: int  # of the inquiry
    inspection: Inspection
    alone: bool = False


@dataclass(eq=False)
class SideBySide(Generic[T]):
    """Answers inquiries with trials."""

    inquiries: Sequence[Inquiry[T]]
    timeout: float
    page: bool
    on_progress: Callable[[Progress], None] | None = None
    notices: list[Finding] = field(default_factory=list)
    _answers: dict[int, T] = field(default_factory=dict)
    _waiting: deque[_Wanted] = field(default_factory=deque)
    _running: dict[Future[Boot], _Wanted] = field(default_factory=dict)
    _cancelled: threading.Event = field(default_factory=threading.Event)

    def run(self) -> list[T]:
        from dshconf.boot.probe import Progress

        began, places = time.monotonic(), max(2, os.cpu_count() or 1)
        with ThreadPoolExecutor(places) as pool:
            try:
                for number in range(len(self.inquiries)):
                    self._go_on(number, None)
                    self._start(pool, places)
                while self._running:
                    if self.on_progress:
                        self.on_progress(Progress(time.monotonic() - began, 0, ()))
                    for trial in wait(self._running, _TICK_SECONDS, FIRST_COMPLETED).done:
                        self._finish(self._running.pop(trial), trial.result())
                    self._start(pool, places)
            finally:
                self._cancelled.set()  # leaving the pool then waits until each trial has cleared up
        return [self._answers[number] for number in range(len(self.inquiries))]

    def _go_on(self, number: int, mount: Mount | None) -> None:
        inquiry = self.inquiries[number]
        try:
            inspection = inquiry.send(mount) if mount else next(inquiry)
            while inspection.boot_errors:  # they leave nothing to observe
                inspection = inquiry.send(inspection.mount)
        except StopIteration as end:
            self._answers[number] = end.value
            return
        # Unsealed trials would meet in the user's real files.
        self._waiting.append(_Wanted(number, inspection, alone=not inspection.stack.selection.sealed))

    def _start(self, pool: ThreadPoolExecutor, places: int) -> None:
        from dshconf.boot.probe import check_platform, probe
        from dshconf.mount.damaged_state import damaged_files

        while self._waiting and len(self._running) < places:
            if self._running and any(each.alone for each in (self._waiting[0], *self._running.values())):
                return
            wanted = self._waiting.popleft()
            check_platform(wanted.inspection)
            stack, damaged = wanted.inspection.stack, damaged_files(wanted.inspection.mount)
            trial = pool.submit(
                probe, stack, timeout=self.timeout, page=self.page, damaged=damaged, on_progress=self._tick
            )
            self._running[trial] = wanted

    def _tick(self, _: Progress) -> None:
        if self._cancelled.is_set():
            raise _TrialCancelledError

    def _finish(self, wanted: _Wanted, boot: Boot) -> None:
        from dshconf.boot.probe import observed

        if boot.met_a_taken_port and not wanted.alone and len(self.inquiries) > 1:
            self._waiting.append(wanted._replace(alone=True))  # only one kind of seal gives a trial ports of its own
            return
        mount, notices = observed(wanted.inspection, boot, page=self.page)
        self.notices += notices
        self._go_on(wanted.number, mount)
