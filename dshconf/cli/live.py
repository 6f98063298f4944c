"""`--live`: boot the real runtime for a command, with progress on stderr."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from dshconf.analysis.mounting.model import Mount
from dshconf.cli.run import Run
from dshconf.findings import listing, notice
from dshconf.inspection import Inspection
from dshconf.report.terminal import inert, shorten

if TYPE_CHECKING:
    from dshconf.running.live.probe import Progress

LiveOption = Annotated[bool, typer.Option("--live", help="Boot the real runtime in a scratch copy. Runs plugin code.")]
TimeoutOption = Annotated[float, typer.Option("--timeout", metavar="SECONDS", min=1, help="When to give up on a boot.")]


def mount_for(run: Run, inspection: Inspection, *, live: bool, timeout: float, problems: bool = True) -> Mount:
    """The worked-out mount, or with `live` the observed one."""
    run.tell(
        *(inspection.warnings if problems else inspection.stack.runtime_notices),
        *inspection.mount_notices(live=live),
    )
    if not live:
        return inspection.mount
    from dshconf.running.live.observe import observe

    title = f"booting {inspection.stack.profile.name} in a scratch copy"
    on_terminal, announced = sys.stderr.isatty(), False

    def show(progress: Progress) -> None:
        nonlocal announced
        if on_terminal:
            waiting = f", starting {listing(progress.starting, limit=3)}" if progress.starting else ""
            sys.stderr.write(f"\r\x1b[K{shorten(inert(f'{title}: {progress.seconds:.0f} s{waiting}'), 78)}")
            sys.stderr.flush()
        elif not announced:
            run.tell(notice("progress", f"{title}..."))
        announced = True

    try:
        mount, notices = observe(inspection, timeout, show)
    finally:
        sys.stderr.write("\r\x1b[K" if on_terminal else "")
    run.tell(*notices)
    return mount
