"""The list of dshconf's writes."""

from __future__ import annotations

from datetime import datetime

from dshconf.base.messages import say
from dshconf.operations.edit import PastWrites
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, aside, table


def history_text(found: PastWrites, show: Presenter) -> list[Line]:
    cells: list[Line] = [
        [
            Span(str(write.number), "bold"),
            Span(local_time(write.time), "dim"),
            show.text(write.summary) + (aside(say("undone")) if write.undone else ""),
            Span(", ".join(show.path(str(file)) for file in write.files), "dim"),
        ]
        for write in found.writes
    ]
    return table(cells) or [[say("dshconf has written nothing through this profile")]]


def local_time(stamp: str) -> str:
    try:
        return datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M:%S")
    except ValueError:
        return stamp
