"""What goes on while a profile is browsed: its files are watched, and it may be booted."""

from __future__ import annotations

import threading

from dshconf.base.errors import DshconfError
from dshconf.base.messages import joined, listing, msg
from dshconf.boot.earlier_boots.last_boot import remember_boot
from dshconf.fs.stamps import read_stamp
from dshconf.home.stack import Stack
from dshconf.inspection import Inspection
from dshconf.mount.boot_report import Boot
from dshconf.operations.session import Session, as_refusal
from dshconf.runtime.files import is_packed_name


class Watcher:
    """Notices changes to a profile's files. It polls, which works on every system and sees a rename too."""

    def __init__(self, stack: Stack) -> None:
        folders = (stack.selection.home, stack.runtime.machine.cwd)
        files = {*stack.texts.seen, *(file for layer in stack.layers for file in layer.files)}
        files |= {str(stack.profile.manifest_file), str(stack.profile.directory / "compatibility.json")}
        self._stamps = {
            file: read_stamp(file) for file in files | {str(f / ".env") for f in folders} if not is_packed_name(file)
        }

    def changed(self) -> bool:
        """Return whether any file has changed since the last call."""
        before, self._stamps = self._stamps, {file: read_stamp(file) for file in self._stamps}
        return before != self._stamps


class _CancelledError(Exception):
    """Raised inside the probe, which then ends dsh and clears its folder."""


class BackgroundProbe:
    """One contained boot in a thread. The interface polls `progress` and `result`, so the thread never calls it."""

    def __init__(self, inspection: Inspection) -> None:
        from dshconf.boot.probe import check_platform

        check_platform(inspection.bootable())
        self.progress = msg("booting")
        self.result: Boot | DshconfError | None = None
        self._cancelled, self._inspection = False, inspection
        self._thread = threading.Thread(target=self._run, args=(inspection.stack,))
        self._thread.start()

    def remember(self, session: Session, boot: Boot) -> None:
        """Store the result as the profile's last boot."""
        from dshconf.mount.observed import with_boot

        remember_boot(with_boot(self._inspection.mount, boot), session.secrets)

    def cancel(self) -> None:
        self._cancelled = True
        self._thread.join()

    def _run(self, stack: Stack) -> None:
        from dshconf.boot.probe import Progress, probe

        def tick(progress: Progress) -> None:
            if self._cancelled:
                raise _CancelledError
            seconds = msg("booting {seconds:.0f} s", seconds=progress.seconds)
            self.progress = joined([seconds, listing(progress.starting, limit=2)], " ")

        try:
            self.result = probe(stack, on_progress=tick)
        except _CancelledError:
            pass
        except (DshconfError, OSError) as error:
            self.result = as_refusal(error)
