"""The commands as a typer application, for the help, the completion, and each line that `plain_line` does not read."""

import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from dshconf.base.messages import say
from dshconf.cli.arguments import PROFILE_OPTION
from dshconf.cli.commands import COMMANDS, FIRST_STEPS, JOBS, MAIN_COMMANDS, MAIN_EXAMPLES, TITLES, declared
from dshconf.cli.declarations import CliCommand, CliGroup, GivenLine, Parameter, Words, words_among

_GIVEN = "dshconf.given"  # in the context's `meta`: the names of the parameters, each as often as it was given


class _WordsCommand(TyperCommand):
    """Keeps its Words in the context's `obj`. `share_out` checks their number, once it knows which is the profile."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parsed, extra, given = self.make_parser(ctx).parse_args(list(args))
        ctx.meta[_GIVEN] = [parameter.name for parameter in given]
        slots = [parameter for parameter in self.params if parameter.param_type_name == "argument"]
        words: list[str] = []
        for slot in slots:
            value = parsed.get(str(slot.name))
            if value is not None:
                words += value if slot.nargs == -1 else [value]
        ctx.obj = words_among(words + extra, args)
        has_profile = any(parameter.name == PROFILE_OPTION for parameter in self.params)
        if ctx.resilient_parsing or not has_profile:  # the first is for the shell's completion
            return super().parse_args(ctx, args)
        lacking = 1 + sum(slot.required for slot in slots[1:]) - len(ctx.obj.all)
        return super().parse_args(ctx, [""] * lacking + args)


def _callback(command: CliCommand) -> Callable[..., None]:
    """Make the function from whose signature typer learns a command."""

    def callback(context: typer.Context, **values: Any) -> None:
        options = command.options
        repeated = [option for option in options if context.meta[_GIVEN].count(option.name) > 1 and not option.is_list]
        line = GivenLine({option.name: values[option.name] for option in options}, context.obj, repeated)
        raise typer.Exit(command.run(line))

    kind = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter(each.name, kind, annotation=Annotated[each.type, _for_typer(each)], default=each.default)
        for each in command.parameters
    ]
    parameters.append(inspect.Parameter("context", kind, annotation=typer.Context))
    callback.__doc__ = command.help
    callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    callback.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return callback


def _for_typer(parameter: Parameter) -> Any:
    complete = None
    if "_DSHCONF_COMPLETE" in os.environ:
        from dshconf.cli.completion import completer

        complete = completer(parameter.name)
    flags, help, metavar, least, panel = parameter.notation
    if not flags:
        return typer.Argument(metavar=metavar, help=help, autocompletion=complete)
    return typer.Option(*flags, metavar=metavar, help=help, min=least, rich_help_panel=panel, autocompletion=complete)


def _root(
    context: typer.Context,
    help_all: Annotated[bool, typer.Option("--help-all", help=say("List every command."))] = False,
    version: Annotated[bool, typer.Option("--version", help=say("Print the version."))] = False,
    profile: Annotated[str | None, typer.Option("--profile", hidden=True)] = None,
) -> None:
    """Explain, review and rescue the configuration of DeepSeek Harness (dsh)."""
    if version:
        from importlib import metadata

        print(f"dshconf {metadata.version('dshconf')}")
        raise typer.Exit
    if help_all:
        typer.echo(context.get_help(), nl=False)  # of the whole application, which only --help does without
        raise typer.Exit
    if profile is not None:  # with a command, it would have been moved there
        context.fail(say("--profile goes with a command, as in `dshconf doctor --profile NAME`."))
    if context.invoked_subcommand is None:
        _welcome()


def _welcome() -> None:
    from dshconf.cli.options import with_run
    from dshconf.operations.profiles import overview
    from dshconf.report.profiles import overview_text

    command = with_run()(lambda run: run.print(overview_text(overview(run.session).answer, run.show, FIRST_STEPS)))
    raise typer.Exit(command.run(GivenLine({}, Words([], 0), [])))


def _examples(examples: tuple[str, ...]) -> str:
    return "\n".join([say("Examples:"), *(f"  dshconf {example}" for example in examples)])


def _new_app(*, add_completion: bool, epilog: str) -> typer.Typer:
    app = typer.Typer(
        invoke_without_command=True,
        add_completion=add_completion,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog=epilog,
    )
    app.callback()(_root)
    return app


def build_first_help() -> typer.Typer:
    """Build an application that is good only for `dshconf --help`: it lists the main commands, and imports none."""
    others = say("`dshconf --help-all` lists all {count} commands. PROFILE can be left out.", count=len(COMMANDS))
    app = _new_app(add_completion=False, epilog=f"{_examples(MAIN_EXAMPLES)}\n\n{others}")
    for name, summary in MAIN_COMMANDS.items():
        app.command(name, help=summary, rich_help_panel=say("Main commands"))(lambda: None)
    return app


def build_app(only: str | None = None) -> typer.Typer:
    """Build the application, with every command or with `only` one."""
    app = _new_app(add_completion=only is None, epilog=_examples(MAIN_EXAMPLES))
    for name, job in COMMANDS.items():
        if only in (None, name):
            command = declared(name)
            epilog = _examples(JOBS[job][name])
            if isinstance(command, CliGroup):
                group = typer.Typer(no_args_is_help=True, help=command.help)
                for word, inner in command.commands.items():
                    group.command(word, cls=_WordsCommand, hidden=word in command.hidden)(_callback(inner))
                app.add_typer(group, name=name, rich_help_panel=TITLES[job], epilog=epilog)
            else:
                app.command(name, cls=_WordsCommand, rich_help_panel=TITLES[job], epilog=epilog)(_callback(command))
    return app
