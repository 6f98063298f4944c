"""The plan of a launch, and the question before a boot that widens something."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from dshconf.comparison.widening import Widening
from dshconf.composition.origins import NOWHERE
from dshconf.findings import Location
from dshconf.messages import listing
from dshconf.report.findings import excerpt, finding_json, location_json
from dshconf.report.presenter import Presenter
from dshconf.report.shell import shell_words
from dshconf.report.terminal import Line, Span, table
from dshconf.running.launch.plan import LaunchPlan
from dshconf.syntax.values import Mapping, Value


def _home(plan: LaunchPlan) -> Path:
    return Path("<shadow>", "home") if plan.shadow else plan.stack.selection.home


def _layers(plan: LaunchPlan) -> list[str]:
    return [layer.name for layer in plan.layers]


def _kept(plan: LaunchPlan) -> list[tuple[Location, Value]]:
    return [
        (Location(layer.name, source.file, source.document.line_of(number)), patch)
        for layer in (plan.shadow.kept if plan.shadow else ())
        for source in layer.sources
        for number, patch in enumerate(source.document.value)
    ]


def _variables(plan: LaunchPlan, show: Presenter) -> Mapping:
    added = plan.added_variables(_home(plan))
    return {
        name: show.value(value, (name,) if name.startswith("DSH_") else ("env", name)) for name, value in added.items()
    }


def _widening_json(widening: Widening, show: Presenter) -> Mapping:
    about = {"message": show.text(widening.message), "kind": widening.kind, "subject": widening.subject}
    return location_json(widening.location or NOWHERE) | about


def _by_line(widenings: Iterable[Widening], show: Presenter) -> dict[Location | None, list[str]]:
    messages: dict[Location | None, list[str]] = {}
    for widening in widenings:
        said = messages.setdefault(widening.location, [])
        if show.text(widening.message) not in said:
            said.append(show.text(widening.message))
    return messages


def _carried(plan: LaunchPlan, show: Presenter) -> list[str]:
    subjects: dict[str, dict[str, None]] = {}
    for each in plan.carried.prevented:
        place = show.place(each.location) if each.location else "not in your profile"
        subjects.setdefault(place, {})[f"{each.kind} {each.subject}"] = None
    return [f"{place}  {listing(names)}" for place, names in subjects.items()]


def plan_json(plan: LaunchPlan, show: Presenter) -> Mapping:
    return {
        "command": show.value(plan.command(_home(plan))),
        "shadow": plan.shadow is not None,
        "layers": _layers(plan),
        "environment": _variables(plan, show),
        "patches": show.json([*plan.carried.patches, *plan.shadow.patches]) if plan.shadow else [],
        "kept": [location_json(place) | {"patch": show.json(patch)} for place, patch in _kept(plan)],
        "notices": [finding_json(finding, show) for finding in plan.notices],
        "widenings": [_widening_json(each, show) for each in plan.carried.widenings],
        "carried": [_widening_json(each, show) for each in plan.carried.prevented],
    }


def plan_text(plan: LaunchPlan, show: Presenter) -> list[Line]:
    sections = {
        "runtime": [f"dsh {plan.stack.runtime.version}"],
        "home": [plan.home_description.render()],
        "layers": _layers(plan),
        "kept": [f"{show.place(place)}  {show.inline(patch, limit=80)}" for place, patch in _kept(plan)],
        "carried": _carried(plan, show),
        "then": [show.inline(patch, limit=200) for patch in plan.shadow.patches] if plan.shadow else [],
        "environment": [f"{name}={value}" for name, value in _variables(plan, show).items()],
        "command": [shell_words(show.value(plan.command(_home(plan))))],
    }
    return table(
        [[Span("" if n else title, "dim"), item] for title, items in sections.items() for n, item in enumerate(items)]
    )


def widenings_text(plan: LaunchPlan, show: Presenter) -> list[Line]:
    message = "these restrictions of yours cannot be carried over, so this boot may allow more than you did"
    rule = "protection-left-out"
    lines: list[Line] = [[Span(f"warning[{rule}]", "yellow"), ": ", message]]
    for place, said in _by_line(plan.carried.widenings, show).items():
        if place is None or place.file is None:
            lines += [[Span("  --> ", "dim"), sentence] for sentence in said]
            continue
        lines += [[Span("  --> ", "dim"), f"{place.file}:{place.line}  {sentence}"] for sentence in said]
        lines += excerpt(place, show, context=False)
    if any(each.is_guess for each in plan.carried.widenings):
        lines.append(
            [Span("  next: ", "bold"), "correct what has no effect; `dshconf check` says what is wrong with it"]
        )
    return lines
