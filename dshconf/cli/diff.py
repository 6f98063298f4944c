"""`dshconf diff`."""

from typing import Annotated

import typer

from dshconf.analysis.diff import diff
from dshconf.cli.options import FormatOption, with_run
from dshconf.cli.run import Run
from dshconf.report.diff import change_json, changes_text, diff_summary
from dshconf.report.terminal import Span


@with_run()
def command(
    run: Run,
    old: Annotated[str, typer.Argument(metavar="OLD", help="A profile.")],
    new: Annotated[str | None, typer.Argument(metavar="[NEW]", help="Another profile, or the same one.")] = None,
    format: FormatOption = "text",
) -> int:
    """Show what changes between two profiles, or what your own layers change in one. Exits 1 if anything does.

    --patch applies to the new side, so `diff web web --patch x.yml` previews an overlay.
    """
    before = run.inspect(old, overlays=(), user_layers=new is not None and not run.no_user_layer).strict()
    after = run.inspect(new or old).strict()
    run.tell(*before.warnings, *after.warnings)
    changes = diff(before.rows, after.rows)
    if format == "json":
        run.print_json({"changes": [change_json(change, run.show) for change in changes]})
    else:
        run.print([[Span(diff_summary(changes), "bold")], *([[], *changes_text(changes, run.show)] if changes else [])])
    return 1 if changes else 0
