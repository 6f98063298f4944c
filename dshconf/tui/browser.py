"""The main screen: its panes, and how they follow the view."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer, Input, Static, TabbedContent, TabPane

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import EMPTY, joined, msg, plural, say
from dshconf.report.findings import excerpt
from dshconf.report.terminal import Span, inert, titled
from dshconf.tui import contents
from dshconf.tui.keys import bindings
from dshconf.tui.lists import ItemList
from dshconf.tui.rows import RowTree
from dshconf.tui.text import Wrapped, rich_line, rich_lines
from dshconf.tui.view import View

if TYPE_CHECKING:
    from dshconf.composition.layers import Layer  # noqa: F401  (ruff does not read the quoted base class)
    from dshconf.composition.rows import Row


class LayerList(ItemList["Layer"]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "select", show=False)]
    wraps = False


class Browser(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [*bindings(), Binding("escape", "clear", show=False)]
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]  # noqa: RUF012
    AUTO_FOCUS = "#tree"

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view, self.preset, self.only_users, self.activity = view, view.default_preset, False, EMPTY
        self.header, self.banner, self.diff = Static(id="header"), Static(id="banner"), Static()
        self.search = Input(placeholder=say("search ids, packages, tools, keys and values"), id="search", compact=True)
        self.tabs = TabbedContent()
        self.row_tree = RowTree()
        self.layer_list = LayerList(id="layers")
        self.detail = ItemList[contents.Spot](id="detail")
        self.tools = ItemList[str](id="tool-list")
        self.plugins, self.skills = ItemList[str](id="plugin-list"), ItemList[str](id="skill-list")
        self.named = {"tools": self.tools, "plugins": self.plugins, "skills": self.skills}  # `why` answers for these
        self.findings = ItemList[Finding](id="finding-list")
        self._filled: dict[str, View] = {}
        self._detailed: tuple[View, Row | None] | None = None

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.banner
        with self.tabs:
            with TabPane(say("1 Rows"), id="rows"):
                yield self.search
                yield Container(self.row_tree, self.layer_list, self.detail, id="panes")
            yield TabPane(say("2 Tools"), self.tools, id="tools")
            yield TabPane(say("3 Findings"), self.findings, id="findings")
            yield TabPane(say("4 Diff"), VerticalScroll(self.diff, id="changes"), id="diff")
            yield TabPane(say("5 Plugins"), self.plugins, id="plugins")
            yield TabPane(say("6 Skills"), self.skills, id="skills")
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.layer_list.border_title, self.detail.border_title = say("layers (Space)"), say("detail")
        self.search.display = False
        self.present(self.view)

    def choose_preset(self, preset: str) -> None:
        self.preset, self._filled = preset, {}
        self.action_tab("skills" if self.tabs.active == "skills" else "tools")
        self.fill_tab()

    def present(self, view: View) -> None:
        """Show a view. Tabs that are out of sight are filled when they are opened."""
        self.view = view
        self.preset = self.preset if self.preset in view.surfaces else view.default_preset
        self.layer_list.fill(list(contents.layers(view)))
        self.fill_header()
        self.fill_rows()
        self.fill_tab()

    def fill_header(self) -> None:
        view = self.view
        selection = view.selection
        flags = []
        if view.off:
            flags.append(plural("WHAT-IF: {count} layer off", "WHAT-IF: {count} layers off", len(view.off)))
        if view.show_secrets:
            flags.append(msg("SECRETS SHOWN"))
        if view.boot is not None:
            flags.append(msg("observed in a boot"))
        facts = f"  dsh {selection.runtime.version}  {selection.platform or selection.runtime.machine.platform}  "
        marks = Span(joined([*flags, self.activity], "  ").render(), "yellow")
        self.header.update(rich_line([Span(selection.profile, "bold"), facts, marks]))
        boot_errors = view.inspection.boot_errors
        self.banner.display = bool(boot_errors)
        if boot_errors:
            first = view.show.finding(boot_errors[0])
            text = first.message
            if more := len(boot_errors) - 1:
                text = say("{error} (and {count} more)", error=text, count=more)
            line = [Span(titled(view.show.place(first.location)), "bold"), Span(text, "red")]
            source = excerpt(boot_errors[0].location or Location(None, None), view.show, context=False)
            self.banner.update(rich_lines([line, *source]))

    def fill_rows(self) -> None:
        matches = self.row_tree.fill(self.view, self.search.value, only_users=self.only_users)
        total = len(self.view.mount.rows)
        rows = plural("{count} row", "{count} rows", total)
        if len(matches) != total:
            rows = plural("{shown} of {count} row", "{shown} of {count} rows", total, shown=len(matches))
        self.row_tree.border_title = say("{rows}, only yours", rows=rows) if self.only_users else rows.render()
        self.fill_detail()

    @on(RowTree.NodeHighlighted)
    def fill_detail(self) -> None:
        row = self.row_tree.row
        if self._detailed != (self.view, row):
            self._detailed = self.view, row
            self.detail.fill(list(contents.detail(self.view, row)) if row else [], keep_place=False)

    def _fill_tools(self) -> None:
        count = len(self.view.surfaces[self.preset].tools)
        sent = plural("{count} tool sent", "{count} tools sent", count)
        if self.preset:
            sent = plural(
                "{count} tool sent in preset {preset} (a: another)",
                "{count} tools sent in preset {preset} (a: another)",
                count,
                preset=self.preset,
            )
        self.tools.border_title = Text(inert(say("{sent}. Enter: why   r: remedy", sent=sent)))
        self.tools.fill(list(contents.tools(self.view, self.preset)))

    def fill_tab(self) -> None:
        tab, view = self.tabs.active, self.view
        if self._filled.get(tab) is view:
            return
        self._filled[tab] = view
        if tab == "tools":
            self._fill_tools()
        elif tab == "findings":
            self.findings.border_title = say("Enter: go to the row   o: open the line   r: remedy   f: fix")
            self.findings.fill(list(contents.findings(view)))
        elif tab == "plugins":
            self.plugins.border_title = say("Enter: why   r: remedy")
            self.plugins.fill(list(contents.plugins(view)))
        elif tab == "skills":
            self.skills.border_title = say("Skills in folders. Enter: why   r: remedy")
            self.skills.fill(list(contents.skills(view, self.preset)))
        elif tab == "diff":
            self.diff.update(Wrapped(contents.changes(view)))

    @on(TabbedContent.TabActivated)
    def _opened(self) -> None:
        self.fill_tab()
        if self.focused is None or self.tabs.active_pane not in self.focused.ancestors:
            self._main_widget(self.tabs.active).focus()

    def _main_widget(self, tab: str) -> Widget:
        widgets: dict[str, Widget] = {"rows": self.row_tree, "findings": self.findings, **self.named}
        return widgets.get(tab) or self.query_one("#changes")

    def action_tab(self, tab: str) -> None:
        self._main_widget(tab).focus()  # first: a tab follows the focus
        self.tabs.active = tab

    def action_layers(self) -> None:
        self.layer_list.focus()
        self.tabs.active = "rows"

    def action_search(self) -> None:
        self.search.display = True
        self.search.focus()
        self.tabs.active = "rows"

    def action_only_users(self) -> None:
        self.only_users = not self.only_users
        self.fill_rows()
        self.action_tab("rows")

    def action_clear(self) -> None:
        with self.search.prevent(Input.Changed):
            self.search.value, self.search.display = "", False
        self.fill_rows()
        self.action_tab(self.tabs.active)

    @on(Input.Changed, "#search")
    def _searched(self) -> None:
        self.fill_rows()

    @on(Input.Submitted, "#search")
    def _leave_search(self) -> None:
        self.row_tree.focus()

    @on(RowTree.NodeSelected)
    def _enter_row(self, event: RowTree.NodeSelected[Row]) -> None:
        if event.node.allow_expand:
            event.node.toggle()
        else:
            self.detail.focus()

    def jump(self, row: Row) -> None:
        self.only_users = False
        self.action_clear()
        self.action_tab("rows")
        self.row_tree.go_to_key(self.view.key_of(row))

    @property
    def selected_fault(self) -> Finding | None:
        """The selected finding, or else why the selected row, tool, plugin or skill does not work."""
        tab, view, cause = self.tabs.active, self.view, None
        if tab == "findings":
            return self.findings.item
        if tab in self.named and (name := self.named[tab].item):
            cause = view.why(name, self.preset).cause
        elif tab == "rows" and (row := self.row_tree.row) and row in view.mount.rows:
            cause = view.why(row.address, row.preset).cause
        return cause and view.with_remedies(cause)

    @property
    def selected_place(self) -> Location | None:
        """The line that the focus stands on."""
        if self.focused is self.findings:
            return self.findings.item.location if self.findings.item else None
        if self.focused is self.layer_list and (layer := self.layer_list.item):
            return (
                layer.problems[0].location if layer.problems else Location(layer.name, next(iter(layer.files), None), 1)
            )
        if self.focused is self.detail and self.detail.item:
            return self.detail.item.location
        row = self.row_tree.row
        return self.view.last_touch(row) if row else None
