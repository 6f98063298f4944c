"""The commands that edit a profile's rows, and take edits back."""

from typing import Annotated, Literal

from dshconf.base.errors import refusal
from dshconf.base.messages import msg, say
from dshconf.cli.declarations import CliCommand, argument, option
from dshconf.cli.options import DryRunOption, ForceOption, FormatOption, LayerOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.operations.edit import RowEdit, history, set_value, switch, undo, unset

RowArgument = Annotated[str, argument("ROW", say("A row's id, as `explain` lists it."))]
KeyArgument = Annotated[str, argument("KEY", say("A dotted path, such as config.mode."))]
InPresetOption = Annotated[
    str | None, option("--preset", say("Change the row inside this preset, by restating it."), "ID")
]


@with_run(writes=True)
def set_command(
    run: Run,
    profile: ProfileArgument,
    row: RowArgument,
    key: KeyArgument,
    value: Annotated[str, argument("VALUE", say("As dsh reads it: 8, true, text, [a, b], {{k: v}}."))],
    string: Annotated[bool, option("--string", say("Take VALUE as text, whatever it looks like."))] = False,
    js: Annotated[bool, option("--js", say("Take VALUE as a !!js expression."))] = False,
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
        raise refusal("bad-option", msg("a value cannot be both text and an expression"), msg("give --string or --js"))
    edit = RowEdit(row, preset, layer, force, dry_run)
    form: Literal["yaml", "js"] = "js" if js else "yaml"
    run.written(set_value(run.session, profile, edit, key, value, "string" if string else form), format)


@with_run(writes=True)
def unset_command(
    run: Run,
    profile: ProfileArgument,
    row: RowArgument,
    key: KeyArgument,
    inherit: Annotated[bool, option("--inherit", say("Go back to the value of the lower layers."))] = False,
    preset: InPresetOption = None,
    layer: LayerOption = "profile",
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Take one key out of a row's config, and keep the others."""
    edit = RowEdit(row, preset, layer, force, dry_run)
    run.written(unset(run.session, profile, edit, key, inherit=inherit), format)


def _switching(action: Literal["enable", "disable"], summary: str) -> CliCommand:
    def command(
        run: Run,
        profile: ProfileArgument,
        row: Annotated[str | None, argument("[ROW]", say("A row's id, as `explain` lists it."))] = None,
        more: Annotated[list[str] | None, argument("[ROW...]", say("Further rows, for the same write."))] = None,
        tool: Annotated[str | None, option("--tool", say("A tool, in place of a row."), "NAME")] = None,
        preset: InPresetOption = None,
        layer: LayerOption = "profile",
        dry_run: DryRunOption = False,
        force: ForceOption = False,
        format: FormatOption = "text",
    ) -> None:
        if row is not None and tool is None:
            result = switch(run.session, profile, RowEdit(row, preset, layer, force, dry_run), action, more or ())
        elif tool is not None and row is None:
            from dshconf.operations.named_edits import Destination, edit_by_name, tool_switch

            planner = tool_switch(action, tool, preset)
            result = edit_by_name(run.session, profile, planner, Destination(layer, force, dry_run))
        else:
            message = msg("name what to enable") if action == "enable" else msg("name what to disable")
            raise refusal("bad-option", message, msg("give either the ids of rows, or --tool NAME"))
        run.written(result, format)

    command.__doc__ = summary
    return with_run(writes=True)(command)


enable_command = _switching(
    "enable", say("Switch rows or a tool on. A patch that did nothing but disable one is removed.")
)
disable_command = _switching("disable", say("Switch rows or a tool off, with the smallest edit."))


@with_run()
def history_command(run: Run, profile: ProfileArgument, format: FormatOption = "text") -> None:
    """List dshconf's own writes through a profile, newest first."""
    from dshconf.report.history import history_text

    run.answer(history(run.session, profile), format, text=history_text)


@with_run(writes=True)
def undo_command(
    run: Run,
    profile: ProfileArgument,
    number: Annotated[int | None, argument("[NUMBER]", say("A write that `history` lists."))] = None,
    dry_run: DryRunOption = False,
    force: Annotated[bool, option("--force", say("Discard later edits too; the history keeps them."))] = False,
    format: FormatOption = "text",
) -> None:
    """Restore the exact bytes from before dshconf's last write. Repeat it to go further back."""
    run.written(undo(run.session, profile, number, force=force, dry_run=dry_run), format)
