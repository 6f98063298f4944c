"""`dshconf services`."""

from typing import Annotated, Literal

import typer

from dshconf.analysis.services import services
from dshconf.cli.live import LiveOption, TimeoutOption, mount_for
from dshconf.cli.options import ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.report.services import services_json, services_mermaid, services_text
from dshconf.syntax.limits import BOOT_SECONDS


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: Annotated[
        Literal["text", "json", "mermaid"], typer.Option("--format", help="The form of the answer.")
    ] = "text",
) -> None:
    """List who provides and who needs each service, and mark those with no provider or two."""
    found = services(mount_for(run, run.inspect(profile).strict(), live=live, timeout=timeout))
    if format == "json":
        run.print_json(services_json(found, run.show))
    elif format == "mermaid":
        run.print_data(services_mermaid(found, run.show))
    else:
        run.print(services_text(found, run.show))
