"""The list of dshconf's writes."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from dshconf.editing.store.history import Record, undone
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, table
from dshconf.syntax.values import Mapping


def history_json(records: Sequence[Record], show: Presenter) -> Mapping:
    reverted = undone(records)
    return {
        "writes": [
            {
                "number": record.number,
                "time": record.time,
                "summary": show.text(record.summary),
                "files": [str(file) for file in record.files],
                "undoes": record.undoes,
                "undone": record.number in reverted,
            }
            for record in reversed(records)
        ]
    }


def history_text(records: Sequence[Record], show: Presenter) -> list[Line]:
    reverted = undone(records)
    return table(
        [
            [
                Span(str(record.number), "bold"),
                Span(local_time(record.time), "dim"),
                show.text(record.summary) + (" (undone)" if record.number in reverted else ""),
                Span(", ".join(show.path(str(file)) for file in record.files), "dim"),
            ]
            for record in reversed(records)
        ]
    ) or [["dshconf has written nothing through this profile"]]


def local_time(stamp: str) -> str:
    try:
        return datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M:%S")
    except ValueError:
        return stamp
