"""Find the browser in which a trial opens dsh's web page."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.findings import Finding, notice
from dshconf.base.messages import msg
from dshconf.fs.machine import Machine, Variables

BROWSER_VARIABLE = "DSHCONF_BROWSER"  # a program's name or path, or "off"
_COMMANDS = ("google-chrome", "google-chrome-stable", "microsoft-edge", "chromium", "chromium-browser")
_MAC_APPS = ("Google Chrome", "Microsoft Edge", "Chromium")
_WINDOWS_FOLDERS = ("ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA")
_WINDOWS_PROGRAMS = (
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
    "Chromium/Application/chrome.exe",
)


def find_browser(machine: Machine) -> tuple[str, None] | tuple[None, Finding]:
    """Return the browser's path, or the notice of why the page is not opened."""
    variables = Variables(machine.platform, machine.environ)
    chosen = variables.get(BROWSER_VARIABLE)
    if chosen == "off":
        message = msg("the web page was not opened, since {name} is off", name=BROWSER_VARIABLE)
        return None, notice("page-not-judged", message)
    for candidate in [chosen] if chosen else _candidates(machine, variables):
        if found := shutil.which(candidate, path=variables.get("PATH", "")):
            return os.path.abspath(found), None
    if chosen:
        message = msg("the web page was not opened, since {name} names no program", name=BROWSER_VARIABLE)
        return None, notice("page-not-judged", message, msg("unset it, or give the path of Chrome, Edge or Chromium"))
    message = msg("the web page was not opened, since no Chrome, Edge or Chromium was found")
    hint = msg("install one, or set {name} to its path", name=BROWSER_VARIABLE)
    return None, notice("page-not-judged", message, hint)


def _candidates(machine: Machine, variables: Variables) -> Iterator[str]:
    if machine.platform == "win32":
        folders = [variables[name] for name in _WINDOWS_FOLDERS if variables.get(name)]
        yield from (str(Path(folder, program)) for program in _WINDOWS_PROGRAMS for folder in folders)
        # A search by name alone would try the working directory first.
        for folder in filter(os.path.isabs, variables.get("PATH", "").split(";")):
            yield from (str(Path(folder, name)) for name in ("chrome.exe", "msedge.exe", "chromium.exe"))
        return
    yield from _COMMANDS
    if machine.platform == "darwin":
        for app in _MAC_APPS:
            for top in (Path("/"), machine.user_home):
                yield str(top / "Applications" / f"{app}.app" / "Contents" / "MacOS" / app)
