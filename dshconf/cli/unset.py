"""`dshconf unset`."""

from typing import Annotated

import typer

from dshconf.cli.options import FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.cli.writing import (
    DryRunOption,
    ForceOption,
    InPresetOption,
    KeyArgument,
    LayerOption,
    RowArgument,
    write_edit,
)
from dshconf.editing.rows.edits import Edit


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    row: RowArgument,
    key: KeyArgument,
    inherit: Annotated[bool, typer.Option("--inherit", help="Go back to the value of the lower layers.")] = False,
    preset: InPresetOption = None,
    layer: LayerOption = "profile",
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Take one key out of a row's config, and keep the others."""
    edit = Edit("inherit" if inherit else "unset", row, key, preset=preset)
    write_edit(run, profile, edit, layer, format, force=force, dry_run=dry_run)
