"""The command that opens a line in the user's editor."""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Location
from dshconf.base.messages import msg
from dshconf.tui.view import View


def editor_command(place: Location | None, view: View) -> list[str]:
    if place is None or place.file is None:
        raise refusal("no-file", msg("this comes from no file"), msg("pick a line that shows a place"))
    if view.is_packed(place.file):
        message = msg("this line is packed inside the runtime")
        raise refusal("packed-file", message, msg("press s to override its value"))
    machine = view.session.machine
    environ, is_windows = machine.environ, machine.platform == "win32"
    chosen = environ.get("EDITOR") or environ.get("VISUAL") or ("notepad" if is_windows else "vi")
    try:
        words = [word.strip('"') for word in shlex.split(chosen, posix=not is_windows)]
        program = Path(words[0]).stem.lower()
    except (ValueError, IndexError):
        raise refusal("no-editor", msg("$EDITOR is not a command"), msg("set it to your editor")) from None
    if is_windows:
        words[0] = _with_extension(words[0], environ)
        if words[0].lower().endswith((".cmd", ".bat")) and re.search(r'[&|<>^%"]', place.file):
            message = msg("this editor is a batch file, and cmd.exe would read a part of the file's name as a command")
            raise refusal("no-editor", message, msg("set $EDITOR to the editor's .exe"))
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
