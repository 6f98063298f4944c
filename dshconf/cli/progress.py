"""Progress on stderr while dsh runs for a command: a live boot, trial boots, or the build of a catalog."""

from __future__ import annotations

import contextlib
import shutil
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from dshconf.findings import listing, notice
from dshconf.report.terminal import inert, shorten, text_of

if TYPE_CHECKING:
    from dshconf.cli.run import Run
    from dshconf.running.bisect.trials import Step, Watch
    from dshconf.running.live.probe import Progress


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
    """Show each trial boot."""
    from dshconf.report.bisect import step_text

    def watch(step: Step) -> None:
        line = step_text(step, run.show)
        _status("" if step.verdict else "".join(map(text_of, line)))
        if step.verdict:
            run.print([line], sys.stderr)

    try:
        yield watch
    finally:
        with contextlib.suppress(OSError):  # the terminal has hung up
            _status()


def watch_catalog(version: str) -> Callable[[int, int], None]:
    """Announce the build of a catalog, and count its plugins on a terminal."""

    def show(done: int, total: int) -> None:
        if total and sys.stderr.isatty():
            print(f"  {done} of {total}", end="\r", file=sys.stderr, flush=True)

    print(f"Mounting each plugin of dsh {version} in a scratch home...", file=sys.stderr)
    return show
