"""A list whose items each stand for something: a line, a layer, a tool or a finding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from textual.binding import Binding, BindingType
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from dshconf.report.terminal import Line
from dshconf.tui.text import Wrapped, rich_lines

T = TypeVar("T")


class ItemList(OptionList, Generic[T]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
    ]
    wraps = True
    items: Sequence[T | None] = ()

    def fill(self, entries: Sequence[tuple[Sequence[Line], T | None]], *, keep_place: bool = True) -> None:
        place = (self.highlighted or 0) if keep_place else 0
        self.items = [item for _, item in entries]
        self.set_options([Option(Wrapped(lines) if self.wraps else rich_lines(lines)) for lines, _ in entries])
        self.highlighted = min(place, len(entries) - 1) if entries else None

    @property
    def item(self) -> T | None:
        return None if self.highlighted is None else self.items[self.highlighted]
