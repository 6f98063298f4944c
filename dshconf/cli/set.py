"""`dshconf set`."""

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
from dshconf.editing.text.keys import parse_value
from dshconf.errors import refusal


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    row: RowArgument,
    key: KeyArgument,
    value: Annotated[str, typer.Argument(metavar="VALUE", help="As dsh reads it: 8, true, text, [a, b], {k: v}.")],
    string: Annotated[bool, typer.Option("--string", help="Take VALUE as text, whatever it looks like.")] = False,
    js: Annotated[bool, typer.Option("--js", help="Take VALUE as a !!js expression.")] = False,
    preset: InPresetOption = None,
    layer: LayerOption = "profile",
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Change one value of a row, and keep the rest of its config.

    Put `--` before a VALUE that starts with a dash.
    """
    if string and js:
        raise refusal("bad-option", "a value cannot be both text and an expression", "give --string or --js")
    parsed = parse_value(value, "string" if string else "js" if js else "yaml", run.selection(profile).runtime.js_yaml)
    run.show.secrets.learn(parsed, tuple(key.split(".")))
    edit = Edit("set", row, key, parsed, preset)
    write_edit(run, profile, edit, layer, format, force=force, dry_run=dry_run)
