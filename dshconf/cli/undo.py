"""`dshconf undo`."""

from typing import Annotated

import typer

from dshconf.cli.options import FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.cli.writing import DryRunOption, write
from dshconf.editing.store.undo import plan_undo


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    number: Annotated[int | None, typer.Argument(metavar="[NUMBER]", help="A write that `history` lists.")] = None,
    dry_run: DryRunOption = False,
    force: Annotated[bool, typer.Option("--force", help="Discard later edits too; the history keeps them.")] = False,
    format: FormatOption = "text",
) -> None:
    """Restore the exact bytes from before dshconf's last write. Repeat it to go further back."""
    write(run, profile, lambda selection: plan_undo(selection, number, force=force), dry_run, format)
