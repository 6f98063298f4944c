"""The rows that only a boot can judge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from dshconf.base.messages import Message, listing, msg, plural, say
from dshconf.base.remedies import ADD_LIVE
from dshconf.base.results import result
from dshconf.mount.unverified import Unverified
from dshconf.report import shown
from dshconf.report.encoding import result_of
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, joint


@result()
@dataclass(frozen=True, kw_only=True)
class UnverifiedRow:
    """A row about which only a boot can tell."""

    row: str
    preset: str | None
    reason: str
    origin: shown.Location


@result_of(Unverified)
def unverified_row(found: Unverified, show: Presenter) -> UnverifiedRow:
    row, reason = found.row, show.text(found.reason)
    return UnverifiedRow(row=row.label, preset=row.preset, reason=reason, origin=show.location(row.origin))


def unverified_text(
    rows: Sequence[Unverified], show: Presenter, *, live: bool = False, next_step: Message = ADD_LIVE
) -> list[Line]:
    """Give one line, or none if every row was judged."""
    labels = list(dict.fromkeys(item.row.label for item in rows))
    if not labels:
        return []
    if len(labels) > 1:
        which = plural("{count} row ({rows})", "{count} rows ({rows})", len(labels), rows=listing(labels, limit=5))
    elif live:
        which = msg('row "{row}"', row=labels[0])
    else:
        which = msg('row "{row}" ({reason})', row=labels[0], reason=rows[0].reason)
    title = say("Not judged by the boot:") if live else say("Not judged without a boot:")
    step = [] if live else [joint("; "), show.hint(next_step)]
    return [[Span(title, "yellow"), joint(" "), show.text(which), *step, joint(".")]]
