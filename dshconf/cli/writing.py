"""What the commands that write share: their options, and the way from a plan to its report."""

from collections.abc import Callable
from typing import Annotated

import typer

from dshconf.cli.run import Run
from dshconf.editing.plan import Plan
from dshconf.editing.rows.edits import Edit, plan_edit
from dshconf.editing.store.history import Record
from dshconf.editing.store.transaction import apply
from dshconf.errors import DshconfError
from dshconf.installation.home.stack import Selection
from dshconf.report.edits import plan_json, plan_notices, plan_text, register_plan

RowArgument = Annotated[str, typer.Argument(metavar="ROW", help="A row's id, as `explain` lists it.")]
KeyArgument = Annotated[str, typer.Argument(metavar="KEY", help="A dotted path, such as config.mode.")]
InPresetOption = Annotated[
    str | None, typer.Option("--preset", metavar="ID", help="Change the row inside this preset, by restating it.")
]
LayerOption = Annotated[str, typer.Option("--layer", metavar="profile|home|FILE", help="The patch file to edit.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show the change and its effect, and write nothing.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Write it in spite of an objection.")]
Planner = Callable[[Selection], Plan]


def carry_out(run: Run, profile: str, planner: Planner, dry_run: bool) -> tuple[Plan, Record | None]:
    def plan() -> Plan:
        return register_plan(planner(run.selection(profile)), run.show)

    try:
        return (plan(), None) if dry_run else apply(plan, tell=run.tell)
    except DshconfError:
        run.inspect(profile)  # so that the refusal can quote its lines, masked
        raise


def write(run: Run, profile: str, planner: Planner, dry_run: bool, format: str) -> None:
    plan, record = carry_out(run, profile, planner, dry_run)
    if format == "json":
        run.print_json(plan_json(plan, record, run.show))
    else:
        run.print(plan_text(plan, record, run.show))
    run.tell(*plan_notices(plan))


def write_edit(run: Run, profile: str, edit: Edit, layer: str, format: str, *, force: bool, dry_run: bool) -> None:
    write(run, profile, lambda selection: plan_edit(selection, edit, layer, force=force), dry_run, format)
