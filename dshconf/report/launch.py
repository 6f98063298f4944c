"""The plan of a launch, and the question before a recovery that loosens something."""

from __future__ import annotations

from pathlib import Path

from dshconf.installation.commands import shell_words
from dshconf.report.findings import excerpt, location_json
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, table
from dshconf.running.plan import LaunchPlan
from dshconf.syntax.values import Mapping


def _home(plan: LaunchPlan) -> Path:
    return Path("<shadow>", "home") if plan.shadow else plan.stack.selection.home


def _layers(plan: LaunchPlan) -> list[str]:
    if plan.shadow:
        return [*(layer.name for layer in plan.shadow.bundles), *map(str, plan.overlays)]
    return [layer.name for layer in plan.stack.layers if layer.status == "loaded"]


def _variables(plan: LaunchPlan, show: Presenter) -> Mapping:
    dotenv = plan.shadow.dotenv if plan.shadow else {}
    added = {**dotenv, **plan.stack.selection.env, **plan.variables, "DSH_HOME": str(_home(plan))}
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
        "widenings": [location_json(place) | {"message": show.text(message)} for place, message in plan.widenings],
    }


def plan_text(plan: LaunchPlan, show: Presenter) -> list[Line]:
    real = plan.stack.selection.home
    sections = {
        "runtime": [f"dsh {plan.stack.runtime.version}"],
        "home": [f"a private shadow of {real}, removed afterwards" if plan.shadow else str(real)],
        "layers": _layers(plan),
        "then": [show.inline(patch, limit=200) for patch in plan.shadow.patches] if plan.shadow else [],
        "environment": [f"{name}={value}" for name, value in _variables(plan, show).items()],
        "command": [shell_words(*show.value(plan.command(_home(plan))))],
    }
    return table(
        [[Span("" if n else title, "dim"), item] for title, items in sections.items() for n, item in enumerate(items)]
    )


def widenings_text(plan: LaunchPlan, show: Presenter) -> list[Line]:
    message = "booting without these lines may widen access, or send your key and prompts to another endpoint"
    lines: list[Line] = [[Span("warning[protection-left-out]", "yellow"), ": ", message]]
    for place, why in plan.widenings:
        lines += [
            [Span("  --> ", "dim"), f"{place.file}:{place.line}  {show.text(why)}"],
            *excerpt(place, show, context=False),
        ]
    return lines
