"""The tools of a profile or preset."""

from __future__ import annotations

from dshconf.findings import counted
from dshconf.messages import listing
from dshconf.operations.tools import ToolList
from dshconf.report.findings import finding_json, finding_text, location_json
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, table
from dshconf.report.unverified import unverified_json, unverified_text
from dshconf.syntax.values import Mapping

_SOURCES: dict[str, Line] = {"source": [Span("from its source", "yellow")]}


def tools_json(found: ToolList, show: Presenter) -> Mapping:
    surface = found.surface
    return {
        "preset": surface.preset,
        "presets": found.presets,
        "live": found.live,
        "tools": [
            {
                "name": show.text(name),
                "row": row and row.label,
                "preset": row and row.preset,
                "origin": location_json(row.origin if row else None),
                "source": found.sources[name],
            }
            for name, row in surface.tools
        ],
        "unknown": [
            {
                "row": item.row.label,
                "preset": item.row.preset,
                "reason": show.text(item.reason),
                "origin": location_json(item.row.origin),
            }
            for item in surface.unknown
        ],
        "unverified": unverified_json(found.unverified, show),
        "blocked": surface.blocked and finding_json(surface.blocked, show),
    }


def tools_text(found: ToolList, show: Presenter) -> list[Line]:
    surface = found.surface
    scope = f" in preset {surface.preset}" if surface.preset else ""
    if surface.blocked:
        return [[Span(f"The model is sent no tools{scope}.", "bold")], [], *finding_text(surface.blocked, show)]
    least = "at least " if surface.unknown else ""
    cells: list[Line] = [
        [
            Span(show.text(name), "bold"),
            show.text(row.label) if row else "?",
            Span(show.place(row.origin if row else None), "dim"),
            *_SOURCES.get(found.sources[name], ()),
        ]
        for name, row in surface.tools
    ]
    lines: list[Line] = [
        [Span(f"The model is sent {least}{counted(len(surface.tools), 'tool')}{scope}.", "bold")],
        [],
        *table(cells),
    ]
    if surface.exclusive and surface.withheld:
        lines += [[], [f"It can call {counted(len(surface.withheld), 'more tool')} from code."]]
    if surface.unknown:
        rows: dict[str, list[str]] = {}
        for item in surface.unknown:
            rows.setdefault(item.reason, []).append(item.row.label)
        lines += [[], [Span("Not judged:" if found.live else "Unknown without --live:", "yellow")]]
        lines += [[show.text(f"  {', '.join(labels)}: {reason}")] for reason, labels in rows.items()]
    unknown = {item.row for item in surface.unknown}
    if rest := unverified_text([item for item in found.unverified if item.row not in unknown], show, live=found.live):
        lines += [[], *rest]
    if others := [name for name in found.presets if name != surface.preset]:
        lines += [[], [Span(f"Other presets (--preset): {listing(others)}", "dim")]]
    return lines
