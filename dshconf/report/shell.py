"""Quote a command for the user's shell: a POSIX one, PowerShell or cmd.exe."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from typing import Literal

from dshconf.base.patterns import lazy_pattern
from dshconf.fs.own_command import launcher

Shell = Literal["posix", "powershell", "cmd"]
_PLAIN_EVERYWHERE = lazy_pattern(r"[\w./:=+-]+", re.ASCII)


def current_shell() -> Shell:
    """Find the shell that started this process. Without one, it is the system's usual one."""
    import shellingham

    try:
        name = shellingham.detect_shell()[0]
    except OSError:
        name = "powershell" if sys.platform == "win32" else "sh"
    if name in ("powershell", "pwsh"):
        return "powershell"
    # A launcher's .cmd file runs in a cmd.exe of its own. PowerShell shows through it, since it adds .CPL to PATHEXT.
    if name == "cmd" and launcher() and ".CPL" in os.environ.get("PATHEXT", "").upper():
        return "powershell"
    return "cmd" if name == "cmd" else "posix"


def shell_words(words: Sequence[str], *, dsh_home: str | None = None, shell: Shell | None = None) -> str:
    """Join a command's words. `dsh_home` is set for it, and in the shells of Windows stays set."""
    if dsh_home is None and all(map(_PLAIN_EVERYWHERE.fullmatch, words)):
        return " ".join(words)
    shell = shell or current_shell()
    quote = {"posix": _for_posix, "powershell": _for_powershell, "cmd": _for_cmd}[shell]
    command = " ".join(map(quote, words))
    if shell == "powershell" and command.startswith("'"):
        command = f"& {command}"
    if dsh_home is None:
        return command
    return {
        "posix": f"DSH_HOME={quote(dsh_home)} {command}",
        "powershell": f"$env:DSH_HOME = {_single_quoted(dsh_home)}; {command}",
        "cmd": f'set "DSH_HOME={dsh_home}" && {command}',
    }[shell]


def _for_posix(word: str) -> str:
    import shlex

    return shlex.quote(word)


def _for_powershell(word: str) -> str:
    # It splits `-a.b`, and takes a leading `@` for a variable.
    return word if re.fullmatch(r"--?[\w-]*|[\w./\\][\w./\\:=+-]*", word, re.ASCII) else _single_quoted(word)


def _single_quoted(word: str) -> str:
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def _for_cmd(word: str) -> str:
    """Quotes do not keep cmd.exe from expanding `%NAME%`, so a percent sign is escaped outside them."""
    if re.fullmatch(r"[\w@./\\:+-]+", word, re.ASCII):
        return word
    pieces = (re.sub(r'(\\+)(?="|$)', r"\1\1", piece).replace('"', '""') for piece in word.split("%"))
    return "^%".join(f'"{piece}"' if piece or not word else "" for piece in pieces)
