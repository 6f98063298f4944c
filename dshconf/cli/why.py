"""`dshconf why`."""

from typing import Annotated

import typer

from dshconf.analysis.tools import choose_preset
from dshconf.analysis.why.lookup import why
from dshconf.cli.live import LiveOption, TimeoutOption, mount_for
from dshconf.cli.options import FormatOption, PresetOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.report.why import why_json, why_text
from dshconf.syntax.limits import BOOT_SECONDS


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="A tool's name, a row's id or a package.")],
    preset: PresetOption = None,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: FormatOption = "text",
) -> int:
    """Say why a tool is there or not, and which line to change. Exits 1 if it is missing, and 2 if unknown."""
    inspection = run.inspect(profile)
    choose_preset(inspection.mount, preset)
    mount = mount_for(run, inspection, live=live, timeout=timeout)
    answer = why(mount, inspection.why_context, tool, choose_preset(mount, preset))
    if format == "json":
        run.print_json(why_json(answer, run.show))
    else:
        run.print(why_text(answer, run.show))
    return {True: 0, False: 1, None: 2}[answer.available]
