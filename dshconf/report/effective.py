"""The entries of `compose --effective`, with what was taken from secret variables masked."""

from __future__ import annotations

from functools import partial

from dshconf.analysis.effective_rows import effective_data, mounted_rows
from dshconf.analysis.expressions.decide import expressions_in
from dshconf.analysis.mounting.model import Mount
from dshconf.composition.apply import Composition
from dshconf.findings import Finding, counted, notice
from dshconf.report.compose import origin_comment
from dshconf.report.decisions import decided_value
from dshconf.report.presenter import Presenter
from dshconf.syntax.values import Value


def effective_entries(
    composition: Composition, mount: Mount, show: Presenter
) -> tuple[list[Value], list[str], list[Finding]]:
    """The entries, an origin comment for each, and what the reader should know about them."""
    layers = {id(entry): touched for entry, touched in zip(composition.entries, composition.touched_by, strict=True)}
    rows = mounted_rows(row for row in mount.rows if row.parent is None and row.composition is composition)
    entries = [effective_data(row, mount, partial(decided_value, show=show)) for row in rows]
    shown = ("expression-throws", "incompatible-version", "duplicate-id")
    stops = dict.fromkeys(m.stop for m in mount.rows.values() if m.stop and m.stop.rule in shown)
    notices = [stop.finding() for stop in stops]
    if left := sum(1 for _ in expressions_in(entries)):
        message = f"{counted(left, 'expression')} cannot be decided without a boot, and so still show as !!js"
        notices.append(notice("undecided", message))
    return entries, [origin_comment(layers[id(row.data)]) for row in rows], notices
