"""Run the command that a line names."""

import os
import sys

from dshconf.base import language
from dshconf.cli.commands import COMMANDS
from dshconf.cli.plain_line import read_plain


def run_line(line: list[str]) -> None:
    """It ends by raising SystemExit."""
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
