"""`dshconf diff`."""

from typing import Annotated, Literal

import typer

from dshconf.cli.comparing import compare
from dshconf.cli.options import with_run
from dshconf.cli.run import Run
from dshconf.report.diff import change_json, changes_text, diff_summary
from dshconf.report.markdown import code, document
from dshconf.report.summary_diff import (
    changes_markdown,
    summary_changes_json,
    summary_changes_markdown,
    summary_changes_text,
)
from dshconf.report.terminal import Span


@with_run()
def command(
    run: Run,
    old: Annotated[str, typer.Argument(metavar="OLD", help="A profile, or a snapshot file.")],
    new: Annotated[str | None, typer.Argument(metavar="[NEW]", help="Another one, or the same profile.")] = None,
    format: Annotated[
        Literal["text", "json", "markdown"], typer.Option("--format", help="The form of the answer.")
    ] = "text",
) -> int:
    """Show what changes between two profiles or snapshots, and what that means. Exits 1 if anything does.

    One profile is compared without and with your own layers, and one snapshot with its profile as it is now.
    --patch applies to the new side, so `diff web web --patch x.yml` previews an overlay.
    """
    (summary_changes, changes), show = compare(run, old, new), run.show
    summary = (
        "the rows are the same, and other things are not" if summary_changes and not changes else diff_summary(changes)
    )
    if format == "json":
        run.print_json(
            {"meaning": summary_changes_json(summary_changes, show), "changes": [change_json(c, show) for c in changes]}
        )
    elif format == "markdown":
        title = f"Changes {f'from {code(old)} to {code(new)}' if new else f'to {code(old)}'}: {summary}"
        run.print_data(
            document(title, summary_changes_markdown(summary_changes, show), block=changes_markdown(changes, show))
        )
    else:
        parts = summary_changes_text(summary_changes, show), changes_text(changes, show)
        run.print([[Span(summary, "bold")], *(line for part in parts if part for line in ([], *part))])
    return 1 if summary_changes or changes else 0
