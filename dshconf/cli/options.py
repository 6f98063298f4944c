"""The options that commands share, declared once."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_type_hints

import typer

from dshconf.cli.main import is_closed_pipe
from dshconf.cli.run import Run
from dshconf.errors import DshconfError, refusal

ProfileArgument = Annotated[str, typer.Argument(metavar="PROFILE", help="A profile's name, such as web.")]
PresetOption = Annotated[str | None, typer.Option("--preset", metavar="ID", help="Look inside this agent preset.")]
FormatOption = Annotated[Literal["text", "json"], typer.Option("--format", help="The form of the answer.")]


def _option(kind: Any, flag: str, help: str, metavar: str | None = None) -> Any:
    return Annotated[kind, typer.Option(flag, metavar=metavar, help=help, rich_help_panel="Common options")]


# The keyword arguments of Run, each with its declaration and default.
_SHARED: dict[str, tuple[Any, Any]] = {
    "home": (_option(str | None, "--home", "The dsh home; by default $DSH_HOME, else ~/.dsh.", "DIR"), None),
    "runtime": (
        _option(str | None, "--runtime", "A dsh command, wheel executable, package folder or desktop app.", "PATH"),
        None,
    ),
    "patch": (_option(list[str] | None, "--patch", "An overlay, as in dsh. Repeatable.", "FILE"), None),
    "no_user_layer": (_option(bool, "--no-user-layer", "Do not open the profile and home patches."), False),
    "platform": (
        _option(Literal["linux", "darwin", "win32"] | None, "--platform", "Decide !!js for this system."),
        None,
    ),
    "env": (_option(list[str] | None, "--env", "Set a variable for the boot. Repeatable.", "NAME=VALUE"), None),
    "show_secrets": (_option(bool, "--show-secrets", "Print secrets instead of masking them."), False),
}


def with_run(*, without: tuple[str, ...] = ()) -> Callable[[Callable[..., int | None]], Callable[..., None]]:
    """Make a command of a function whose first parameter is a Run, and whose result is the exit status."""

    def decorate(function: Callable[..., int | None]) -> Callable[..., None]:
        shared = {name: declaration for name, declaration in _SHARED.items() if name not in without}

        @functools.wraps(function)
        def command(**arguments: Any) -> None:
            run = Run(**{name: arguments.pop(name, default) for name, (_, default) in shared.items()})
            try:
                status = function(run, **arguments)
            except (DshconfError, OSError) as error:
                if isinstance(error, OSError) and is_closed_pipe(error):
                    raise typer.Exit(141) from None
                run.tell(*(error if isinstance(error, DshconfError) else _system_error(error)).findings)
                status = 2
            raise typer.Exit(status or 0)

        hints = get_type_hints(function, include_extras=True)
        parameters = [
            p.replace(annotation=hints[p.name]) for p in list(inspect.signature(function).parameters.values())[1:]
        ]
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for name, (annotation, default) in shared.items()
        ]
        if "_DSHCONF_COMPLETE" in os.environ:
            _offer_completions(parameters)
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def _offer_completions(parameters: list[inspect.Parameter]) -> None:
    from dshconf.cli.completion import completer

    for parameter in parameters:
        if complete := completer(parameter.name):
            get_args(parameter.annotation)[1].autocompletion = complete


def _system_error(error: OSError) -> DshconfError:
    from dshconf.editing.store.folders import plain

    message = f"{plain(str(error.filename))}: {error.strerror}" if error.filename else str(error.strerror or error)
    return refusal("system-error", message, "check the permissions and the free space, then try again")
