"""The rows that only a boot can judge, as JSON and as one closing line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dshconf.findings import counted
from dshconf.hints import ADD_LIVE, Hint
from dshconf.messages import listing
from dshconf.report.findings import location_json
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span
from dshconf.syntax.values import Mapping

if TYPE_CHECKING:
    from dshconf.analysis.mounting.unverified import Unverified


def unverified_json(rows: Sequence[Unverified], show: Presenter) -> list[Mapping]:
    return [
        {"row": row.label, "preset": row.preset, "reason": show.text(reason), "origin": location_json(row.origin)}
        for row, reason in rows
    ]


def unverified_text(
    rows: Sequence[Unverified], show: Presenter, *, live: bool = False, next_step: Hint = ADD_LIVE
) -> list[Line]:
    """Give one line, or none if every row was judged."""
    labels = list(dict.fromkeys(item.row.label for item in rows))
    if not labels:
        return []
    which = f"{counted(len(labels), 'row')} ({listing(labels, limit=5)})"
    if len(labels) == 1:
        which = f'row "{labels[0]}"' if live else f'row "{labels[0]}" ({rows[0].reason})'
    if live:
        return [[Span("Not judged by the boot:", "yellow"), show.text(f" {which}.")]]
    return [[Span("Not judged without a boot:", "yellow"), show.text(f" {which}; "), show.hint(next_step), "."]]
