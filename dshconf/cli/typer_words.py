"""Translate what typer prints: the commands' docstrings, its headings, and its complaints about a command line.

Most of its words are plain strings that no catalog reaches, so this wraps the methods that show them. Its help loads
rich, so nothing is touched until it is about to be shown.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

import typer
from typer._click.exceptions import ClickException

from dshconf.base.language import translated_paragraph
from dshconf.base.messages import msg, say
from dshconf.base.recognition import ANY, recognised

_OPTION_HELP = (
    msg("Show this message and exit."),
    msg("Install completion for the current shell."),
    msg("Show completion for the current shell, to copy it or customize the installation."),
)
_COMPLAINTS = (
    msg("Missing command."),
    msg("Missing argument {name}.", name=ANY),
    msg("Missing option {name}.", name=ANY),
    msg("No such command {name}.", name=ANY),
    msg("No such command {name}. Did you mean {others}?", name=ANY, others=ANY),
    msg("No such option: {name}", name=ANY),
    msg("No such option: {name} (Possible options: {others})", name=ANY, others=ANY),
    msg("Option {name} requires an argument.", name=ANY),
    msg("Option {name} does not take a value.", name=ANY),
    msg("Got unexpected extra argument(s) ({words})", words=ANY),
    msg("Invalid value for {name}: {given} is not one of {choices}.", name=ANY, given=ANY, choices=ANY),
    msg("Invalid value for {name}: {given} is not in the range {range}.", name=ANY, given=ANY, range=ANY),
    msg("Invalid value for {name}: {given} is not a valid {type}.", name=ANY, given=ANY, type=ANY),
    msg("Invalid value for {name}: {reason}", name=ANY, reason=ANY),
)


def translated(app: typer.Typer) -> Any:
    """Return the application as a command that speaks the user's language."""
    root: Any = typer.main.get_command(app)
    for command in _commands(root):
        if command.help:
            command.help = "\n\n".join(map(translated_paragraph, inspect.cleandoc(command.help).split("\n\n")))
        _translate_help(command)
    root.make_context = _translating_complaints()(root.make_context)
    root.invoke = _translating_complaints()(root.invoke)
    return root


def _commands(command: Any) -> Iterator[Any]:
    yield command
    for inner in getattr(command, "commands", {}).values():
        yield from _commands(inner)


def _translate_help(command: Any) -> None:
    get_help, get_usage = command.get_help, command.get_usage

    def help_text(context: Any) -> Any:
        _translate_headings()
        for parameter in command.get_params(context):
            parameter.help = recognised(parameter.help or "", _OPTION_HELP).render()
        return get_help(context)

    def usage(context: Any) -> str:
        return say("Usage: {line}", line=get_usage(context).removeprefix("Usage: "))

    command.get_help, command.get_usage = help_text, usage


@contextlib.contextmanager
def _translating_complaints() -> Iterator[None]:
    try:
        yield
    except ClickException as error:
        _translate_headings()
        complaint = recognised(error.format_message(), _COMPLAINTS)
        vars(error)["format_message"] = complaint.render
        raise


def _translate_headings() -> None:
    from typer import rich_utils

    help_command = "[blue]'{command_path} {help_option}'[/]"
    vars(rich_utils).update(
        ARGUMENTS_PANEL_TITLE=say("Arguments"),
        OPTIONS_PANEL_TITLE=say("Options"),
        COMMANDS_PANEL_TITLE=say("Commands"),
        ERRORS_PANEL_TITLE=say("Error"),
        DEFAULT_STRING=say("[default: {value}]", value="{}"),
        REQUIRED_LONG_STRING=say("[required]"),
        RICH_HELP=say("Try {command} for help.", command=help_command),
    )
