"""`dshconf audit`."""

from typing import Annotated, Literal

import typer

from dshconf.cli.options import ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.findings import passes
from dshconf.installation.policy import STRICT
from dshconf.report.audit import audit_json, audit_markdown, audit_text, for_ci

ReportFormat = Annotated[
    Literal["text", "json", "markdown", "sarif", "github"], typer.Option("--format", help="The form of the answer.")
]


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    policy: Annotated[
        str | None,
        typer.Option("--policy", metavar="FILE", help=f"Hold it against this policy; `{STRICT}` is the shipped one."),
    ] = None,
    format: ReportFormat = "text",
) -> int:
    """Show what a deployment may do, and what it sends where. Exits 1 on an error or a warning."""
    inspection = run.inspect(profile).bootable()
    stack, found = inspection.stack, inspection.audit(policy)
    run.tell(*inspection.warnings, *inspection.mount_notices())
    subject = f"{profile} on {inspection.decider.target.platform} with dsh {stack.runtime.version}"
    if format == "json":
        run.print_json(audit_json(found, run.show))
    elif format == "markdown":
        run.print_data(audit_markdown(found, subject, run.show))
    elif format == "text":
        run.print(audit_text(found, subject, run.show))
    else:
        run.print_data(for_ci(format, found.findings, run.show))
    return int(not passes(found.findings))
