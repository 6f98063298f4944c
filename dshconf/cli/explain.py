"""`dshconf explain`."""

from typing import Annotated

import typer

from dshconf.analysis.explain import explain
from dshconf.analysis.expressions.decide import expressions_in
from dshconf.analysis.switches import row_states
from dshconf.cli.options import FormatOption, PresetOption, with_run
from dshconf.cli.run import Run
from dshconf.cli.sides import open_snapshot
from dshconf.errors import refusal
from dshconf.report.explain import explain_json, explain_text, overview_text


@with_run()
def command(
    run: Run,
    profile: Annotated[str, typer.Argument(metavar="PROFILE", help="A profile's name, or a snapshot file.")],
    row: Annotated[str | None, typer.Argument(metavar="[ROW]", help="A row's id. Without it, all rows.")] = None,
    key: Annotated[str | None, typer.Argument(metavar="[KEY]", help="A dotted path, such as config.mode.")] = None,
    preset: PresetOption = None,
    format: FormatOption = "text",
) -> None:
    """Show which layer and line set each row and value, and what they overrode."""
    if snapshot := open_snapshot(run, profile):
        if run.patch or run.no_user_layer or run.platform or run.env:
            message = "--patch, --no-user-layer, --platform and --env cannot change a snapshot"
            raise refusal("bad-option", message, f"leave them out, or explain the profile {snapshot.profile}")
        rows, decider = snapshot.rows, snapshot.decider()
        explanations = explain(snapshot.composition, rows, row, key, preset)
        decider.prepare(value for each in rows if not each.parent for _, value in expressions_in(each.data))
    else:
        inspection = run.inspect(profile).strict()
        run.tell(*inspection.warnings)
        rows = inspection.rows
        explanations = explain(inspection.composition, rows, row, key, preset)
        decider = inspection.decide_all(item.row for item in explanations)
    state = row_states(rows, decider)
    if format == "json":
        run.print_json(explain_json(explanations, state, decider, run.show))
    elif row is None:
        run.print(overview_text(explanations, state, run.show))
    else:
        run.print(explain_text(explanations, state, decider, run.show, whole_values=key is not None))
