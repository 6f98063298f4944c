"""`dshconf tui`."""

import gc
import sys
from dataclasses import replace
from typing import Annotated

import typer

from dshconf.cli.options import with_run
from dshconf.cli.run import Run
from dshconf.errors import refusal
from dshconf.hints import Command, Option, phrase


@with_run()
def command(
    run: Run, profile: Annotated[str, typer.Argument(metavar="[PROFILE]", help="The profile to open.")] = "web"
) -> None:
    """Browse a profile: its rows, layers, tools and findings, with what-ifs and edits."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        hint = phrase("use ", Command("explain", profile=profile), ", which prints the same facts")
        raise refusal("no-terminal", "the interface needs a terminal", hint)
    from dshconf.tui.app import Dshconf
    from dshconf.tui.view import View, load

    app = Dshconf(
        View(load(replace(run.selection(profile), thorough=True)), show_secrets=run.show_secrets, options=run.options)
    )
    # Unlike a command it runs on, and the rare, long collections that suit a command would stall a key.
    gc.freeze()
    gc.set_threshold(10_000, 100, 100)
    way_out = app.run()
    if way_out:
        from dshconf.cli.app import build_app

        name, *way = way_out
        words = run.show.wording.arguments(Command("launch", options=tuple(Option(w[2:]) for w in way)), name)
        build_app("launch")([*words, *["--no-user-layer"] * run.no_user_layer], prog_name="dshconf")
    raise typer.Exit(app.return_code or 0)
