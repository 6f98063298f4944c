"""The profiles of a home, a new one, and the overview of a bare `dshconf`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dshconf.composition.layers import SCOPE
from dshconf.findings import counted
from dshconf.hints import DshCommand
from dshconf.installation.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.installation.runtime.runtime import Runtime
from dshconf.messages import listing
from dshconf.operations.profiles import Health, Listing, Overview
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, table
from dshconf.report.unverified import unverified_json
from dshconf.syntax.values import Mapping

if TYPE_CHECKING:
    from dshconf.editing.profiles.new_profile import NewProfile

_MOST_BUNDLES = 5
_STYLES: dict[Health, Style] = {"ok": "green", "warnings": "yellow", "errors": "red", "broken": "red"}


def profiles_json(listings: Sequence[Listing], show: Presenter) -> Mapping:
    return {
        "profiles": [
            {
                "name": item.name,
                "directory": item.directory,
                "shipped": item.shipped,
                "exists": item.exists,
                "bundles": [show.text(name) for name in item.bundles],
                "health": item.health,
                "errors": item.counts["error"],
                "warnings": item.counts["warning"],
                "unverified": unverified_json(item.unverified, show),
            }
            for item in listings
        ]
    }


def profiles_text(listings: Sequence[Listing], show: Presenter) -> list[Line]:
    rows: list[Line] = [[Span(title, "dim") for title in ("profile", "kind", "health", "bundles")]]
    for item in listings:
        found = ", ".join(counted(item.counts[kind], kind) for kind in ("error", "warning") if item.counts[kind])
        health = found if item.health in ("errors", "warnings") else item.health
        style = _STYLES.get(item.health, "dim")
        if item.unverified and item.health != "broken":
            health = f"{found or 'no findings'}, {counted(len(item.unverified), 'row')} not judged"
            style = "yellow" if item.health == "ok" else style
        kind = "own" if not item.shipped else "shipped" if item.exists else "shipped, not created"
        names = [name.removeprefix(SCOPE) for name in item.bundles]
        bundles = ", ".join(names) if len(names) <= _MOST_BUNDLES else listing(names, limit=_MOST_BUNDLES)
        rows.append([Span(item.name, "bold"), kind, Span(health, style), show.text(bundles)])
    return table(rows)


def new_json(new: NewProfile, show: Presenter, *, created: bool) -> Mapping:
    about = {"name": new.selection.profile, "source": new.source, "directory": str(new.directory)}
    return {**about, "bundles": list(new.bundles), "created": created}


def new_text(new: NewProfile, show: Presenter, *, created: bool) -> list[Line]:
    name = new.selection.profile
    details: list[Line] = [["  folder", str(new.directory)], ["  bundles", ", ".join(new.bundles) or "none"]]
    if created:
        details.append(["  start it", show.hint((DshCommand(("--profile", name)),))])
    return [
        [Span("created" if created else "would create", "bold"), f" profile {name} from {new.source}"],
        *table(details),
    ]


def overview_text(found: Overview, first_steps: dict[str, str]) -> list[Line]:
    """Say what was found, and which of the `first_steps` to try on which profile."""
    broken = found.broken
    listed = ", ".join(f"{name} (will not start)" if name in broken else name for name in found.profiles)
    facts: list[Line] = [
        [Span("runtime", "dim"), _described(found.runtime)],
        [Span("home", "dim"), f"{found.home}{'' if found.home_exists else ' (not created yet)'}"],
        [Span("profiles", "dim"), listed],
    ]
    for other in found.other_runtimes:
        is_desktops = other.path == found.desktop_runtime.path
        use = f"used for the profile {DESKTOP_PROFILE}" if is_desktops else "choose it with --runtime"
        facts.append([Span("other runtime", "dim"), f"{_described(other)}; {use}"])
    facts += [[Span("other home", "dim"), f"{folder}; choose it with --home"] for folder in found.other_homes]
    example = (*broken, *(["web"] if "web" in found.created else found.created), "web")[0]
    steps = sorted(first_steps.items(), key=lambda step: bool(broken) and not step[0].startswith("check"))
    steps = [step for step in steps if not (example == DESKTOP_PROFILE and step[0].startswith("launch"))]
    tries: list[Line] = [[f"  dshconf {words.replace('PROFILE', example)}", Span(text, "dim")] for words, text in steps]
    return [*table(facts), [], ["Try:"], *table([*tries, ["  dshconf --help", Span("every command", "dim")]])]


def _described(runtime: Runtime) -> str:
    return f"dsh {runtime.version}{f' of {runtime.app.name}' if runtime.app else ''} at {runtime.path}"
