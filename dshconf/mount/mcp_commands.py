"""The next step for an MCP server whose `command` is no program on this machine."""

from __future__ import annotations

from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.mount.config_schemas import held_at
from dshconf.mount.state import Mounted, MountInputs
from dshconf.plugins.command_lines import needs_shell, split_command_line
from dshconf.syntax.values import ABSENT, Value, value_at


class SplitCommand(NamedTuple):
    program: str
    arguments: list[str]  # those in `command` that `args` lacks
    given: list[Value]  # those in `args`


def split_command(mounted: Mounted, inputs: MountInputs) -> SplitCommand | None:
    """Split a row's `command`, if its program exists and no shell is needed."""
    command, given = held_at(mounted.config, "command"), held_at(mounted.config, "args")
    if given is ABSENT:
        given = []
    if not (isinstance(command, str) and isinstance(given, list)) or needs_shell(command):
        return None
    program, *arguments = _words(command, mounted, inputs)
    if not inputs.has_program(program, mounted.config):
        return None
    if given[: len(arguments)] == arguments:  # they were saved in both places
        arguments = []
    if any(word in given for word in arguments if not word.startswith("-")):
        return None  # two versions of one command line, and together they may allow more than either
    return SplitCommand(program, arguments, given)


def command_hint(command: str, mounted: Mounted, inputs: MountInputs) -> Message:
    if needs_shell(command):
        return msg(
            "dsh runs it without a shell: keep only the program's name or full path in `command`, "
            "and put its arguments under `args` and its variables under `env`"
        )
    program, *arguments = _words(command, mounted, inputs)
    is_found = inputs.has_program(program, mounted.config)
    if is_found and arguments:
        return msg('keep only "{program}" in `command`, and put its arguments under `args`', program=program)
    if is_found:
        return msg("remove the quotes and spaces that are no part of the program's path")
    if arguments:
        return msg('put its arguments under `args`, and install "{program}" or give its full path', program=program)
    return msg("install it, or give its full path")


def _words(command: str, mounted: Mounted, inputs: MountInputs) -> list[str]:
    given = value_at(mounted.config, "cwd")
    folder = inputs.stack.runtime.machine.cwd / (given if isinstance(given, str) else "")
    return split_command_line(command, lambda name: inputs.has_program(name, mounted.config), folder)
