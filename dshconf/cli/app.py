"""The commands as one application. Only the command that was named is built, since start-up is most of a run."""

from importlib import import_module
from typing import Annotated

import typer

from dshconf.base.messages import say
from dshconf.cli.arguments import ProfileCommand
from dshconf.cli.commands import COMMANDS, FIRST_STEPS, JOBS, MAIN_COMMANDS, MAIN_EXAMPLES, MODULES, TITLES


def _root(
    context: typer.Context,
    help_all: Annotated[bool, typer.Option("--help-all", help=say("List every command."))] = False,
    version: Annotated[bool, typer.Option("--version", help=say("Print the version."))] = False,
) -> None:
    """Explain, review and rescue the configuration of DeepSeek Harness (dsh)."""
    if version:
        from importlib import metadata

        print(f"dshconf {metadata.version('dshconf')}")
        raise typer.Exit
    if help_all:
        typer.echo(context.get_help(), nl=False)  # of the whole application, which only --help does without
        raise typer.Exit
    if context.invoked_subcommand is None:
        _welcome()


def _welcome() -> None:
    from dshconf.cli.options import with_run
    from dshconf.operations.profiles import overview
    from dshconf.report.profiles import overview_text

    with_run()(lambda run: run.print(overview_text(overview(run.session).answer, run.show, FIRST_STEPS)))()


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
            command = getattr(import_module(f"dshconf.cli.{MODULES[name]}"), f"{name}_command")
            epilog = _examples(JOBS[job][name])
            if isinstance(command, typer.Typer):
                for inner in command.registered_commands:
                    inner.cls = ProfileCommand
                app.add_typer(command, name=name, rich_help_panel=TITLES[job], epilog=epilog)
            else:
                app.command(name, cls=ProfileCommand, rich_help_panel=TITLES[job], epilog=epilog)(command)
    return app
