"""`dshconf history`."""

from dshconf.cli.options import FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.editing.store.history import History
from dshconf.report.history import history_json, history_text


@with_run()
def command(run: Run, profile: ProfileArgument, format: FormatOption = "text") -> None:
    """List dshconf's own writes through a profile, newest first."""
    records = History.of(run.inspect(profile).stack.selection).records()
    if format == "json":
        run.print_json(history_json(records, run.show))
    else:
        run.print(history_text(records, run.show))
