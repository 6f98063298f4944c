"""The application. Its result is the arguments of `launch`, if the user leaves that way."""

from __future__ import annotations

from textual.app import App

from dshconf.tui.actions import Main
from dshconf.tui.view import View


class Dshconf(App[list[str]]):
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
