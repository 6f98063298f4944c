"""Run the command that a line names."""

import os
import sys

from dshconf.base import language
from dshconf.cli.commands import COMMANDS, declared
from dshconf.cli.declarations import CliGroup
from dshconf.cli.plain_line import read_plain

_MAY_LEAD = ("--profile", "--patch", "--home", "--runtime")


def run_line(line: list[str]) -> None:
    """It ends by raising SystemExit."""
    line = _command_first(line)
    plain = None if "_DSHCONF_COMPLETE" in os.environ else read_plain(line)
    if plain:
        command, given = plain
        try:
            sys.exit(command.run(given))
        except KeyboardInterrupt:
            sys.exit(130)

    from dshconf.cli.app import build_app, build_first_help

    first = line[0] if line else None
    app = build_first_help() if first in ("-h", "--help") else build_app(first if first in COMMANDS else None)
    if not language.is_english():
        from dshconf.cli.typer_words import translated

        app = translated(app)
    # Given no words, typer would take them from `sys.argv`, and on Windows expand `~` and globs even in a prompt.
    app(line, prog_name="dshconf")


def _command_first(line: list[str]) -> list[str]:
    """Move the options that stand before the command, as dsh's own do, to just after it."""
    start = 0
    while start < len(line) and line[start].partition("=")[0] in _MAY_LEAD:
        start += 1 if "=" in line[start] else 2
    if not 0 < start < len(line):
        return line
    is_group = line[start] in COMMANDS and isinstance(declared(line[start]), CliGroup)
    end = start + (2 if is_group else 1)
    return [*line[start:end], *line[:start], *line[end:]]
