"""Changes between two trees."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from dshconf.base.messages import Message, joined, msg, plural, say
from dshconf.base.results import added, result
from dshconf.composition.diff import TreeChange
from dshconf.report import shown
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, aside, table, titled
from dshconf.secrets.harmless_forms import FINGERPRINT, POOLED
from dshconf.syntax.values import JS_KEY, Mapping, Value, dotted, is_js, leaves

SIGNS: dict[str, tuple[str, Style]] = {
    "added": ("+", "green"),
    "removed": ("-", "red"),
    "changed": ("~", "yellow"),
    "moved": (">", "cyan"),
}


@result()
@dataclass(frozen=True, kw_only=True)
class Change:
    """One difference between rows. With an empty `path`, a whole row was added, removed or moved."""

    kind: Literal["added", "removed", "changed", "moved"]
    id: str | None
    preset: str | None
    address: str = added("")
    path: tuple[str | int, ...]
    old: Any
    new: Any
    origin: shown.Location


def change_of(change: TreeChange, show: Presenter) -> Change:
    return Change(
        kind=change.kind,
        id=change.row.id,
        preset=change.row.preset,
        address=show.text(change.row.address),
        path=show.key_path(change.path),
        old=show.json(change.old, change.path),
        new=show.json(change.new, change.path),
        origin=show.location(change.origin),
    )


def diff_summary(changes: Sequence[TreeChange]) -> str:
    rows = {(change.row, "changed" if change.path else change.kind) for change in changes}
    counts: Counter[str] = Counter(kind for _, kind in rows)
    parts = {
        "added": plural("{count} row added", "{count} rows added", counts["added"]),
        "removed": plural("{count} row removed", "{count} rows removed", counts["removed"]),
        "changed": plural("{count} row changed", "{count} rows changed", counts["changed"]),
        "moved": plural("{count} row moved", "{count} rows moved", counts["moved"]),
    }
    return joined(part for kind, part in parts.items() if counts[kind]).render() or say("no differences")


def changes_text(changes: Sequence[TreeChange], show: Presenter) -> list[Line]:
    cells: list[Line] = []
    for row, group in groupby(map(show.change, changes), key=lambda change: change.row):
        title = show.text(row.label)
        if row.preset:
            title += " [" + say("preset {preset}", preset=show.name(row.preset)) + "]"
        run = list(group)
        if run[0].path:
            cells.append([Span(f"~ {title}", "bold")])
        for change in run:
            cells += _value_cells(change, show) if change.path else _row_cells(change, title, show)
    return table(cells, widest=80)


def _row_cells(change: TreeChange, title: str, show: Presenter) -> list[Line]:
    sign, style = SIGNS[change.kind]
    place = Span(show.place(change.origin), "dim")
    if change.kind == "moved":
        move = msg("moved from {old} to {new}", old=_position(change.old), new=_position(change.new))
        return [[Span(titled(f"{sign} {title}", show.text(move)), style), place]]
    cells: list[Line] = [[Span(f"{sign} {title}  {show.text(change.row.name or '')}", style), place]]
    if change.kind == "added":
        own = {key: value for key, value in change.new.items() if key not in ("id", "name")}
        cells += [[f"    {show.text(dotted(path))}: {show.inline(value, path)}"] for path, value in leaves(own) if path]
    return cells


def _position(position: Mapping) -> Message:
    after, group = position["after"], position["group"]
    if after and group:
        return msg("after {row} in {group}", row=after, group=group)
    if group:
        return msg("first in {group}", group=group)
    return msg("after {row}", row=after) if after else msg("first")


def _value_cells(change: TreeChange, show: Presenter) -> list[Line]:
    sign, style = SIGNS[change.kind]
    path, place = change.path, Span(show.place(change.origin), "dim")
    lead = f"    {sign} {show.text(dotted(path))}:"
    old, new = _text(show.value(change.old, path)), _text(show.value(change.new, path))
    if "\n" in old.rstrip("\n") or "\n" in new.rstrip("\n"):
        textual = all(isinstance(value, str) or is_js(value) for value in (change.old, change.new))
        if change.kind != "changed" or (textual and old != new):
            return [[Span(lead, style), place], *_text_diff(old, new)]
    before, after = show.inline(change.old, path, 400), show.inline(change.new, path, 400)
    if change.kind != "changed":
        return [[Span(f"{lead} {after if change.kind == 'added' else before}", style), place]]
    is_secret = (before == after and "****" in after) or (
        before != after and FINGERPRINT.sub("", before) == FINGERPRINT.sub("", after)
    )
    text = f"{lead} {before} -> {after}"
    if is_secret and POOLED.search(str(change.new)):
        text += aside(say("this secret changed, or one that is hashed with it"))
    elif is_secret:
        text += aside(say("a secret changed"))
    return [[Span(text, style), place]]


def _text(value: Value) -> str:
    if is_js(value):
        return f"!!js {value[JS_KEY]}"
    return value if isinstance(value, str) else ""


def _text_diff(old: str, new: str) -> list[Line]:
    """A final line break is shown only if nothing else differs."""
    sides = [text.removesuffix("\n").split("\n") if text else [] for text in (old, new)]
    if sides[0] == sides[1]:
        sides = [old.split("\n"), new.split("\n")]
    styles: dict[str, Style] = {"+": "green", "-": "red"}
    import difflib

    lines = list(difflib.unified_diff(sides[0], sides[1], n=2, lineterm=""))[2:]
    return [[Span(f"        {line}", styles.get(line[0], "dim"))] for line in lines]
