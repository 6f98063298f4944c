"""The stack of layers."""

from __future__ import annotations

from dshconf.composition.layers import TELEMETRY_ROW, BundleCopy, Layer
from dshconf.findings import Location, counted
from dshconf.installation.home.stack import Stack
from dshconf.report.findings import finding_json, findings_text, location_json
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, table
from dshconf.syntax.values import Mapping

_STYLES: dict[str, Style] = {
    "loaded": "green",
    "absent": "dim",
    "excluded": "dim",
    "skipped": "yellow",
    "broken": "red",
}


def layers_json(stack: Stack, show: Presenter) -> Mapping:
    problem = stack.profile.problem
    return {
        "profile": stack.profile.name,
        "home": str(stack.selection.home),
        "runtime": {"version": stack.runtime.version, "path": str(stack.runtime.path)},
        "layers": [_layer_json(layer, show) for layer in stack.layers],
        "problems": [finding_json(problem, show)] if problem else [],
    }


def _layer_json(layer: Layer, show: Presenter) -> Mapping:
    result: Mapping = {
        "layer": layer.name,
        "kind": layer.kind,
        "files": list(layer.files),
        "status": layer.status,
        "patches": layer.patch_count,
        "problems": [finding_json(problem, show) for problem in layer.problems],
    }
    if bundle := layer.bundle:
        result |= _copy_json(bundle.found) | {
            "shadowed": [_copy_json(copy) for copy in bundle.shadowed],
            "exempted": bundle.exempted,
            "listed": location_json(bundle.listed_at) if bundle.listed_at.line else None,
        }
    return result


def _copy_json(copy: BundleCopy | None) -> Mapping:
    return {"anchor": copy and copy.anchor, "version": copy and copy.version, "directory": copy and copy.directory}


def layers_text(stack: Stack, show: Presenter) -> list[Line]:
    profile, runtime = stack.profile, stack.runtime
    creator = "the desktop app" if runtime.is_apps_alone(profile.name) else "dsh"
    state = "" if profile.exists else f"  (shipped; {creator} creates it on first use)"
    head: list[Line] = [
        [Span("profile", "dim"), f"{profile.name} in {stack.selection.home}{state}"],
        [Span("runtime", "dim"), f"dsh {runtime.version} at {runtime.path}"],
    ]
    cells: list[Line] = []
    for number, layer in enumerate(stack.layers, 1):
        name = layer.name if layer.bundle or not layer.files else show.place(Location(layer.name, layer.files[0]))
        cells.append(
            [str(number), layer.kind, Span(name, "bold"), Span(layer.status, _STYLES[layer.status]), _details(layer)]
        )
        for copy in layer.bundle.shadowed if layer.bundle else ():
            cells.append(["", "", Span(f"  hides {copy.version or 'a copy'} in {show.path(copy.directory)}", "yellow")])
    problems = [*([profile.problem] if profile.problem else []), *(p for layer in stack.layers for p in layer.problems)]
    partial: list[Line] = (
        [[Span("The bundles are those that could still be made out.", "yellow")]] if profile.problem else []
    )
    return [*table(head), [], *partial, *table(cells), *([[], *findings_text(problems, show)] if problems else [])]


def _details(layer: Layer) -> str:
    if layer.kind == "telemetry":
        return f"disables {TELEMETRY_ROW}"
    details = [counted(layer.patch_count, "patch", "patches")] if layer.status == "loaded" else []
    if layer.bundle and (found := layer.bundle.found):
        place = "the installation" if found.anchor == "install" else "the profile"
        details.insert(0, f"{found.version or 'no version'} from {place}")
        if layer.bundle.exempted:
            details.append("incompatible but exempted")
    return ", ".join(details)
