"""Check that the program which a row starts exists on this machine."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping

from dshconf.installation.home.stack import Stack
from dshconf.syntax.values import Value, is_js, value_at


def has_program(stack: Stack, environ: Mapping[str, str], command: str, config: Value) -> bool | None:
    """Look for an MCP server's program from its `cwd`, with the PATH of its `env`. None for another platform."""
    machine = stack.runtime.machine
    search, folder = value_at(config, "env", "PATH"), value_at(config, "cwd")
    if stack.selection.platform not in (None, machine.platform) or any(
        map(is_js, (search, folder, value_at(config, "env")))
    ):
        return None
    if "\0" in command:
        return False
    if os.path.dirname(command):
        command = os.path.join(machine.cwd, folder if isinstance(folder, str) else "", command)
    return (
        shutil.which(command, path=search if isinstance(search, str) else environ.get("PATH", os.defpath)) is not None
    )
