"""Progress on stderr while dsh runs for a command: a live boot, trial boots, a fetch or a catalog's build."""

from __future__ import annotations

import contextlib
import itertools
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TextIO

from dshconf.base.findings import Finding, notice
from dshconf.base.messages import joined, listing, msg, say
from dshconf.report.terminal import Line, fit, inert, text_of

if TYPE_CHECKING:
    from dshconf.boot.probe import Progress
    from dshconf.boot.releases.source import FetchProgress
    from dshconf.operations.session import Session
    from dshconf.report.presenter import Presenter
    from dshconf.rescue.bisect.trials import TrialProgress, Watch

_BAR_WIDTH = 20


def _status(text: str = "") -> None:
    """Overwrite the last line of a terminal. Anywhere else it writes nothing."""
    if sys.stderr.isatty():
        print("\r\x1b[K" + fit(text, shutil.get_terminal_size()[0] - 1), end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def watch_boot(show: Presenter, tell: Callable[[Finding], None], profile: str) -> Iterator[Callable[[Progress], None]]:
    """Show how far a live boot is. Without a terminal, say once that it has begun."""
    title, announced = msg("booting {profile} in a scratch copy", profile=profile), sys.stderr.isatty()

    def watch(progress: Progress) -> None:
        nonlocal announced
        if not announced:
            tell(notice("progress", msg("{activity}...", activity=title)))
        announced = True
        state = msg("{seconds:.0f} s", seconds=progress.seconds)
        if progress.starting:
            state = msg("{time}, starting {rows}", time=state, rows=listing(progress.starting, limit=3))
        _status(inert(show.text(joined([title, state], ": "))))

    try:
        yield watch
    finally:
        _status()


@contextlib.contextmanager
def watch_trials(show: Presenter, print_lines: Callable[[list[Line], TextIO], None]) -> Iterator[Watch]:
    """Show each trial boot."""
    from dshconf.report.bisect import step_text

    def watch(step: TrialProgress) -> None:
        line = step_text(step, show)
        _status("" if step.verdict else "".join(map(text_of, line)))
        if step.verdict:
            print_lines([line], sys.stderr)

    try:
        yield watch
    finally:
        with contextlib.suppress(OSError):  # the terminal has hung up
            _status()


@contextlib.contextmanager
def watch_doctor(session: Session, show: Presenter) -> Iterator[Watch]:
    """Count the trials of `doctor` on one line of a terminal. The function that it gives is for those of a bisect."""
    from dshconf.report.bisect import step_text

    numbers, began = itertools.count(1), time.monotonic()

    @contextlib.contextmanager
    def watch_trial(profile: str) -> Iterator[Callable[[Progress], None]]:
        number = next(numbers)

        def watch(_: object = None) -> None:
            words = msg(
                "trying {profile} in a scratch copy: trial {number}, {seconds:.0f} s so far",
                profile=profile,
                number=number,
                seconds=time.monotonic() - began,
            )
            _status(inert(show.text(words)))

        watch()
        yield watch

    session.watch_boot = watch_trial
    _status(say("reading the files..."))
    try:
        yield lambda step: _status("".join(map(text_of, step_text(step, show))))
    finally:
        with contextlib.suppress(OSError):  # the terminal has hung up
            _status()


@contextlib.contextmanager
def watch_fetch(session: Session) -> Iterator[Callable[[FetchProgress], None]]:
    """Draw a bar on a terminal while a release of dsh is fetched, and wipe it before each notice."""
    began, on_notices = time.monotonic(), session.on_notices

    def watch(progress: FetchProgress) -> None:
        seconds = msg("{seconds:.0f} s", seconds=time.monotonic() - began)
        text = joined([progress.activity, seconds]).render()
        if progress.share is not None:
            text = f"[{'#' * round(progress.share * _BAR_WIDTH):-<{_BAR_WIDTH}}] {text}"
        _status(text)

    def tell(*notices: Finding) -> None:
        _status()
        if on_notices:
            on_notices(*notices)

    session.on_notices = tell
    try:
        yield watch
    finally:
        session.on_notices = on_notices
        with contextlib.suppress(OSError):  # the terminal has hung up
            _status()


def watch_catalog(version: str) -> Callable[[int, int], None]:
    """Announce the build of a catalog, and count its plugins on a terminal."""

    def show(done: int, total: int) -> None:
        if total and sys.stderr.isatty():
            print("  " + say("{done} of {total}", done=done, total=total), end="\r", file=sys.stderr, flush=True)

    print(say("Mounting each plugin of dsh {version} in a scratch home...", version=version), file=sys.stderr)
    return show
