"""`dshconf explain`."""

from typing import Annotated

import typer

from dshconf.analysis.explain import explain
from dshconf.analysis.switches import row_states
from dshconf.cli.options import FormatOption, PresetOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.report.explain import explain_json, explain_text, overview_text


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    row: Annotated[str | None, typer.Argument(metavar="[ROW]", help="A row's id. Without it, all rows.")] = None,
    key: Annotated[str | None, typer.Argument(metavar="[KEY]", help="A dotted path, such as config.mode.")] = None,
    preset: PresetOption = None,
    format: FormatOption = "text",
) -> None:
    """Show which layer and line set each row and value, and what they overrode."""
    inspection = run.inspect(profile).strict()
    run.tell(*inspection.warnings)
    explanations = explain(inspection.composition, inspection.rows, row, key, preset)
    decider = inspection.decide_all(item.row for item in explanations)
    state = row_states(inspection.rows, decider)
    if format == "json":
        run.print_json(explain_json(explanations, state, decider, run.show))
    elif row is None:
        run.print(overview_text(explanations, state, run.show))
    else:
        run.print(explain_text(explanations, state, decider, run.show, whole_values=key is not None))
