"""Plan a boot without the user's layers."""

from __future__ import annotations

from dataclasses import replace

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import either, msg, plural
from dshconf.composition.layers import Layer
from dshconf.inspection import Inspection
from dshconf.rescue.launch.plan import OVERLAID, LaunchPlan, Shadow
from dshconf.rescue.launch.shadow_plan import check_working_directory, finish_plan
from dshconf.rescue.partial.fallback_bundles import choose_bundles


def plan_recovery(full: Inspection, arguments: tuple[str, ...], *, stock: bool, unrestricted: bool) -> LaunchPlan:
    """Plan a boot without the user's layers, which in `full` are read only for their restrictions."""
    stack = full.stack
    check_working_directory(full)
    overlays = [layer for layer in stack.layers if layer.kind in OVERLAID]
    if broken := [problem for layer in overlays for problem in layer.problems]:
        step = msg("leave out this --patch")
        raise DshconfError(*(replace(problem, hint=either([problem.hint, step])) for problem in broken))
    bundles, notices = choose_bundles(stack, stock=stock)
    notices[:0] = stack.runtime_notices
    left_out = [layer for layer in stack.layers if layer.kind in ("profile", "home") and layer.status != "absent"]
    notices += [_left_out(layer) for layer in left_out if layer.patch_count or layer.problems]
    reduced = full.with_layers([*bundles, *overlays])
    shadow = Shadow(tuple(bundles), with_packages=not stock)
    plan = LaunchPlan(stack, stack.selection.overlays, arguments, {}, shadow, tuple(notices))
    return finish_plan(full, reduced, plan, unrestricted=unrestricted)


def _left_out(layer: Layer) -> Finding:
    state = plural("{count} patch", "{count} patches", layer.patch_count)
    if layer.problems:
        place = layer.problems[0].location
        state = msg("broken at line {line}", line=place.line) if place and place.line else msg("broken")
    if layer.kind == "home":
        return notice("left-out", msg("left out the home patch {file} ({state})", file=layer.name, state=state))
    return notice("left-out", msg("left out the profile patch {file} ({state})", file=layer.name, state=state))
