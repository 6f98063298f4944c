"""The application. Its result is the command to run next, if the user leaves into one."""

from __future__ import annotations

import asyncio
import gc
from dataclasses import replace

from textual.app import App

from dshconf.base.remedies import Command
from dshconf.operations.session import Session
from dshconf.operations.stop_signals import on_stop_signal
from dshconf.tui.actions import Main
from dshconf.tui.view import View


class Dshconf(App[Command]):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    TITLE = "dshconf"

    def __init__(self, view: View) -> None:
        super().__init__()
        self.main = Main(view)
        # Terminals that say what their background is put its colour number last.
        background = view.selection.runtime.machine.environ.get("COLORFGBG", "").rpartition(";")[2]
        self.theme = "textual-light" if background in ("7", "15") else "textual-dark"
        self.animation_level = "none"

    def get_default_screen(self) -> Main:
        return self.main

    def _fatal_error(self) -> None:
        """Textual would print the variables of each frame, and with them the environment and the user's secrets."""
        from rich.traceback import Traceback

        self.panic(Traceback(width=None))


def browse(session: Session, profile: str, *, show_secrets: bool) -> tuple[int, Command | None]:
    """Run the interface. Returns its exit status, and the command that the user leaves into, if any."""
    session.on_notices = None  # nothing may be printed while the interface has the screen
    app = Dshconf(replace(View.open(session, profile), show_secrets=show_secrets))
    # Unlike a command it runs on, and the rare, long collections that suit a command would stall a key.
    gc.freeze()
    gc.set_threshold(10_000, 100, 100)
    return asyncio.run(_run(app))


async def _run(app: Dshconf) -> tuple[int, Command | None]:
    """A signal quits as a key does. An exception from its handler would strike in the middle of the event loop."""
    loop, signal_status = asyncio.get_running_loop(), 0

    def stop(status: int) -> None:
        nonlocal signal_status
        signal_status = status
        loop.call_soon_threadsafe(app.main.stop_probe)  # first, in case the terminal is gone
        loop.call_soon_threadsafe(app.exit)

    with on_stop_signal(stop):
        try:
            way_out = await app.run_async()
        finally:
            app.main.stop_probe()
    if signal_status:
        return signal_status, None
    return app.return_code or 0, way_out
