"""The plan of a launch, and the question before a recovery that loosens something."""

from __future__ import annotations

from pathlib import Path

from dshconf.findings import Location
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


def plan_json(plan: LaunchPlan, show: Presenter) -> Mapping:
    return {
        "command": show.value(plan.command(_home(plan))),
        "shadow": plan.shadow is not None,
        "layers": _layers(plan),
        "environment": _variables(plan, show),
        "patches": show.json(plan.shadow.patches) if plan.shadow else [],
        "kept": [location_json(place) | {"patch": show.json(patch)} for place, patch in _kept(plan)],
        "notices": [finding_json(finding, show) for finding in plan.notices],
        "widenings": [
            location_json(place) | {"message": show.text(message)} for place, message in plan.lost_protections
        ],
    }


def plan_text(plan: LaunchPlan, show: Presenter) -> list[Line]:
    sections = {
        "runtime": [f"dsh {plan.stack.runtime.version}"],
        "home": [plan.home_description],
        "layers": _layers(plan),
        "kept": [f"{show.place(place)}  {show.inline(patch, limit=80)}" for place, patch in _kept(plan)],
        "then": [show.inline(patch, limit=200) for patch in plan.shadow.patches] if plan.shadow else [],
        "environment": [f"{name}={value}" for name, value in _variables(plan, show).items()],
        "command": [shell_words(show.value(plan.command(_home(plan))))],
    }
    return table(
        [[Span("" if n else title, "dim"), item] for title, items in sections.items() for n, item in enumerate(items)]
    )


def lost_protections_text(plan: LaunchPlan, show: Presenter) -> list[Line]:
    message = "booting without these lines may widen access, or send your key and prompts to another endpoint"
    rule = "protection-left-out"
    lines: list[Line] = [[Span(f"warning[{rule}]", "yellow"), ": ", message]]
    for place, why in plan.lost_protections:
        lines += [
            [Span("  --> ", "dim"), f"{place.file}:{place.line}  {show.text(why)}"],
            *excerpt(place, show, context=False),
        ]
    return lines
