"""Blame for rows and values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from dshconf.base.findings import Location
from dshconf.base.messages import Message, joined, listing, msg, plural, say, term
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import OPTIONAL, Key, added, result
from dshconf.composition.blame import ValueBlame
from dshconf.explain.rows import ExplainedRow
from dshconf.mount.expressions.decide import Decider
from dshconf.operations.explain import Explained
from dshconf.report import shown
from dshconf.report.decisions import Decided, decided_of, decision_text
from dshconf.report.encoding import result_of
from dshconf.report.findings import state_count
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, joint, table, titled
from dshconf.syntax.values import KeyPath, Value, dotted, is_js, same

_MaskPath = Callable[[KeyPath], KeyPath]
_STATES = {
    "on": Span(say("on"), "green"),
    "off": Span(say("off"), "dim"),
    "unknown": Span(say("unknown"), "yellow"),
    "replaced": Span(say("replaced"), "red"),
    "error": Span(say("error"), "red"),
}


@result(overridden=Key(only=("value", "origin")), decided=OPTIONAL)
@dataclass(frozen=True, kw_only=True)
class Setting:
    """One value of a row, and who set it. `overridden` runs from oldest to newest."""

    path: tuple[str | int, ...]
    value: Any
    origin: shown.Location
    overridden: tuple[Setting, ...]
    decided: Decided | None = added()  # what it gives, if it is a `!!js` expression


@result()
@dataclass(frozen=True, kw_only=True)
class Dropped:
    """A value that was lost when the patch at `by` replaced what held it."""

    path: tuple[str | int, ...]
    value: Any
    origin: shown.Location
    by: shown.Location


@result()
@dataclass(frozen=True, kw_only=True)
class Explanation:
    """One row, and where each of its values comes from."""

    id: str | None
    name: str | None
    preset: str | None
    address: str = added("")
    state: Literal["on", "off", "replaced", "error", "unknown"]
    origin: shown.Location
    values: tuple[Setting, ...]
    dropped: tuple[Dropped, ...]
    skipped: tuple[shown.Related, ...] = added(())  # patches that aimed at this id and left this row as it was


@result()
class Explanations(NamedTuple):
    rows: tuple[Explanation, ...]


@result_of(Explained)
def explanations_of(explained: Explained, show: Presenter) -> Explanations:
    masked = cache(show.key_path)  # most rows have the same keys
    return Explanations(tuple(_explanation(item, explained, show, masked) for item in explained.explanations))


def _explanation(item: ExplainedRow, explained: Explained, show: Presenter, masked: _MaskPath) -> Explanation:
    row, at = item.row, show.location
    return Explanation(
        id=row.id,
        name=row.name and show.text(row.name),
        preset=row.preset,
        address=show.text(row.address),
        state=explained.state(row)[0],
        origin=at(row.origin),
        values=tuple(_setting(blame, explained, show, masked) for blame in item.blame.values),
        dropped=tuple(
            Dropped(path=masked(path), value=show.json(value, path), origin=at(origin), by=at(by))
            for path, value, origin, by in item.blame.dropped
        ),
        skipped=tuple(map(show.related, item.missed)),
    )


def _setting(blame: ValueBlame, explained: Explained, show: Presenter, masked: _MaskPath) -> Setting:
    path, value = masked(blame.path), show.json(blame.value, blame.path)
    overridden = tuple(
        Setting(path=path, value=show.json(old.value, blame.path), origin=show.location(old.origin), overridden=())
        for old in blame.overridden
    )
    decided = None
    if is_js(blame.value):
        decided = decided_of(explained.decider.decide(blame.value), blame.value, blame.path, show)
    return Setting(path=path, value=value, origin=show.location(blame.origin), overridden=overridden, decided=decided)


def overview_text(explained: Explained, show: Presenter) -> list[Line]:
    titles = say("ROW"), say("STATE"), say("INSERTED BY"), say("LAST CHANGED BY")
    cells: list[Line] = [[Span(title, "bold") for title in titles]]
    counts: Counter[str] = Counter()
    folder = None
    for item in explained.explanations:
        row = item.row
        if row.preset and not row.parent and row.preset != folder:
            folder = row.preset
            cells.append([Span(say("preset {preset}", preset=folder), "bold")])
        state = explained.state(row)[0]
        counts[state] += 1
        depth = sum(1 for _ in row.ancestors()) + (folder is not None)
        word, style = _STATES[state]
        cell = Span(f"{word} (!!js)" if is_js(row.data.get("disabled")) else word, style)
        name = "  " * depth + show.text(row.label)
        cells.append([name, cell, show.layer_name(item.inserted.layer), show.place(item.changed)])
    total = plural("{count} row", "{count} rows", len(explained.explanations))
    summary = joined(state_count(count, _STATES[state].text) for state, count in counts.most_common())
    return [*table(cells), [], [joined([total, summary], ": ").render()]]


def explain_text(explained: Explained, show: Presenter, *, whole_values: bool = False) -> list[Line]:
    lines: list[Line] = []
    for item in explained.explanations:
        lines += [[], *_heading(item, explained, show), *_values(item, explained.decider, show, whole_values)]
        for place, why in item.missed:
            lines.append(
                [Span("  " + titled(say("no effect here")), "yellow"), f"{show.place(place)} {show.text(why)}"]
            )
    note = _twins_note(explained.explanations[0])
    return [[Span(say("note"), "cyan"), joint(": "), note.render()], *lines] if note else lines[1:]


def _twins_note(item: ExplainedRow) -> Message:
    rows, row = (item.row, *item.twins), item.row.id
    presets = list(dict.fromkeys(each.preset for each in rows if each.preset))
    hosts = sum(1 for each in rows if not each.preset)
    notes = []
    if presets and hosts:
        both = plural(
            '"{row}" is both a host row and a row of preset {presets}.',
            '"{row}" is both a host row and a row of presets {presets}.',
            len(presets),
            row=row,
            presets=listing(presets),
        )
        notes += [both, msg("Patches reach only the host row.")]
    if hosts > 1:
        notes.append(msg('{count} host rows have the id "{row}".', count=hosts, row=row))
        notes.append(msg("Patches reach the one inserted last before them."))
    return joined(notes, " ")


def _heading(item: ExplainedRow, explained: Explained, show: Presenter) -> list[Line]:
    row = item.row
    state, reason = explained.state(row)
    groups = [say("group {group}", group=above.label) for above in row.ancestors() if not above.defines_preset]
    owner = msg("preset {preset}", preset=row.preset) if row.preset else term("outside any preset", "host")
    scope = ", ".join([owner.render(), *reversed(groups)])
    origin = say("inserted at {place}", place=show.place(item.inserted))
    if item.inserted != row.origin:
        origin += joint(", ") + say("restated at {place}", place=show.place(row.origin))
    name = show.text(row.name or msg("(no name)"))
    lines: list[Line] = [
        [Span(show.text(row.label), "bold"), f"  {name}  ", Span(f"[{scope}]", "cyan")],
        ["  ", _STATES[state], joint(": ") + show.text(reason) if reason else ""],
        [Span(f"  {origin}", "dim")],
    ]
    if row.children:
        children = listing((child.label for child in row.children), limit=40)
        lines.append(["  " + show.text(msg("holds {rows}", rows=children))])
    return lines


def _values(item: ExplainedRow, decider: Decider, show: Presenter, whole: bool) -> list[Line]:
    limit = 100_000 if whole else 72
    cells: list[Line] = []

    def add(lead: str, path: KeyPath, value: Value, origin: Location, style: Style = "") -> None:
        masked = show.value(value, path)
        block = masked.split("\n") if whole and isinstance(masked, str) and "\n" in masked else []
        text = "|" if block else show.inline(value, path, limit)
        cells.append([Span(show.text(lead) + text, style), Span(show.place(origin), "cyan" if not style else "dim")])
        cells.extend([Span(f"      {line}", style)] for line in block)

    for blame in item.blame.values:
        is_unchanged = all(same(old.value, blame.value) for old in blame.overridden)
        if blame.path in (("id",), ("name",)) and is_unchanged and not whole:
            continue
        add(f"  {dotted(blame.path)}: ", blame.path, blame.value, blame.origin)
        if is_js(blame.value):
            cells.append([f"    = {decision_text(decider.decide(blame.value), blame.value, blame.path, show)}"])
        for value, origin in reversed(blame.overridden):
            lead = say("restates") if same(value, blame.value) else say("overrides")
            add(f"    {lead} ", blame.path, value, origin, "dim")
    for lost in item.blame.dropped:
        add("  " + titled(say("dropped {key}", key=dotted(lost.path))), lost.path, lost.value, lost.origin, "yellow")
        cells.append([Span("    " + say("by the replacement at"), "dim"), Span(show.place(lost.by), "cyan")])
    return table(cells, widest=80)
