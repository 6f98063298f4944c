"""The releases of dsh that were fetched."""

from __future__ import annotations

from dshconf.base.messages import msg, say
from dshconf.base.remedies import RUNTIMES, Blank, Option
from dshconf.operations.runtimes import FetchedReleases
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, table


def runtimes_text(found: FetchedReleases, show: Presenter) -> list[Line]:
    lines: list[Line] = [
        [say("removed dsh {version}, which frees {size}", version=each.version, size=_size(each.bytes))]
        for each in found.removed
    ]
    if not found.runtimes:
        return [*lines, [say("no fetched dsh is in {folder}", folder=found.folder)]]
    rows: list[Line] = [[Span(title, "dim") for title in (say("version"), say("fetched with"), say("size"))]]
    rows += [[Span(each.version, "bold"), each.source, _size(each.bytes)] for each in found.runtimes]
    total = _size(sum(each.bytes for each in found.runtimes))
    removal = RUNTIMES._replace(options=(Option("remove", Blank("VERSION")),))
    hint = show.hint(msg("to remove one, run: {command}", command=removal))
    return [*lines, *table(rows), [], [say("{size} in {folder}", size=total, folder=found.folder)], [Span(hint, "dim")]]


def _size(count: int) -> str:
    return f"{count / 1e6:.0f} MB"
