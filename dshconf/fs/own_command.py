"""How this dshconf was started, and so how to start it again."""

from __future__ import annotations

import os
import sys
from pathlib import Path

NAME = "dshconf"
# The launchers in npm/ give their own path as `python -X dshconf_launcher=PATH`, which no child inherits.
_LAUNCHER_OPTION = "dshconf_launcher"
_MODULE = Path(__file__).parents[1] / "__main__.py"


def launcher() -> str | None:
    """Return the file that started the Python of an npm package or a zip, or None if pip installed dshconf."""
    path = sys._xoptions.get(_LAUNCHER_OPTION)
    return path if isinstance(path, str) else None


def absolute_command() -> list[str]:
    """Return the words with which a program starts this dshconf: from any folder, with any PATH, and with no shell."""
    if path := launcher():
        return [sys.executable, "-I", "-B", "-X", f"{_LAUNCHER_OPTION}={path}", "-m", NAME]
    return [sys.executable, "-P", "-m", NAME]


def windowless_flags() -> int:
    """Windows opens a window for the child of a process that has no console, as when the companion starts dshconf."""
    if sys.platform == "win32":
        import ctypes
        import subprocess

        if not ctypes.windll.kernel32.GetConsoleCP():
            return subprocess.CREATE_NO_WINDOW
    return 0


def typed_command() -> list[str]:
    """Return the words with which the user starts this dshconf, in the same shell and folder."""
    if path := launcher():
        return _program_command(path) if path.lower().endswith(".cmd") else _script_command(path)
    started = sys.argv[0] if sys.argv else ""
    if _is_same_file(started, _MODULE):
        return [*_python_command(), "-m", NAME]
    if sys.platform == "win32" and not started.lower().endswith(".exe"):
        started += ".exe"  # pip's script cuts it off
    if Path(started).stem.lower() == NAME and os.path.isfile(started) and not _is_for_a_script(started):
        return _program_command(started)
    return [NAME]  # another program has imported dshconf


def _is_for_a_script(started: str) -> bool:
    """A script starts pip's dshconf by its full path, has no terminal, and looks for the plain name in the output."""
    if "MSYSTEM" in os.environ:  # the window of Git Bash is no terminal to Python, and gives it a full path
        return False
    return os.path.isabs(started) and not any(os.isatty(descriptor) for descriptor in (0, 1, 2))


def _python_command() -> list[str]:
    # Compared by folder, since the Python of a virtual environment is a link to one that lacks dshconf.
    for name in (Path(sys.orig_argv[0]).name.removesuffix(".exe"), "python", "python3"):
        found = _on_path(name)
        if found and _is_same_file(found, sys.executable) and _is_same_file(found.parent, Path(sys.executable).parent):
            return [name]
    return [sys.executable]


def _program_command(path: str) -> list[str]:
    found = _on_path(NAME)
    if found and _is_same_file(found, path):
        return [NAME]
    if sys.platform == "win32" and _is_same_file(Path(path).parent, os.curdir):
        return [f".\\{Path(path).name}"]  # PowerShell does not look in the working directory
    return [path]


def _script_command(script: str) -> list[str]:
    """Name the launcher of the npm package, which Node.js runs."""
    run_by_npm = os.environ.get("npm_lifecycle_script", "").strip("'\"")  # noqa: SIM112
    if os.environ.get("npm_lifecycle_event") == "npx" and run_by_npm == NAME:  # noqa: SIM112
        return ["npx", NAME]
    found = _on_path(NAME)
    if found and (_is_same_file(found, script) or _is_shim_of(found, script)):
        return [NAME]
    return ["node", script] if sys.platform == "win32" else [script]


def _is_shim_of(file: Path, script: str) -> bool:
    """Return true if the file is a script that starts `script`, as npm writes on Windows, and pnpm everywhere."""
    try:
        with file.open("rb") as opened:
            text = opened.read(8192).decode(errors="replace")
        relative = os.path.relpath(script, file.parent)
    except (OSError, ValueError):
        return False
    return relative.replace("\\", "/") in text.replace("\\", "/")


def _on_path(name: str) -> Path | None:
    """Find what the user's shell would run for a name."""
    suffixes = (".exe", ".bat", ".cmd") if sys.platform == "win32" else ("",)
    for folder in filter(None, os.environ.get("PATH", "").split(os.pathsep)):
        if "npm_command" in os.environ and Path(folder).parts[-2:] == ("node_modules", ".bin"):
            continue  # a package manager has added it for this run alone
        for suffix in suffixes:
            if os.path.isfile(file := Path(folder, name + suffix)) and os.access(file, os.X_OK):
                return file
    return None


def _is_same_file(one: str | Path, other: str | Path) -> bool:
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return False
