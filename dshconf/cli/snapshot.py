"""`dshconf snapshot`."""

from typing import Annotated

import typer

from dshconf.cli.options import FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.cli.sides import take
from dshconf.errors import DshconfError, refusal
from dshconf.findings import cause_of, counted
from dshconf.snapshots.files import parse_snapshot, snapshot_text, write_snapshot
from dshconf.snapshots.load import restore


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="The file to write; by default, print it.")
    ] = None,
    format: FormatOption = "text",
) -> None:
    """Record a profile's effective configuration for review. The file holds no secret and no path of this machine.

    Only --platform and --env count, not the environment. Compare it later with `dshconf diff FILE PROFILE`.
    """
    record = take(run, run.selection(profile))[1]
    text = snapshot_text(record)
    try:
        rows = len(restore(parse_snapshot(text, profile), profile).rows)
    except DshconfError as error:
        message = f"this profile holds a value that a snapshot cannot: {cause_of(error.findings[0])}"
        hint = "look for nesting near 100 levels, a key of over 1,000 characters, or half a surrogate pair"
        raise refusal("beyond-dshconf", message, hint) from None
    file = None if output in (None, "-") else run.machine.expand(output or "")
    changed = file is not None and write_snapshot(file, text)
    if format == "json":
        run.print_json({"file": file and str(file), "changed": changed, "rows": rows, "text": None if file else text})
    elif file is None:
        run.print_data(text)
    else:
        facts = f"{counted(rows, 'row')} of {profile}, for dsh {record['runtime']} on {record['platform']}"
        run.print([[f"Wrote {output}: {facts}" if changed else f"{output} is up to date: {facts}"]])
