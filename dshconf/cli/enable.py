"""`dshconf enable`."""

from dshconf.cli.options import FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.cli.writing import DryRunOption, ForceOption, InPresetOption, LayerOption, RowArgument, write_edit
from dshconf.editing.rows.edits import Edit


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    row: RowArgument,
    preset: InPresetOption = None,
    layer: LayerOption = "profile",
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Switch a row on. A patch that did nothing but disable it is removed."""
    edit = Edit("enable", row, preset=preset)
    write_edit(run, profile, edit, layer, format, force=force, dry_run=dry_run)
