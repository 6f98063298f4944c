"""What the interface does outside itself: watch files, open an editor, and boot in the background."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import threading
from collections.abc import Mapping
from pathlib import Path

from dshconf.analysis.mounting.boot_report import Boot
from dshconf.errors import DshconfError, refusal
from dshconf.findings import Location, listing
from dshconf.installation.files import is_packed_name
from dshconf.installation.home.stack import Stack
from dshconf.installation.machine import Machine


class Watcher:
    """Polls, which works on every system and sees a file that an editor replaced by rename."""

    def __init__(self, stack: Stack) -> None:
        folders = (stack.selection.home, stack.runtime.machine.cwd)
        files = {*stack.texts.seen, *(file for layer in stack.layers for file in layer.files)}
        files |= {str(stack.profile.manifest_file), str(stack.profile.directory / "compatibility.json")}
        self._stamps = {
            file: _stamp(file) for file in files | {str(f / ".env") for f in folders} if not is_packed_name(file)
        }

    def changed(self) -> bool:
        """Since the last call."""
        before, self._stamps = self._stamps, {file: _stamp(file) for file in self._stamps}
        return before != self._stamps


def _stamp(file: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def editor_command(place: Location | None, machine: Machine) -> list[str]:
    if place is None or place.file is None:
        raise refusal("no-file", "this comes from no file", "pick a line that shows a place")
    if is_packed_name(place.file):
        raise refusal("packed-file", "this line is packed inside the runtime", "press s to override its value")
    environ, is_windows = machine.environ, machine.platform == "win32"
    chosen = environ.get("EDITOR") or environ.get("VISUAL") or ("notepad" if is_windows else "vi")
    try:
        words = [word.strip('"') for word in shlex.split(chosen, posix=not is_windows)]
        program = Path(words[0]).stem.lower()
    except (ValueError, IndexError):
        raise refusal("no-editor", "$EDITOR is not a command", "set it to your editor") from None
    if is_windows:
        words[0] = _with_extension(words[0], environ)
        if words[0].lower().endswith((".cmd", ".bat")) and re.search(r'[&|<>^%"]', place.file):
            message = "this editor is a batch file, and cmd.exe would read a part of the file's name as a command"
            raise refusal("no-editor", message, "set $EDITOR to the editor's .exe")
    line = place.line or 1
    if program in ("code", "codium", "cursor"):
        return [*words, "--goto", f"{place.file}:{line}"]
    if program in ("subl", "zed", "hx"):
        return [*words, f"{place.file}:{line}"]
    return [*words, place.file] if program == "notepad" else [*words, f"+{line}", place.file]


def _with_extension(program: str, environ: Mapping[str, str]) -> str:
    """Without a shell Windows tries only `.exe`, and `code` is `code.cmd`, beside a script of the bare name."""
    endings = filter(None, environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";"))
    found = (shutil.which(program + ending, path=environ.get("PATH")) for ending in endings)
    return next(filter(None, found), program)


class _CancelledError(Exception):
    """Raised inside the probe, which then ends dsh and clears its folder."""


class BackgroundProbe:
    """One contained boot in a thread. The interface polls `progress` and `result`, so the thread never calls it."""

    def __init__(self, stack: Stack) -> None:
        self.progress = "booting"
        self.result: Boot | DshconfError | None = None
        self._cancelled = False
        self._thread = threading.Thread(target=self._run, args=(stack,))
        self._thread.start()

    def cancel(self) -> None:
        self._cancelled = True
        self._thread.join()

    def _run(self, stack: Stack) -> None:
        from dshconf.running.live.probe import Progress, probe

        def tick(progress: Progress) -> None:
            if self._cancelled:
                raise _CancelledError
            starting = f" {listing(progress.starting, limit=2)}" if progress.starting else ""
            self.progress = f"booting {progress.seconds:.0f} s{starting}"

        try:
            self.result = probe(stack, on_progress=tick)
        except _CancelledError:
            pass
        except DshconfError as error:
            self.result = error
        except OSError as error:
            self.result = refusal("system-error", str(error), "check the permissions and the free space")
