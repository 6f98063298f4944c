"""`dshconf bisect`."""

from typing import Annotated

import typer

from dshconf.analysis.tools import choose_preset
from dshconf.cli.live import TimeoutOption
from dshconf.cli.options import FormatOption, PresetOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.cli.trials import read_parts, watching
from dshconf.errors import refusal
from dshconf.report.bisect import bisection_json, bisection_text
from dshconf.running.bisect.run import bisect
from dshconf.running.bisect.trials import Goal
from dshconf.syntax.limits import BOOT_SECONDS


@with_run(without=("platform",))
def command(
    run: Run,
    profile: ProfileArgument,
    tool: Annotated[str | None, typer.Option("--tool", metavar="NAME", help="Hunt the loss of this tool.")] = None,
    test: Annotated[
        str | None, typer.Option("--run", metavar="COMMAND", help="Your own test, run with a scratch $DSH_HOME.")
    ] = None,
    preset: PresetOption = None,
    timeout: TimeoutOption = BOOT_SECONDS,
    network: Annotated[bool, typer.Option("--network", help="Let plugins reach other machines in trials.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With --run: also try without your protections.")] = False,
    format: FormatOption = "text",
) -> int:
    """Find the patches or bundles that break the boot, by trial boots in scratch homes. Exits 1 if it finds any."""
    if test is not None and (tool or preset):
        raise refusal("bad-option", "with --run, your test alone decides what passes", "leave out --tool and --preset")
    if any(given is not None and not given.strip() for given in (test, tool)):
        raise refusal("bad-option", "--run and --tool cannot be empty", "give a command, or a tool's name")
    inspection = run.inspect(profile, thorough=True)
    parts = read_parts(run, inspection, mend_bundles=False)
    choose_preset(parts.sound.mount, preset)
    with watching(run) as watch:
        found = bisect(inspection, parts, Goal(tool, preset, test, timeout, network), watch, unprotected=yes)
    run.tell(*found.notices)

    if format == "json":
        run.print_json(bisection_json(found, run.show))
    else:
        salvageable = not (tool or test or preset or inspection.stack.runtime.is_apps_alone(profile))
        run.print(bisection_text(found, run.show, salvageable=salvageable))
    return {"passes": 0, "found": 1}.get(found.outcome, 2)
