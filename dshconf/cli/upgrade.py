"""`dshconf upgrade`."""

from typing import Annotated

import typer

from dshconf.analysis.diff import diff
from dshconf.analysis.upgrade import Side, upgrade
from dshconf.check.run import check
from dshconf.cli.audit import ReportFormat
from dshconf.cli.options import ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.findings import passes
from dshconf.inspection import Inspection
from dshconf.installation.home.saved_settings import read_saved_settings
from dshconf.installation.runtime.discovery import find_runtime
from dshconf.installation.runtime.runtime import Runtime
from dshconf.report.audit import for_ci
from dshconf.report.check import tally
from dshconf.report.diff import change_json, changes_text, diff_summary
from dshconf.report.findings import finding_json, findings_text
from dshconf.report.markdown import document, findings_markdown, prose
from dshconf.report.summary_diff import (
    changes_markdown,
    summary_changes_json,
    summary_changes_markdown,
    summary_changes_text,
)
from dshconf.report.terminal import Line, Span
from dshconf.snapshots.summary import summarize
from dshconf.snapshots.summary_diff import diff_summaries


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    to: Annotated[str, typer.Option("--to", metavar="RUNTIME", help="The other dsh, given as for --runtime.")],
    rows: Annotated[bool, typer.Option("--rows", help="Also list every row and value that changes.")] = False,
    format: ReportFormat = "text",
) -> int:
    """Show what another dsh version would break or change. Changes nothing. Exits 1 on an error or a warning."""
    before, after = run.inspect(profile), run.inspect(profile, runtime=_target(run, to))
    old, new, show = _side(before), _side(after), run.show
    findings = upgrade(old, new, read_saved_settings(after.stack))
    notices = (notice for each in (before, after) for notice in (*each.stack.runtime_notices, *each.mount_notices()))
    run.tell(*before.boot_errors, *notices)
    summary_changes, changes = diff_summaries(summarize(before), summarize(after)), diff(before.rows, after.rows)
    title = f"{profile} from dsh {old.version} to {new.version}"
    if format == "json":
        run.print_json(
            {
                "from": old.version,
                "to": new.version,
                "findings": [finding_json(finding, show) for finding in findings],
                "meaning": summary_changes_json(summary_changes, show),
                "changes": [change_json(change, show) for change in changes],
            }
        )
    elif format == "markdown":
        sections = (
            findings_markdown(findings, show),
            [f"#### {diff_summary(changes)}"],
            summary_changes_markdown(summary_changes, show),
        )
        block = changes_markdown(changes, show)
        run.print_data(document(f"Upgrade of {prose(title)}: {tally(findings)}", *sections, block=block))
    elif format == "text":
        summary = diff_summary(changes) + ("; --rows lists them" if changes and not rows else "")
        parts: list[list[Line]] = [
            findings_text(findings, show),
            summary_changes_text(summary_changes, show),
            [[summary]],
        ]
        parts.append(changes_text(changes, show) if rows else [])
        run.print([[Span(f"{title}: {tally(findings)}", "bold")], *(x for part in parts if part for x in ([], *part))])
    else:
        run.print_data(for_ci(format, findings, show))
    # A profile that does not start today has no upgrade that could be called safe.
    return 2 if before.boot_errors and after.boot_errors else int(not passes(findings))


def _target(run: Run, given: str) -> Runtime:
    run.show.wording.options = run.options._replace(runtime=given)  # what is suggested is about the new dsh
    return find_runtime(given or " ", run.machine, source="--to")


def _side(inspection: Inspection) -> Side:
    risks = inspection.audit().risks
    return Side(inspection.composition, inspection.mount, check(inspection), risks)
