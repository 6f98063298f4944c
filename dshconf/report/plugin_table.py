"""The table of plugins against versions of dsh."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from dshconf.base.messages import Message, joined, listing, msg, plural, say
from dshconf.base.remedies import LIVE
from dshconf.report.findings import state_count
from dshconf.report.markdown import code, document, prose
from dshconf.report.plugins import STATES
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, fit, paragraphs, shorten, table
from dshconf.rescue.columns.cells import PluginCell, VersionColumn

if TYPE_CHECKING:
    from dshconf.operations.plugin_table import PluginTable

_LONGEST_REASON, _WIDEST_GIST = 200, 90


def table_text(found: PluginTable, show: Presenter) -> list[Line]:
    titles: list[Line] = [[Span(show.text(summary_of(column)), "bold")] for column in found.versions]
    closing: list[Line] = [[Span(show.text(remark), "dim")] for remark in remarks_of(found)]
    return paragraphs(titles, grid_text(found.versions, show), reasons_text(found.versions, show), closing)


def table_markdown(found: PluginTable, show: Presenter) -> str:
    return document(
        say("The plugins of {profile} on each dsh", profile=prose(found.profile)),
        [f"- {prose(show.text(summary_of(column)))}" for column in found.versions],
        grid_markdown(found.versions, show),
        reasons_markdown(found.versions, show),
        *([prose(show.text(remark))] for remark in remarks_of(found)),
    )


def summary_of(column: VersionColumn) -> Message:
    counts = Counter(cell.status.state for cell in column.plugins if not cell.status.is_ours)
    if not counts:
        return msg("dsh {version}: no third-party plugins", version=column.runtime)
    states = joined(state_count(counts[state], label.message) for state, label in STATES.items() if counts[state])
    summary = msg("dsh {version}: {states}", version=column.runtime, states=states)
    gated = sum(cell.needs_waiver for cell in column.plugins)
    if not gated:
        return summary
    return joined([summary, plural("{count} is gated", "{count} are gated", gated)], "; ")


def remarks_of(found: PluginTable) -> list[Message]:
    cells, remarks = [cell for column in found.versions for cell in column.plugins], []
    if any(cell.needs_waiver for cell in cells):
        remarks.append(msg("A gated plugin was judged as if waived. dsh does not load it without a waiver."))
    if any(cell.gains or cell.loses for cell in cells):
        remarks.append(msg("Tools are gained (+) and lost (-) against today's dsh, {version}.", version=found.today))
    if not found.live and any(cell.status.state == "unknown" and not cell.status.is_ours for cell in cells):
        remarks.append(msg("Only a boot shows that a plugin runs: add {option}.", option=LIVE))
    return remarks


def grid_text(columns: Sequence[VersionColumn], show: Presenter, *, with_causes: bool = False) -> list[Line]:
    """Return a header, and a line for each plugin. `with_causes` ends each with the gist of its last cell's cause."""
    header = [Span(title, "dim") for title in (say("plugin"), *(column.runtime for column in columns))]
    lines: list[Line] = []
    for name, title in _names(columns, show).items():
        cells = [column.cell(name) for column in columns]
        cause = reason_of(cells[-1]) if with_causes and cells[-1] else None
        gist = Span(fit(show.text(cause), _WIDEST_GIST) if cause else "", "dim")
        lines.append([Span(title, "bold"), *(cell_span(cell, show) for cell in cells), gist])
    return table([[*header, ""], *lines]) if lines else []


def grid_markdown(columns: Sequence[VersionColumn], show: Presenter) -> list[str]:
    lines = [
        [code(title), *(prose(cell_span(column.cell(name), show).text) for column in columns)]
        for name, title in _names(columns, show).items()
    ]
    header = [[say("plugin"), *(code(column.runtime) for column in columns)], ["---"] * (len(columns) + 1)]
    rows = [[cell.replace("|", "\\|") for cell in line] for line in (*header, *lines)]
    return [f"| {' | '.join(row)} |" for row in rows] if lines else []


def _names(columns: Sequence[VersionColumn], show: Presenter) -> dict[str, str]:
    cells = [cell for column in columns for cell in column.plugins]
    cells.sort(key=lambda cell: (cell.status.is_local, cell.name))
    return {cell.name: title_of(cell, show) for cell in cells}


def title_of(cell: PluginCell, show: Presenter) -> str:
    return show.text(show.path(cell.name) if cell.status.is_local else cell.name)


def cell_span(cell: PluginCell | None, show: Presenter) -> Span:
    """A name is missing from a column if that dsh ships the package, or has no row of it."""
    if cell is None:
        return Span("-", "dim")
    status = cell.status
    state, style = STATES[status.state]
    if status.state == "running" and status.reason:
        state, style = msg("running in part"), "yellow"
    elif status.state == "running" and cell.obstacle:
        state, style = msg("running alone"), "yellow"
    elif cell.is_unjudged and status.state == "unknown":
        state = msg("not judged")
    elif status.is_ours and status.state == "unknown":
        state, style = msg("dshconf's own"), "dim"
    parts = [state]
    if cell.gated:
        parts.append(msg("waived") if cell.waived else msg("gated"))
    if cell.gains:
        parts.append(plural("+{count} tool", "+{count} tools", len(cell.gains)))
    if cell.loses:
        parts.append(plural("-{count} tool", "-{count} tools", len(cell.loses)))
    if status.tools and not (cell.gains or cell.loses or cell.has_failed):
        parts.append(plural("{count} tool", "{count} tools", len(status.tools)))
    return Span(show.text(joined(parts)), style)


def reason_of(cell: PluginCell) -> Message | None:
    """Say why a plugin fails or was not judged, or what is in its way."""
    status = cell.status
    if cell.obstacle and cell.obstacle != status.reason:
        if cell.blocked_by:
            return msg("beside {plugins}: {cause}", plugins=listing(cell.blocked_by), cause=cell.obstacle)
        return msg("with your patch: {cause}", cause=cell.obstacle)
    if cell.has_failed or status.fails_in_part or cell.is_unjudged or cell.obstacle:
        return status.reason
    return None


def _reasons(columns: Sequence[VersionColumn], show: Presenter) -> list[tuple[str, str, str]]:
    """List each cause after its plugin and the versions on which it holds, once if only the version differs."""
    found: dict[tuple[str, str], list[tuple[VersionColumn, Message]]] = defaultdict(list)
    for title, column, remark in _all_remarks(columns, show):
        found[title, show.text(_with_version(remark, column.runtime, ""))].append((column, remark))
    reasons = []
    for (title, _), holders in found.items():
        versions = list(dict.fromkeys(column.runtime for column, _ in holders))
        first, remark = holders[0]
        place = first.blocked.location if first.blocked else None
        text = show.text_about(place, _with_version(remark, first.runtime, listing(versions, "or")))
        where = say("all") if len(versions) == len(columns) > 1 else ", ".join(versions)
        reasons.append((title, where, shorten(text, _LONGEST_REASON)))
    return reasons


def _with_version(remark: Message, version: str, other: Message | str) -> Message:
    return remark.with_values(lambda value: other if value == version else value)


def _all_remarks(columns: Sequence[VersionColumn], show: Presenter) -> Iterator[tuple[str, VersionColumn, Message]]:
    for name, title in _names(columns, show).items():
        for column in columns:
            if cell := column.cell(name):
                yield from ((title, column, remark) for remark in _remarks_on(cell))
    for column in columns:
        if column.blocked and column.blocked.message not in (cell.status.reason for cell in column.plugins):
            yield say("all together"), column, column.blocked.message


def _remarks_on(cell: PluginCell) -> list[Message]:
    reason = reason_of(cell)
    remarks = [reason] if reason else []
    if cell.loses and not cell.has_failed:
        remarks.append(msg("it loses {tools}", tools=listing(cell.loses)))
    return remarks


def reasons_text(columns: Sequence[VersionColumn], show: Presenter) -> list[Line]:
    return table(
        [[Span(title, "bold"), Span(versions, "dim"), text] for title, versions, text in _reasons(columns, show)]
    )


def reasons_markdown(columns: Sequence[VersionColumn], show: Presenter) -> list[str]:
    return [f"- {code(title)} ({code(versions)}): {prose(text)}" for title, versions, text in _reasons(columns, show)]
