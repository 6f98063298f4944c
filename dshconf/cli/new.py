"""`dshconf new`."""

from dataclasses import replace
from typing import Annotated

import typer

from dshconf.cli.options import FormatOption, with_run
from dshconf.cli.run import Run
from dshconf.editing.profiles.new_profile import create_profile, plan_new
from dshconf.findings import notice
from dshconf.report.profiles import new_json, new_text


@with_run(without=("patch", "no_user_layer"))
def command(
    run: Run,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new profile's name.")],
    source: Annotated[
        str, typer.Option("--from", metavar="SOURCE", help="A profile, or the template hardened or notes-agent.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be made, and stop.")] = False,
    format: FormatOption = "text",
) -> None:
    """Install a template, or copy a profile with its patch, plugins and packages. Nothing is overwritten."""
    new = plan_new(run.selection(name), source, run.tell)
    if not dry_run:
        stack = run.show.register(create_profile(new, run.tell)).stack
        run.tell(*(replace(problem, severity="warning") for problem in (*stack.fatal, *stack.skipped)))
    if new.selection.runtime.is_apps_alone(source):
        message = 'rows such as "product-analytics" run only under the name desktop, so the copy behaves as web does'
        run.tell(notice("desktop-app", message, f"to review the app itself, ask about {source}"))
    if format == "json":
        run.print_json(new_json(new, created=not dry_run))
    else:
        run.print(new_text(new, run.show, created=not dry_run))
