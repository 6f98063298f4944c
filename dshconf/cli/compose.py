"""`dshconf compose`."""

from typing import Annotated

import typer

from dshconf.analysis.skips import dump_warnings, skipped_events
from dshconf.cli.options import FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.composition.layers import TELEMETRY_ROW, TELEMETRY_SWITCH
from dshconf.findings import notice
from dshconf.inspection import Inspection
from dshconf.report.compose import check_printable, entries_yaml, origin_comment
from dshconf.report.findings import finding_json
from dshconf.syntax.values import value_at


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    effective: Annotated[
        bool, typer.Option("--effective", help="As a boot would mount it: !!js decided, repeated ids collapsed.")
    ] = False,
    format: FormatOption = "text",
) -> None:
    """Print the final list of rows, as `dsh --dump-config` does, without writing or running anything."""
    inspection = run.inspect(profile).strict()
    stack = inspection.stack
    if not effective:
        inspection = Inspection(stack.without("telemetry"))
    composition = inspection.composition
    check_printable(composition)
    warnings = [*stack.skipped, *(dump_warnings(composition, inspection.rows) if skipped_events(composition) else ())]
    notices = list(stack.notices)
    entries, comments = composition.entries, list(map(origin_comment, composition.touched_by))
    if effective:
        from dshconf.report.effective import effective_entries

        entries, comments, left = effective_entries(composition, inspection.mount, run.show)
        notices += left
    elif stack.selection.inherited.get(TELEMETRY_SWITCH) and TELEMETRY_ROW in (value_at(row, "id") for row in entries):
        message = f"{TELEMETRY_SWITCH} is set, so a boot also disables {TELEMETRY_ROW}"
        notices.append(notice("telemetry-switch", f"{message}; like dsh's dump, this leaves that out"))
    run.tell(*warnings, *notices)
    if format == "json":
        shown = [run.show.json(entry) for entry in entries]
        run.print_json({"entries": shown, "warnings": [finding_json(warning, run.show) for warning in warnings]})
    else:
        run.print_data(entries_yaml(entries, comments, run.show))
