"""Blame for rows and values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from dshconf.analysis.blame import ValueBlame
from dshconf.analysis.explain import ExplainedRow
from dshconf.analysis.expressions.decide import Decider
from dshconf.composition.rows import Row
from dshconf.findings import Location, counted
from dshconf.messages import Message, listing
from dshconf.operations.explain import Explained
from dshconf.report.decisions import decision_json, decision_text
from dshconf.report.findings import location_json
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, table
from dshconf.syntax.values import KeyPath, Mapping, Value, dotted, is_js, same

StateOf = Callable[[Row], tuple[str, Message]]  # a row's state in one word, and the reason for it
STATE_STYLES: dict[str, Style] = {"on": "green", "off": "dim", "unknown": "yellow"}


def explain_json(explained: Explained, show: Presenter) -> Mapping:
    explanations, state, decider = explained

    def value_json(blame: ValueBlame) -> Mapping:
        result = _written_json(blame.path, blame.value, blame.origin, show)
        result["overridden"] = [
            {"value": show.json(value, blame.path), "origin": location_json(origin)}
            for value, origin in blame.overridden
        ]
        if is_js(blame.value):
            result["decided"] = decision_json(decider.decide(blame.value), blame.value, blame.path, show)
        return result

    return {
        "rows": [
            {
                "id": item.row.id,
                "name": item.row.name and show.text(item.row.name),
                "preset": item.row.preset,
                "address": show.text(item.row.address),
                "state": state(item.row)[0],
                "origin": location_json(item.row.origin),
                "values": [value_json(blame) for blame in item.blame.values],
                "dropped": [
                    _written_json(lost.path, lost.value, lost.origin, show) | {"by": location_json(lost.by)}
                    for lost in item.blame.dropped
                ],
                "skipped": [location_json(place) | {"message": show.text(message)} for place, message in item.missed],
            }
            for item in explanations
        ]
    }


def _written_json(path: KeyPath, value: Value, origin: Location, show: Presenter) -> Mapping:
    return {"path": show.value(list(path)), "value": show.json(value, path), "origin": location_json(origin)}


def overview_text(explained: Explained, show: Presenter) -> list[Line]:
    explanations, state, _ = explained
    cells: list[Line] = [[Span(title, "bold") for title in ("ROW", "STATE", "INSERTED BY", "LAST CHANGED BY")]]
    counts: Counter[str] = Counter()
    folder = None
    for item in explanations:
        row = item.row
        if row.preset and not row.parent and row.preset != folder:
            cells.append([Span(f"preset {(folder := row.preset)}", "bold")])
        word = state(row)[0]
        counts[word] += 1
        depth = sum(1 for _ in row.ancestors()) + (folder is not None)
        conditional = " (!!js)" if is_js(row.data.get("disabled")) else ""
        cells.append(
            [
                "  " * depth + show.text(row.label),
                Span(word + conditional, STATE_STYLES.get(word, "red")),
                show.layer_name(item.inserted.layer),
                show.place(item.changed),
            ]
        )
    summary = ", ".join(f"{count} {word}" for word, count in counts.most_common())
    return [*table(cells), [], [f"{counted(len(explanations), 'row')}{summary and ': '}{summary}"]]


def explain_text(explained: Explained, show: Presenter, *, whole_values: bool = False) -> list[Line]:
    explanations, state, decider = explained
    lines: list[Line] = []
    for item in explanations:
        lines += [[], *_heading(item, state, show), *_values(item, decider, show, whole_values)]
        lines += [
            [Span("  no effect here: ", "yellow"), f"{show.place(place)} {show.text(why)}"]
            for place, why in item.missed
        ]
    note = _twins_note(explanations[0])
    return [[Span("note", "cyan"), ": ", note], *lines] if note else lines[1:]


def _twins_note(item: ExplainedRow) -> str:
    rows = (item.row, *item.twins)
    presets = list(dict.fromkeys(row.preset for row in rows if row.preset))
    hosts = sum(1 for row in rows if not row.preset)
    notes = []
    if presets and hosts:
        where = f"{'presets' if presets[1:] else 'preset'} {listing(presets)}"
        notes.append(f'"{item.row.id}" is both a host row and a row of {where}. Patches reach only the host row.')
    if hosts > 1:
        notes.append(f'{hosts} host rows have the id "{item.row.id}". Patches reach the one inserted last before them.')
    return " ".join(notes)


def _heading(item: ExplainedRow, state: StateOf, show: Presenter) -> list[Line]:
    row = item.row
    word, reason = state(row)
    groups = [f"group {above.label}" for above in row.ancestors() if not above.defines_preset]
    scope = ", ".join([f"preset {row.preset}" if row.preset else "host", *reversed(groups)])
    restated = f", restated at {show.place(row.origin)}" if item.inserted != row.origin else ""
    lines: list[Line] = [
        [Span(show.text(row.label), "bold"), f"  {show.text(row.name or '(no name)')}  ", Span(f"[{scope}]", "cyan")],
        ["  ", Span(word, STATE_STYLES.get(word, "red")), show.text(f": {reason}") if reason else ""],
        [Span(f"  inserted at {show.place(item.inserted)}{restated}", "dim")],
    ]
    if row.children:
        lines.append([show.text(f"  holds {listing((child.label for child in row.children), limit=40)}")])
    return lines


def _values(item: ExplainedRow, decider: Decider, show: Presenter, whole: bool) -> list[Line]:
    limit = 100_000 if whole else 72
    cells: list[Line] = []

    def add(lead: str, path: KeyPath, value: Value, origin: Location, style: Style = "") -> None:
        shown = show.value(value, path)
        block = shown.split("\n") if whole and isinstance(shown, str) and "\n" in shown else []
        text = "|" if block else show.inline(value, path, limit)
        cells.append([Span(show.text(lead) + text, style), Span(show.place(origin), "cyan" if not style else "dim")])
        cells.extend([Span(f"      {line}", style)] for line in block)

    for blame in item.blame.values:
        if (
            blame.path in (("id",), ("name",))
            and not whole
            and all(same(old.value, blame.value) for old in blame.overridden)
        ):
            continue
        add(f"  {dotted(blame.path)}: ", blame.path, blame.value, blame.origin)
        if is_js(blame.value):
            cells.append([f"    = {decision_text(decider.decide(blame.value), blame.value, blame.path, show)}"])
        for value, origin in reversed(blame.overridden):
            add("    restates " if same(value, blame.value) else "    overrides ", blame.path, value, origin, "dim")
    for lost in item.blame.dropped:
        add(f"  dropped {dotted(lost.path)}: ", lost.path, lost.value, lost.origin, "yellow")
        cells.append([Span("    by the replacement at", "dim"), Span(show.place(lost.by), "cyan")])
    return table(cells, widest=80)
