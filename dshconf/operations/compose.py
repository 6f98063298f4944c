"""`compose` and `layers`: a profile's final rows, and the stack that they come from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import msg, plural
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.apply import Composition
from dshconf.composition.layers import TELEMETRY_ROW, TELEMETRY_SWITCH
from dshconf.composition.rows import Row
from dshconf.home.stack import Stack
from dshconf.inspection import Inspection
from dshconf.operations.session import Profile, Session, operation
from dshconf.syntax.values import JS_KEY, is_js, leaves, value_at

if TYPE_CHECKING:
    from dshconf.mount.state import Mount


class Composed(NamedTuple):
    """The final entries, and the warnings of dsh's dump. With a `mount`, the entries are its `rows`, decided."""

    composition: Composition
    warnings: list[Finding]
    mount: Mount | None = None
    rows: tuple[Row, ...] = ()


@operation
def layers(session: Session, profile: Profile) -> Stack:
    """List a profile's layers, broken ones included."""
    stack = session.inspect(profile).stack
    session.note(*stack.notices)
    return stack


@operation
def compose(session: Session, profile: Profile, *, effective: bool = False) -> Composed:
    """Compose a profile as dsh's dump does, or with `effective` as a boot would mount it."""
    from dshconf.explain.skips import dump_warnings, skipped_events

    inspection = session.inspect(profile).strict()
    stack = inspection.stack
    if not effective:
        inspection = Inspection(stack.without("telemetry"))
    composition = inspection.composition
    _check_printable(composition)
    warnings = [*stack.skipped, *(dump_warnings(composition, inspection.rows) if skipped_events(composition) else ())]
    session.note(*warnings, *stack.notices)
    if effective:
        from dshconf.mount.effective_rows import mounted_rows

        mount = inspection.mount
        rows = tuple(mounted_rows(row for row in mount.rows if row.parent is None and row.composition is composition))
        session.note(*_effective_notices(mount, rows))
        return Composed(composition, warnings, mount, rows)
    ids = (value_at(entry, "id") for entry in composition.entries)
    if stack.selection.inherited.get(TELEMETRY_SWITCH) and TELEMETRY_ROW in ids:
        message = msg(
            "{variable} is set, so a boot also disables {row}; like dsh's dump, this leaves that out",
            variable=TELEMETRY_SWITCH,
            row=TELEMETRY_ROW,
        )
        session.note(notice("telemetry-switch", message))
    return Composed(composition, warnings)


def _effective_notices(mount: Mount, rows: tuple[Row, ...]) -> Iterator[Finding]:
    from dshconf.mount.effective_rows import effective_data
    from dshconf.mount.expressions.decide import expressions_in

    yield from (m.stop.finding() for m in mount.rows.values() if m.stop and m.stop.rule.in_composition)
    entries = [effective_data(row, mount, lambda decision, *_: decision.value) for row in rows]
    if left := sum(1 for _ in expressions_in(entries)):
        message = plural(
            "{count} expression cannot be decided without a boot, and so still shows as !!js",
            "{count} expressions cannot be decided without a boot, and so still show as !!js",
            left,
        )
        yield notice("undecided", message)


def _check_printable(composition: Composition) -> None:
    """dsh composes a `__jsExpr` that is not text, and then fails to print it."""
    if any(JS_KEY in source.document.text for layer in composition.layers for source in layer.sources):
        for _, value in leaves(composition.entries):
            if is_js(value) and not isinstance(value[JS_KEY], str):
                message = msg("`{key}` must hold the text of an expression; dsh cannot print this one", key=JS_KEY)
                place = composition.origins.of_start(value)
                raise refusal("invalid-expression", message, msg("put it in quotes"), place)
