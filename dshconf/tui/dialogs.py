"""Dialogs: something to read or confirm, something to pick, and something to type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from dshconf.base.messages import say
from dshconf.report.terminal import Line, inert
from dshconf.tui.lists import ItemList
from dshconf.tui.text import Wrapped


def _framed(title: str, keys: str) -> Vertical:
    frame = Vertical(classes="dialog")
    frame.border_title, frame.border_subtitle = Text(inert(title)), Text(keys)
    return frame


class Notice(ModalScreen[bool]):
    """Shows lines of text. With `confirm` it asks, and only `y` says yes."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape,q,n", "close"), ("enter", "enter"), ("y", "agree")]

    def __init__(self, title: str, lines: Sequence[Line], *, confirm: bool = False) -> None:
        super().__init__()
        self.heading, self.lines, self.confirm = title, lines, confirm

    def compose(self) -> ComposeResult:
        keys = say("y: write it   n: cancel") if self.confirm else say("Esc: close")
        with _framed(self.heading, keys), VerticalScroll():
            yield Static(Wrapped(self.lines))

    def action_close(self) -> None:
        self.dismiss(False)

    def action_enter(self) -> None:
        if not self.confirm:
            self.dismiss(False)

    def action_agree(self) -> None:
        self.dismiss(self.confirm)


class Choice(ModalScreen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,q", "dismiss")]

    def __init__(self, title: str, options: dict[str, str], current: str | None = None) -> None:
        """`options` maps each answer to the text that stands for it."""
        super().__init__()
        self.heading, self.options, self.current = title, options, current
        self.list = ItemList[str]()

    def compose(self) -> ComposeResult:
        with _framed(self.heading, say("Enter: choose   Esc: cancel")):
            yield self.list

    def on_mount(self) -> None:
        self.list.fill([([[text]], answer) for answer, text in self.options.items()])
        self.list.highlighted = [*self.options].index(self.current) if self.current in self.options else 0

    def on_option_list_option_selected(self, event: ItemList.OptionSelected) -> None:
        event.stop()
        self.dismiss(self.list.item)


class Prompt(ModalScreen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss")]

    def __init__(self, title: str, advice: str, start: str) -> None:
        super().__init__()
        self.heading, self.advice, self.start = title, advice, start

    def compose(self) -> ComposeResult:
        with _framed(self.heading, say("Enter: preview   Esc: cancel")):
            yield Static(Text(self.advice))
            yield Input(inert(self.start), select_on_focus=False, compact=True)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.dismiss(event.value)
