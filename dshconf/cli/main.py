"""The entry point. Only the command that was named is imported, since start-up is most of a run."""

from __future__ import annotations

import gc
import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

# Each command is the function or Typer app `command` in the module of its name, under a heading of --help.
COMMANDS = {
    "why": "Find out why a tool is missing",
    "tools": "Find out why a tool is missing",
    "services": "Find out why a tool is missing",
    "explain": "Find out why a tool is missing",
    "layers": "Find out why a tool is missing",
    "catalog": "Find out why a tool is missing",
    "compose": "Review before a deploy",
    "diff": "Review before a deploy",
    "snapshot": "Review before a deploy",
    "audit": "Review before a deploy",
    "upgrade": "Review before a deploy",
    "launch": "Boot when patches are broken",
    "bisect": "Boot when patches are broken",
    "set": "Edit safely",
    "unset": "Edit safely",
    "enable": "Edit safely",
    "disable": "Edit safely",
    "history": "Edit safely",
    "undo": "Edit safely",
    "profiles": "Manage profiles",
    "new": "Manage profiles",
    "bundle": "Manage profiles",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"dshconf {version('dshconf')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Explain, review and rescue the configuration of DeepSeek Harness (dsh)."""


def build_app(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name, heading in COMMANDS.items():
        if only in (None, name) and os.path.exists(f"{os.path.dirname(__file__)}/{name}.py"):
            command = import_module(f"dshconf.cli.{name}").command
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=heading)
            else:
                app.command(name, rich_help_panel=heading)(command)
    return app


def main() -> None:
    # A run builds many small objects that all live until it ends, so frequent collections find nothing.
    gc.set_threshold(200_000, 50, 100)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    named = sys.argv[1] if sys.argv[1:] and sys.argv[1] in COMMANDS else None
    try:
        build_app(named)(prog_name="dshconf")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        try:
            sys.stdout.flush()
        except (OSError, AttributeError):  # the reader of our pipe has left
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
