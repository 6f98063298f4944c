"""Check that the program which a row starts exists on this machine."""

from __future__ import annotations

import os
from collections.abc import Mapping

from dshconf.home.stack import Stack
from dshconf.syntax.values import Value, is_js, value_at


def has_program(stack: Stack, environ: Mapping[str, str], command: str, config: Value) -> bool | None:
    """Look for an MCP server's program from its `cwd`, with the PATH of its `env`. None for another platform."""
    machine = stack.runtime.machine
    env, folder = value_at(config, "env"), value_at(config, "cwd")
    search = value_at(env, "PATH")
    if stack.selection.platform not in (None, machine.platform) or any(map(is_js, (env, search, folder))):
        return None
    if "\0" in command:
        return False
    if os.path.dirname(command):
        command = os.path.join(machine.cwd, folder if isinstance(folder, str) else "", command)
    if not isinstance(search, str):
        search = environ.get("PATH", os.defpath)
    import shutil

    return shutil.which(command, path=search) is not None
