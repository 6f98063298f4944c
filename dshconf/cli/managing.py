"""The commands that list and create profiles, and order their bundles."""

import sys
from functools import partial
from typing import Annotated, Literal

import typer

from dshconf.cli.options import DryRunOption, ForceOption, FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.errors import refusal
from dshconf.findings import advice
from dshconf.hints import Command
from dshconf.operations.edit import bundle


@with_run()
def profiles_command(run: Run, format: FormatOption = "text") -> None:
    """List the home's profiles and the shipped ones, with their bundles and what `check` makes of each."""
    from dshconf.operations.profiles import profiles
    from dshconf.report.profiles import profiles_json, profiles_text

    listings = run.answer(profiles(run.session), format, text=profiles_text, json=profiles_json)
    ailing = [item.name for item in listings if item.health not in ("ok", "unchecked")]
    if ailing and format == "text":
        run.tell(advice("profiles", ("for the details, run: ", Command("check", profile=ailing[0]))))


@with_run(without=("patch", "no_user_layer"))
def new_command(
    run: Run,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new profile's name.")],
    source: Annotated[
        str, typer.Option("--from", metavar="SOURCE", help="A profile, or the template hardened or notes-agent.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be made, and stop.")] = False,
    format: FormatOption = "text",
) -> None:
    """Install a template, or copy a profile with its patch, plugins and packages. Nothing is overwritten."""
    from dshconf.operations.profiles import new
    from dshconf.report.profiles import new_json, new_text

    text, json = partial(new_text, created=not dry_run), partial(new_json, created=not dry_run)
    run.answer(new(run.session, name, source, dry_run=dry_run), format, text=text, json=json)


bundle_command = typer.Typer(
    no_args_is_help=True, help="Edit a profile's ordered list of bundles. A later bundle wins."
)

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The bundle's package name.")]


def _placing(action: Literal["add", "move"], summary: str) -> None:
    @bundle_command.command(action, help=summary)
    @with_run()
    def command(
        run: Run,
        profile: ProfileArgument,
        name: NameArgument,
        before: Annotated[str | None, typer.Option("--before", metavar="NAME", help="Just before this one.")] = None,
        after: Annotated[str | None, typer.Option("--after", metavar="NAME", help="Just after this one.")] = None,
        to: Annotated[int | None, typer.Option("--to", metavar="N", min=1, help="At this position, from 1.")] = None,
        first: Annotated[bool, typer.Option("--first", help="Before all others.")] = False,
        last: Annotated[bool, typer.Option("--last", help="After all others.")] = False,
        dry_run: DryRunOption = False,
        force: ForceOption = False,
        format: FormatOption = "text",
    ) -> None:
        if sum((to is not None, first, last)) > 1:
            raise refusal("bad-option", "give one place for the bundle", "use one of --to, --first and --last")
        place = before, after, 1 if first else sys.maxsize if last else to
        run.written(bundle(run.session, profile, action, name, place, force=force, dry_run=dry_run), format)


_placing("add", "List a bundle, by default last: an installed one, or dshconf's own hardened, bare or notes.")
_placing("move", "Give a listed bundle another place.")


@bundle_command.command()
@with_run()
def remove(
    run: Run,
    profile: ProfileArgument,
    name: NameArgument,
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Take a bundle off the list. Its package stays installed."""
    run.written(bundle(run.session, profile, "remove", name, force=force, dry_run=dry_run), format)
