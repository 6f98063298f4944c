"""The commands as one application. Only the command that was named is built, since start-up is most of a run."""

from importlib import import_module
from typing import Annotated

import typer

from dshconf.base.messages import say
from dshconf.cli.arguments import ProfileCommand
from dshconf.cli.commands import COMMANDS, FIRST_STEPS, JOBS, MODULES, TITLES


def _root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help=say("Print the version."))] = False
) -> None:
    """Explain, review and rescue the configuration of DeepSeek Harness (dsh)."""
    if version:
        from importlib import metadata

        print(f"dshconf {metadata.version('dshconf')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        _welcome()


def _welcome() -> None:
    from dshconf.cli.options import with_run
    from dshconf.operations.profiles import overview
    from dshconf.report.profiles import overview_text

    with_run()(lambda run: run.print(overview_text(overview(run.session).answer, FIRST_STEPS)))()


def _examples(examples: tuple[str, ...]) -> str:
    return "\n".join([say("Examples:"), *(f"  dshconf {example}" for example in examples)])


def build_app(only: str | None = None) -> typer.Typer:
    """Build the application, with every command or with `only` one."""
    app = typer.Typer(
        invoke_without_command=True,
        add_completion=only is None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog=_examples(tuple(words.replace("PROFILE", "web").replace("TOOL", "web_search") for words in FIRST_STEPS)),
    )
    app.callback()(_root)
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
