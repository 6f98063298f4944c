"""Progress on stderr while dsh runs for a command: a live boot, trial boots, or the build of a catalog."""

from __future__ import annotations

import contextlib
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from dshconf.findings import listing, notice
from dshconf.report.terminal import inert, shorten, text_of

if TYPE_CHECKING:
    from dshconf.cli.run import Run
    from dshconf.running.bisect.trials import Step, Watch
    from dshconf.running.live.probe import Progress

_STOPS = tuple(getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name))


def _status(text: str = "") -> None:
    """Overwrite the last line of a terminal. Anywhere else it writes nothing."""
    if sys.stderr.isatty():
        print("\r\x1b[K" + shorten(text, shutil.get_terminal_size()[0] - 1), end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def watch_boot(run: Run, profile: str) -> Iterator[Callable[[Progress], None]]:
    """Show how far a live boot is. Without a terminal, say once that it has begun."""
    title, announced = f"booting {profile} in a scratch copy", sys.stderr.isatty()

    def show(progress: Progress) -> None:
        nonlocal announced
        if not announced:
            run.tell(notice("progress", f"{title}..."))
        announced = True
        waiting = f", starting {listing(progress.starting, limit=3)}" if progress.starting else ""
        _status(inert(run.show.text(f"{title}: {progress.seconds:.0f} s{waiting}")))

    try:
        yield show
    finally:
        _status()


@contextlib.contextmanager
def watch_trials(run: Run) -> Iterator[Watch]:
    """Show each trial boot. Any signal to stop unwinds the running one, and a second does not cut that short."""
    from dshconf.report.bisect import step_text

    wanted = [number for number in _STOPS if signal.getsignal(number) is not signal.SIG_IGN]

    def stop(number: int, _: object) -> None:
        for each in wanted:
            signal.signal(each, signal.SIG_IGN)
        sys.exit(128 + number)

    def watch(step: Step) -> None:
        line = step_text(step, run.show)
        _status("" if step.verdict else "".join(map(text_of, line)))
        if step.verdict:
            run.print([line], sys.stderr)

    previous = {number: signal.signal(number, stop) for number in wanted}
    try:
        yield watch
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        with contextlib.suppress(OSError):  # the terminal has hung up
            _status()


def watch_catalog(version: str) -> Callable[[int, int], None]:
    """Announce the build of a catalog, and count its plugins on a terminal."""

    def show(done: int, total: int) -> None:
        if total and sys.stderr.isatty():
            print(f"  {done} of {total}", end="\r", file=sys.stderr, flush=True)

    print(f"Mounting each plugin of dsh {version} in a scratch home...", file=sys.stderr)
    return show
