"""The tree of host rows, groups and presets."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import Tree
from textual.widgets.tree import TreeNode

from dshconf.base.messages import Message, msg, say, verbatim
from dshconf.report.diff import SIGNS
from dshconf.report.terminal import Span, Style, inert, width
from dshconf.tui.text import rich_line
from dshconf.tui.view import View

if TYPE_CHECKING:
    from dshconf.composition.rows import Row
    from dshconf.explain.rows import RowKey

# A word for each state, so that none rests on colour.
STATES: dict[str, tuple[Message, Style]] = {
    "on": (msg("on"), "green"),
    "off": (msg("off"), "dim"),
    "on if": (msg("on if"), "green"),
    "off if": (msg("off if"), "dim"),
    "unknown": (verbatim("?"), "yellow"),
    "unverified": (msg("on ?"), "yellow"),
    "broken": (msg("BROKEN"), "red"),
}
_NAME_COLUMN = 27


def _state_column() -> int:
    return 1 + max(width(word.render()) for word, _ in STATES.values())


def state_span(view: View, row: Row) -> Span:
    word, style = STATES[view.state(row)]
    return Span(word.render(), style)


class RowTree(Tree["Row"]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
    ]

    def __init__(self) -> None:
        super().__init__("rows", id="tree")
        self.show_root, self.auto_expand, self.guide_depth = False, False, 2
        self._by_key: dict[RowKey, TreeNode[Row]] = {}
        self._labels: tuple[View | None, dict[Row, Text]] = None, {}

    @property
    def row(self) -> Row | None:
        return self.cursor_node.data if self.cursor_node else None

    def fill(self, view: View, search: str, *, only_users: bool) -> list[Row]:
        """Show the rows that match, with the groups above them. Returns the matches."""
        words = search.lower().split()
        matches = [
            row
            for row in view.mount.rows
            if (not words or all(word in view.haystacks[row] for word in words))
            and (not only_users or view.is_users(row))
        ]
        shown = {*matches, *(above for row in matches for above in row.ancestors())}
        gone = [] if words else [row for row, mark in view.marks.items() if mark == "removed"]
        current = view.key_of(self.row) if self.row else None
        opened = {key for key, node in self._by_key.items() if node.is_expanded}
        self.clear()
        self._by_key = {}
        folders: dict[str | None, TreeNode[Row]] = {None: self.root}
        for row in (*(row for row in view.mount.rows if row in shown), *gone):
            key, narrowed = view.key_of(row), bool(words or only_users)
            if row.preset not in folders and not row.parent:
                title = say("preset {preset}", preset=row.preset)
                folders[row.preset] = self.root.add(Text(inert(title), "bold"), expand=narrowed)
            parent = self._by_key.get(key[:-1], self.root) if row.parent else folders[row.preset]
            expand = narrowed or key in opened or (row.parent is not None and row.preset is not None)
            node = parent.add(self._label(view, row), row, expand=expand, allow_expand=bool(row.children))
            self._by_key.setdefault(key, node)
        keys = [view.key_of(row) for row in matches]
        self.go_to_key(current if current in keys else next(iter(keys), None))
        return matches

    def go_to(self, address: str) -> None:
        nodes = self._by_key.items()
        self.go_to_key(next((key for key, node in nodes if node.data and node.data.address == address), None))

    def go_to_key(self, key: RowKey | None) -> None:
        node = self._by_key.get(key or ())
        above = node.parent if node else None
        while above:
            above.expand()
            above = above.parent
        self.get_node_at_line(0)  # lines are numbered on demand, and the cursor moves by line
        self.move_cursor(node)

    def _label(self, view: View, row: Row) -> Text:
        if self._labels[0] is not view:
            self._labels = view, {}
        labels = self._labels[1]
        if row not in labels:
            sign, style = SIGNS.get(view.marks.get(row, ""), ("", ""))
            name = view.show.text(
                msg("preset {preset}", preset=row.defines_preset) if row.defines_preset else row.label
            )
            depth = 2 * sum(1 for _ in row.ancestors())
            gap = " " * max(1, _NAME_COLUMN - depth - width(inert(name)) - len(sign))
            layer = Span(
                view.layer_label(view.last_touch(row).layer), "cyan" if view.is_users(row) and not sign else "dim"
            )
            lead = "" if row.children else "  "  # where a group has its arrow
            state = state_span(view, row)
            padding = " " * (_state_column() - width(state.text))
            labels[row] = rich_line([lead, state, padding, Span(sign, style), Span(name, style), gap, layer])
        return labels[row]
