"""What `bisect` and `launch --salvage` share: the progress of trial boots, and a clean stop."""

from __future__ import annotations

import contextlib
import shutil
import signal
import sys
from collections.abc import Iterator

from dshconf.analysis.secrets import is_secret_place
from dshconf.cli.run import Run
from dshconf.inspection import Inspection
from dshconf.report.bisect import step_text
from dshconf.report.terminal import shorten, text_of
from dshconf.running.bisect.trials import Step, Watch
from dshconf.running.partial.readable_parts import ReadableParts, readable_parts
from dshconf.syntax.values import leaves

_STOPS = tuple(getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name))
_CLEAR_LINE = "\r\x1b[K"


def read_parts(run: Run, inspection: Inspection, *, mend_bundles: bool) -> ReadableParts:
    parts = readable_parts(inspection, mend_bundles=mend_bundles)
    # A mended file can show more secrets. Excerpts come from the files that were met last, the originals.
    run.show.register(parts.whole)
    run.show.register(inspection)
    # dsh's errors quote values without their keys, so those that are secret by their place must be known by heart.
    for row in parts.sound.rows:
        for path, value in leaves(row.data):
            if isinstance(value, str) and is_secret_place(path):
                run.show.secrets.remember(value)
    return parts


@contextlib.contextmanager
def watching(run: Run) -> Iterator[Watch]:
    """Inside, any signal to stop unwinds the trial that is running, and a second one does not cut that short."""
    on_terminal = sys.stderr.isatty()
    wanted = [number for number in _STOPS if signal.getsignal(number) is not signal.SIG_IGN]

    def stop(number: int, _: object) -> None:
        for each in wanted:
            signal.signal(each, signal.SIG_IGN)
        sys.exit(128 + number)

    def watch(step: Step) -> None:
        line = step_text(step, run.show)
        if on_terminal:
            running = "" if step.verdict else shorten("".join(map(text_of, line)), shutil.get_terminal_size()[0] - 1)
            print(_CLEAR_LINE + running, end="", file=sys.stderr, flush=True)
        if step.verdict:
            run.print([line], sys.stderr)

    previous = {number: signal.signal(number, stop) for number in wanted}
    try:
        yield watch
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        with contextlib.suppress(OSError):  # the terminal has hung up
            print(_CLEAR_LINE if on_terminal else "", end="", file=sys.stderr, flush=True)
