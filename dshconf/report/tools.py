"""The tools of a profile or preset."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

from dshconf.base.messages import Message, listing, msg, plural, say
from dshconf.base.results import NOT_IN_JSON, Key, added, result
from dshconf.mount.tools import Surface
from dshconf.mount.unverified import Unverified
from dshconf.operations.tools import ToolList
from dshconf.report import shown
from dshconf.report.encoding import result_of
from dshconf.report.findings import finding_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, table, titled
from dshconf.report.unverified import UnverifiedRow, unverified_row, unverified_text


@result()
@dataclass(frozen=True, kw_only=True)
class Tool:
    """A tool that the model is sent, the row that registers it, and how that is known."""

    name: str
    row: str | None
    preset: str | None = added()
    origin: shown.Location = added(shown.NOWHERE)
    source: Literal["catalog", "source", "boot"] = field(default="catalog", compare=False)


@result(unknown=NOT_IN_JSON, unknown_rows=Key("unknown"), unverified_rows=Key("unverified"), notices=NOT_IN_JSON)
@dataclass(frozen=True, kw_only=True)
class Tools:
    """The tools that the model is sent. The list is whole only if no row is `unknown`, which takes a boot to tell."""

    preset: str | None
    presets: tuple[str, ...] = added(())
    live: bool = added(False)
    tools: tuple[Tool, ...]
    unknown: tuple[str, ...]
    unknown_rows: tuple[UnverifiedRow, ...] = added(())  # those whose tools only a boot can list
    unverified_rows: tuple[UnverifiedRow, ...] = added(())
    blocked: shown.Finding | None  # why no request is made at all
    notices: tuple[shown.Finding, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(tool.name for tool in self.tools)


@result_of(ToolList)
def tools_of(found: ToolList, show: Presenter) -> Tools:
    surface, tools = found.surface, []
    for name, row in surface.tools:
        tool = Tool(name=show.text(name), row=None, source=found.sources[name])
        tools.append(replace(tool, row=row.label, preset=row.preset, origin=show.location(row.origin)) if row else tool)
    return Tools(
        preset=surface.preset,
        presets=tuple(found.presets),
        live=found.live,
        tools=tuple(tools),
        unknown=tuple(dict.fromkeys(item.row.label for item in surface.unknown)),
        unknown_rows=tuple(unverified_row(Unverified(item.row, item.reason), show) for item in surface.unknown),
        unverified_rows=tuple(unverified_row(item, show) for item in found.unverified),
        blocked=show.finding(surface.blocked) if surface.blocked else None,
        notices=(),
    )


def tools_text(found: ToolList, show: Presenter) -> list[Line]:
    surface = found.surface
    lines: list[Line] = [[Span(_verdict(surface, "source" in found.sources.values()).render(), "bold")], []]
    if surface.blocked:
        return [*lines, *finding_text(surface.blocked, show)]
    cells: list[Line] = [
        [
            Span(show.text(name), "bold"),
            show.text(row.label) if row else "?",
            Span(show.place(row.origin if row else None), "dim"),
            *([Span(say("from its source"), "yellow")] if found.sources[name] == "source" else []),
        ]
        for name, row in surface.tools
    ]
    lines += table(cells)
    if surface.exclusive and surface.withheld:
        count = len(surface.withheld)
        more = plural("It can call {count} more tool from code.", "It can call {count} more tools from code.", count)
        lines += [[], [more.render()]]
    if surface.unknown:
        rows: dict[str, list[str]] = {}  # those that would get the same line share it
        for item in surface.unknown:
            rows.setdefault(show.text(item.reason), []).append(show.text(item.row.label))
        lines += [[], [Span(say("Not judged:") if found.live else say("Unknown without --live:"), "yellow")]]
        lines += [["  ", titled(", ".join(labels), reason)] for reason, labels in rows.items()]
    unknown = {item.row for item in surface.unknown}
    if rest := unverified_text([item for item in found.unverified if item.row not in unknown], show, live=found.live):
        lines += [[], *rest]
    if others := [name for name in found.presets if name != surface.preset]:
        lines += [[], [Span(say("Other presets (--preset): {presets}", presets=listing(others)), "dim")]]
    return lines


def _verdict(surface: Surface, rests_on_source: bool) -> Message:
    if surface.blocked:
        tools = msg("no tools")
    elif surface.unknown:
        tools = plural("at least {count} tool", "at least {count} tools", len(surface.tools))
    else:
        tools = plural("{count} tool", "{count} tools", len(surface.tools))
    if rests_on_source and not surface.blocked:
        if surface.preset:
            return msg(
                "If all plugins start, the model is sent {tools} in preset {preset}.",
                tools=tools,
                preset=surface.preset,
            )
        return msg("If all plugins start, the model is sent {tools}.", tools=tools)
    if surface.preset:
        return msg("The model is sent {tools} in preset {preset}.", tools=tools, preset=surface.preset)
    return msg("The model is sent {tools}.", tools=tools)
