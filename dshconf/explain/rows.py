"""`explain`: find the rows that were asked about, and gather what happened to each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from dshconf.base.errors import refusal
from dshconf.base.findings import Location, Related, did_you_mean, question
from dshconf.base.messages import EMPTY, Message, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.apply import Composition
from dshconf.composition.blame import Blame, RowHistory
from dshconf.composition.rows import Row, check_preset
from dshconf.composition.trace import Replaced
from dshconf.explain.skips import skip_reason, skipped_events, swallowed
from dshconf.syntax.values import KeyPath, as_text, dotted

if TYPE_CHECKING:
    from dshconf.mount.saved_settings import SavedSettings

RowKey: TypeAlias = tuple[tuple[str | None, ...], ...]


class ExplainedRow(NamedTuple):
    blame: Blame
    inserted: Location  # where it first appeared, even if its preset or group was restated since
    changed: Location | None
    missed: tuple[Related, ...]  # patches that aimed at this id and left this row as it was
    twins: tuple[Row, ...]  # other rows of the same id

    @property
    def row(self) -> Row:
        return self.blame.row


def row_key(row: Row) -> RowKey:
    """Make a key that finds the same row in another composition. An address may not: an id can look like `a#2`."""
    return (*(row_key(row.parent) if row.parent else ((row.preset,),)), (row.id, row.step))


def find_by_key(rows: Sequence[Row], key: RowKey) -> Row | None:
    return next((row for row in rows if row.step == key[-1][-1] and row_key(row) == key), None)


def find_rows(rows: Sequence[Row], wanted: str | None, preset: str | None) -> list[Row]:
    """Find rows by id, else by address or package. Without a preset, those of the host come first."""
    if preset is not None:
        check_preset(rows, preset)
    scope = [row for row in rows if preset is None or row.preset == preset]
    if wanted is None:
        return scope
    found = [row for row in scope if row.id == wanted] or [row for row in scope if wanted in (row.address, row.name)]
    if found:
        return sorted(found, key=lambda row: row.preset is not None)
    message = msg('this profile has no row "{row}"', row=wanted)
    if preset:
        message = msg('preset "{preset}" has no row "{row}"', preset=preset, row=wanted)
    if elsewhere := dict.fromkeys(row.preset for row in rows if row.id == wanted):
        places = (msg('preset "{preset}"', preset=name) if name else msg("the host") for name in elsewhere)
        raise refusal("unknown-row", message, msg("it is in {places}", places=listing(places)))
    guess = did_you_mean(wanted, {row.id for row in scope if row.id})
    raise refusal("unknown-row", message, guess or msg("run explain without a row to list them all"))


def explain(
    composition: Composition,
    rows: Sequence[Row],
    wanted: str | None,
    key: str | None,
    preset: str | None,
    saved: SavedSettings | None = None,
) -> list[ExplainedRow]:
    explanations = explain_rows(composition, rows, find_rows(rows, wanted, preset), saved)
    return explanations if key is None else _only_key(explanations, key)


def explain_rows(
    composition: Composition, rows: Sequence[Row], chosen: Sequence[Row], saved: SavedSettings | None
) -> list[ExplainedRow]:
    row_history = RowHistory()
    namesakes: dict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        if row.id:
            namesakes[row.id].append(row)
    aimed = _aimed_at(composition, rows)
    sections = saved.by_row if saved else {}
    return [
        ExplainedRow(
            sections[row].over(row_history.blame(row)) if row in sections else row_history.blame(row),
            row_history.first_origin(row),
            sections[row].origin_of() if row in sections else row_history.last_change(row),
            _missed(row, aimed.get(row.id, [])),
            tuple(twin for twin in namesakes[row.id][:100] if twin is not row),
        )
        for row in chosen
    ]


_Aim = tuple[Location, object, Message]  # a patch, the data that it reached, and why it had no effect there


def _aimed_at(composition: Composition, rows: Sequence[Row]) -> dict[str | None, list[_Aim]]:
    aimed: dict[str | None, list[_Aim]] = defaultdict(list)
    for event in skipped_events(composition):
        reason = msg("skipped: no row that patches can reach had this id at that point")
        if event.target is not None:
            reason = msg("skipped: {reason}", reason=skip_reason(event))
        aimed[as_text(event.patch.data.get("id"))].append((event.patch.location, None, reason))
    lost = {patch for patch, _ in swallowed(composition, rows)}
    reached = {event.patch: event.row for event in composition.events if isinstance(event, Replaced)}
    for patch, target in reached.items():
        if patch in lost or patch.layer.is_users:
            reason = msg("reached a row of the group's earlier config") if patch in lost else EMPTY
            aimed[as_text(patch.data["id"])].append((patch.location, target, reason))
    return aimed


def _missed(row: Row, aims: list[_Aim]) -> tuple[Related, ...]:
    other = msg("reached another row of this id")
    if row.preset:
        other = msg("reached the host row; patches cannot reach into a preset")
    return tuple(Related(place, reason or other) for place, target, reason in aims if target is not row.data)


def _under(path: KeyPath, key: str) -> bool:
    return f"{dotted(path)}.".startswith(f"{key}.")


def _only_key(explanations: list[ExplainedRow], key: str) -> list[ExplainedRow]:
    key = key.replace("[", ".").replace("]", "")
    narrowed = []
    for explanation in explanations:
        blame = explanation.blame
        values = tuple(value for value in blame.values if _under(value.path, key))
        dropped = tuple(value for value in blame.dropped if _under(value.path, key))
        if values or dropped or (key in ("config", "config.plugins") and blame.row.children):
            narrowed.append(explanation._replace(blame=Blame(blame.row, values, dropped)))
    if narrowed:
        return narrowed
    paths = [
        path
        for item in explanations
        for path in (*(v.path for v in item.blame.values), *(d.path for d in item.blame.dropped))
    ]
    known = list(dict.fromkeys(dotted(path[:end]) for path in paths for end in range(1, len(path) + 1)))
    exact = [name for name in known if name.lower().endswith(f".{key.lower()}")]
    hint = question(exact) or did_you_mean(key, known) or msg("its keys are {keys}", keys=listing(known))
    message = msg('no layer sets "{key}" on row "{row}"', key=key, row=explanations[0].row.label)
    raise refusal("unknown-key", message, hint)
