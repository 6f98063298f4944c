"""What each pane lists for a view."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import joined, msg, plural, say
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command
from dshconf.report.decisions import decision_text
from dshconf.report.diff import changes_text, diff_summary
from dshconf.report.findings import excerpt, finding_text
from dshconf.report.findings import label as severity_label
from dshconf.report.plugins import plugin_table
from dshconf.report.terminal import Line, Span, joint, table
from dshconf.report.unverified import unverified_text
from dshconf.syntax.values import KeyPath, dotted, is_js, same
from dshconf.tui.rows import state_span
from dshconf.tui.view import View

if TYPE_CHECKING:
    from dshconf.composition.layers import Layer
    from dshconf.composition.rows import Row
    from dshconf.mount.unverified import Unverified

T = TypeVar("T")
Entry: TypeAlias = tuple[Sequence[Line], T | None]
_MOST_ITEMS = 500


class Spot(NamedTuple):
    """A line of the detail pane: where it was written, and its key if it can be set."""

    location: Location
    path: KeyPath = ()


def detail(view: View, row: Row) -> Iterator[Entry[Spot]]:
    if row not in view.mount.rows:
        yield [[Span(say("Not there without the layers that are switched off."), "yellow")]], None
        view = view.actual
    show, item = view.show, view.explain(row)

    def written(line: Line, place: Location, *, source: bool = False) -> list[Line]:
        quoted = excerpt(place, show, context=False) if source else []
        return [[*line, "  ", Span(show.place(place), "cyan")], *quoted]

    title: Line = [Span(show.text(row.label), "bold"), f"  {show.text(row.name or '')}  ", state_span(view, row)]
    yield [title, *written([Span(say("inserted at"), "dim")], item.inserted)], Spot(item.inserted)
    if cause := view.root_cause(row):
        yield finding_text(cause[0], show), Spot(cause[1])
    elif doubts := [each for each in view.unverified if each.row is row]:
        yield _not_judged(view, doubts), None
    if names := view.tools_of(row):
        yield [[Span(say("tools:"), "bold"), joint(" "), show.text(", ".join(names))]], None
    for blame in item.blame.values[:_MOST_ITEMS]:
        if blame.path in (("id",), ("name",)):
            continue
        path = blame.path
        lines = written(
            [Span(show.text(dotted(path)), "bold"), f": {show.inline(blame.value, path, 300)}"],
            blame.origin,
            source=True,
        )
        if is_js(blame.value):
            lines.append([f"  = {decision_text(view.inspection.decider.decide(blame.value), blame.value, path, show)}"])
        yield lines, Spot(blame.origin, path)
        for value, origin in reversed(blame.overridden):
            if same(value, blame.value):
                text = say("restates {earlier}", earlier=show.inline(value, path))
            else:
                text = say("overrides {earlier}", earlier=show.inline(value, path))
            yield written(["  ", Span(text, "dim")], origin), Spot(origin, path)
    for lost in item.blame.dropped[:_MOST_ITEMS]:
        text = say("dropped {key}: {lost}", key=show.text(dotted(lost.path)), lost=show.inline(lost.value, lost.path))
        by = written(["  ", Span(say("by"), "dim")], lost.by)
        yield [*written([Span(text, "yellow")], lost.origin), *by], Spot(lost.by, lost.path)
    for place, why in item.missed:
        line: Line = [Span(say("no effect here:"), "yellow"), joint(" "), show.text(why)]
        yield written(line, place, source=True), Spot(place)


def layers(view: View) -> Iterator[Entry[Layer]]:
    states = {
        "loaded": Span(""),
        "absent": Span(say("absent"), "dim"),
        "excluded": Span(say("excluded"), "dim"),
        "skipped": Span(say("skipped"), "yellow"),
        "broken": Span(say("broken"), "red"),
    }
    for layer in view.loaded.stack.layers:
        box = "[x]" if layer.sources else "   "
        if layer.name in view.off:
            box = "[ ]"
        text, style = states[layer.status]
        yield [[f"{box} {view.layer_label(layer.name)} ", Span(text.upper() if layer.problems else text, style)]], layer


def tools(view: View, preset: str | None) -> Iterator[Entry[str]]:
    """List the tools that a what-if affects, then those that some row has and that are not sent, then the rest."""
    surface, show = view.surfaces[preset], view.show
    actual = view.actual.surfaces.get(preset)
    before, sent = set(actual.names if actual else ()), set(surface.names)
    doubtful = {name for item in surface.unknown for name in item.tools}
    owners = {tool.name: row for side in (view.actual, view) for row, m in side.mount.rows.items() for tool in m.tools}
    unverified = {item.row for item in view.unverified}
    cells: list[tuple[Line, str]] = []
    for name, row in (*sorted(item for item in owners.items() if item[0] not in sent), *surface.tools):
        if name in sent:
            state = Span(say("sent ?"), "yellow") if row in unverified else Span(say("sent"), "green")
        else:
            state = Span("?", "yellow") if name in doubtful else Span(say("missing"), "red")
        mark = Span("")
        if view.off and (name in sent) != (name in before):
            mark = Span("+", "green") if name in sent else Span("-", "red")
        cells.append(
            ([mark, state, Span(show.text(name), "bold"), Span(show.text(row.label) if row else "", "dim")], name)
        )
    cells.sort(key=lambda cell: cell[0][0] == Span(""))
    if surface.blocked:
        yield finding_text(surface.blocked, show), None
    yield from (([line], name) for line, (_, name) in zip(table([cell for cell, _ in cells]), cells, strict=True))
    for item in surface.unknown:
        yield [[Span("  ?  ", "yellow"), show.text(joined([item.row.label, item.reason], ": "))]], item.row.address


def plugins(view: View) -> Iterator[Entry[str]]:
    found = view.plugins
    header, *lines = plugin_table(found.plugins, view.show)
    yield [header if lines else [say("No third-party plugins.")]], None
    for line, plugin in zip(lines, found.plugins, strict=True):
        reason: list[Line] = [[Span(f"  {view.show.text(plugin.reason)}", "dim")]] if plugin.reason else []
        yield [line, *reason], plugin.name
    if found.blocked:
        yield finding_text(found.blocked, view.show), None
    for hint in view.hints:
        yield finding_text(hint, view.show), None


def skills(view: View, preset: str | None) -> Iterator[Entry[str]]:
    found, show = view.skills(preset)[:_MOST_ITEMS], view.show
    cells: list[Line] = [
        [
            Span(say("dropped"), "red") if each.finding else Span(say("found"), "green"),
            Span(show.text(each.skill.name), "bold"),
            Span(show.place(each.skill.location), "cyan"),
        ]
        for each in found
    ]
    for line, each in zip(table(cells), found, strict=True):
        reason: list[Line] = [[Span(f"  {show.finding(each.finding).message}", "dim")]] if each.finding else []
        yield [line, *reason], each.skill.name
    if not found:
        yield [[say("No skills in the folders that dsh reads. Plugins may bring others.")]], None


def findings(view: View) -> Iterator[Entry[Finding]]:
    now, solved, added = view.findings, view.solved_findings, set(view.added_findings)
    marked = [(Span(say("+ new") + " " if each in added else "", "red"), *each) for each in now]
    marked += [(Span(say("- gone") + " ", "green"), *each) for each in solved]
    for mark, source, finding in marked[:_MOST_ITEMS]:
        shown = view.show.finding(finding)
        label = severity_label(finding.severity, finding.rule_id)
        place = Span(view.show.place(finding.location), "cyan")
        lines: list[Line] = [[mark, label, Span(f" {source} ", "dim"), place], [f"  {shown.message}"]]
        if shown.hint:
            lines.append(["  ", Span(say("next: {step}", step=shown.hint), "dim")])
        yield lines, finding
    if len(marked) > _MOST_ITEMS:
        rest = plural(
            "`{command}` lists all {count} finding",
            "`{command}` lists all {count} findings",
            len(now),
            command=Command("check"),
        )
        yield [[view.show.hint(rest)]], None
    elif not marked:
        yield [[say("No findings.")]], None
    if view.unverified:
        yield _not_judged(view, view.unverified), None
    for hint in view.hints:
        yield finding_text(hint, view.show), None


def _not_judged(view: View, rows: Sequence[Unverified]) -> list[Line]:
    return unverified_text(rows, view.show, live=view.boot is not None, next_step=msg("press b to boot"))


def changes(view: View) -> list[Line]:
    summary = diff_summary(view.changes)
    if view.off:
        title = say("Switching those layers off: {summary}", summary=summary)
    else:
        title = say("Your own layers: {summary}", summary=summary)
    lines: list[Line] = [[Span(title, "bold")], [], *changes_text(view.changes[:_MOST_ITEMS], view.show)]
    if len(view.changes) > _MOST_ITEMS:
        rest = msg("… `{command}` lists all {count} changes", command=Command("diff"), count=len(view.changes))
        lines.append([view.show.hint(rest)])
    return lines
