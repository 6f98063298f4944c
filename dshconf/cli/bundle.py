"""`dshconf bundle add`, `remove` and `move`."""

import sys
from functools import partial
from typing import Annotated, Literal

import typer

from dshconf.cli.options import FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.cli.writing import DryRunOption, ForceOption, write
from dshconf.editing.profiles.bundle_list import BundleEdit
from dshconf.editing.profiles.own_bundles import prepare_bundle
from dshconf.errors import refusal

command = typer.Typer(no_args_is_help=True, help="Edit a profile's ordered list of bundles. A later bundle wins.")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The bundle's package name.")]


def _placing(action: Literal["add", "move"], summary: str) -> None:
    @command.command(action, help=summary)
    @with_run()
    def place(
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
        edit = BundleEdit(action, name, before, after, 1 if first else sys.maxsize if last else to)
        write(run, profile, partial(prepare_bundle, edit=edit, force=force, dry_run=dry_run), dry_run, format)


_placing("add", "List a bundle, by default last: an installed one, or dshconf's own hardened, bare or notes.")
_placing("move", "Give a listed bundle another place.")


@command.command()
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
    edit = BundleEdit("remove", name)
    write(run, profile, partial(prepare_bundle, edit=edit, force=force, dry_run=dry_run), dry_run, format)
