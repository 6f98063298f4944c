"""`dshconf compose`."""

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
def command(run: Run, profile: ProfileArgument, format: FormatOption = "text") -> None:
    """Print the final list of rows, as `dsh --dump-config` does, without writing or running anything."""
    whole = run.inspect(profile).strict()
    stack = whole.stack
    inspection = Inspection(stack.without("telemetry"))
    composition = inspection.composition
    check_printable(composition)
    warnings = [*stack.skipped, *(dump_warnings(composition, inspection.rows) if skipped_events(composition) else ())]
    notices = list(stack.notices)
    if stack.selection.inherited.get(TELEMETRY_SWITCH) and any(
        value_at(row, "id") == TELEMETRY_ROW for row in composition.entries
    ):
        message = (
            f"{TELEMETRY_SWITCH} is set, so a boot also disables {TELEMETRY_ROW}; like dsh's dump, this leaves that out"
        )
        notices.append(notice("telemetry-switch", message))
    run.tell(*warnings, *notices)
    if format == "json":
        entries = [run.show.json(entry) for entry in composition.entries]
        run.print_json({"entries": entries, "warnings": [finding_json(warning, run.show) for warning in warnings]})
    else:
        run.print_data(entries_yaml(composition.entries, list(map(origin_comment, composition.touched_by)), run.show))
