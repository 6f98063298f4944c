"""The stack of layers."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import joined, msg, plural, say
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import INLINE, Key, result
from dshconf.composition.layers import TELEMETRY_ROW, BundleCopy, Kind, Layer, Status
from dshconf.home.stack import Stack
from dshconf.report.encoding import result_of
from dshconf.report.findings import findings_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Label, Line, Span, paragraphs, table

STATUSES: dict[Status, Label] = {
    "loaded": Label(msg("loaded"), "green"),
    "absent": Label(msg("absent"), "dim"),
    "excluded": Label(msg("excluded"), "dim"),
    "skipped": Label(msg("skipped"), "yellow"),
    "broken": Label(msg("broken"), "red"),
}
_KINDS: dict[Kind, str] = {
    "bundle": say("bundle"),
    "profile": say("profile"),
    "home": say("home"),
    "app": say("app"),
    "overlay": say("overlay"),
    "telemetry": say("telemetry"),
}


@result()
class ShownCopy(NamedTuple):
    anchor: Literal["install", "profile", None] = None
    version: str | None = None
    directory: str | None = None


@result(found=INLINE)
class ShownBundle(NamedTuple):
    found: ShownCopy
    shadowed: list[ShownCopy]
    exempted: bool
    listed: Location | None


@result(bundle=Key(is_inline=True, is_optional=True))
class ShownLayer(NamedTuple):
    layer: str
    kind: Kind
    files: tuple[str, ...]
    status: Status
    patches: int
    problems: tuple[Finding, ...]
    bundle: ShownBundle | None


@result()
class ShownRuntime(NamedTuple):
    version: str
    path: str


@result()
class ShownStack(NamedTuple):
    profile: str
    home: Path
    runtime: ShownRuntime
    layers: list[ShownLayer]
    problems: list[Finding]


@result_of(Stack)
def _stack(stack: Stack, show: Presenter) -> ShownStack:
    runtime, profile = ShownRuntime(stack.runtime.version, str(stack.runtime.path)), stack.profile
    problems = [profile.problem] if profile.problem else []
    return ShownStack(profile.name, stack.selection.home, runtime, list(map(_layer, stack.layers)), problems)


def _layer(layer: Layer) -> ShownLayer:
    def copy(found: BundleCopy | None) -> ShownCopy:
        return ShownCopy(found.anchor, found.version, found.directory) if found else ShownCopy()

    about = None
    if bundle := layer.bundle:
        listed = bundle.listed_at if bundle.listed_at.line else None
        about = ShownBundle(copy(bundle.found), list(map(copy, bundle.shadowed)), bundle.exempted, listed)
    return ShownLayer(layer.name, layer.kind, layer.files, layer.status, layer.patch_count, layer.problems, about)


def layers_text(stack: Stack, show: Presenter) -> list[Line]:
    profile, runtime = stack.profile, stack.runtime
    where = say("{profile} in {home}", profile=profile.name, home=stack.selection.home)
    if not profile.exists and runtime.is_apps_alone(profile.name):
        where += "  " + say("(shipped; the desktop app creates it on first use)")
    elif not profile.exists:
        where += "  " + say("(shipped; dsh creates it on first use)")
    head: list[Line] = [
        [Span(say("profile"), "dim"), where],
        [Span(say("runtime"), "dim"), say("dsh {version} at {path}", version=runtime.version, path=str(runtime.path))],
    ]
    cells: list[Line] = []
    for number, layer in enumerate(stack.layers, 1):
        name = layer.name if layer.bundle or not layer.files else show.place(Location(layer.name, layer.files[0]))
        status = STATUSES[layer.status].span()
        cells.append([str(number), _KINDS[layer.kind], Span(name, "bold"), status, _details(layer)])
        for copy in layer.bundle.shadowed if layer.bundle else ():
            hides = say(
                "hides {copy} in {folder}", copy=copy.version or msg("a copy"), folder=show.path(copy.directory)
            )
            cells.append(["", "", Span(f"  {hides}", "yellow")])
    rows, problems = table(cells), [problem for layer in stack.layers for problem in layer.problems]
    if profile.problem:
        rows.insert(0, [Span(say("The bundles are those that could still be made out."), "yellow")])
        problems.insert(0, profile.problem)
    return paragraphs(table(head), rows, findings_text(problems, show))


def _details(layer: Layer) -> str:
    if layer.kind == "telemetry":
        return say("disables {row}", row=TELEMETRY_ROW)
    details = [plural("{count} patch", "{count} patches", layer.patch_count)] if layer.status == "loaded" else []
    if layer.bundle and (found := layer.bundle.found):
        version = found.version or msg("no version")
        if found.anchor == "install":
            details.insert(0, msg("{version} from the installation", version=version))
        else:
            details.insert(0, msg("{version} from the profile", version=version))
        if layer.bundle.exempted:
            details.append(msg("incompatible but exempted"))
    return joined(details).render()
