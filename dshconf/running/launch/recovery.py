"""Plan a boot without the user's layers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dshconf.composition.layers import Layer
from dshconf.errors import DshconfError
from dshconf.findings import Finding, counted, notice
from dshconf.hints import phrase
from dshconf.inspection import Inspection
from dshconf.running.launch.plan import OVERLAID, LaunchPlan, Shadow, check_arguments
from dshconf.running.launch.user_data import check_working_directory, finish_plan
from dshconf.running.partial.fallback_bundles import choose_bundles


def plan_recovery(full: Inspection, arguments: Sequence[str], *, stock: bool, unrestricted: bool) -> LaunchPlan:
    """Plan a boot without the user's layers, which in `full` are read only for their restrictions."""
    stack = full.stack
    check_working_directory(full)
    overlays = [layer for layer in stack.layers if layer.kind in OVERLAID]
    if broken := [problem for layer in overlays for problem in layer.problems]:
        raise DshconfError(
            *(replace(problem, hint=phrase(problem.hint, ", or leave out this --patch")) for problem in broken)
        )
    bundles, notices = choose_bundles(stack, stock=stock)
    notices[:0] = stack.runtime_notices
    left_out = [layer for layer in stack.layers if layer.kind in ("profile", "home") and layer.status != "absent"]
    notices += [_left_out(layer) for layer in left_out if layer.patch_count or layer.problems]
    reduced = full.with_layers([*bundles, *overlays])
    shadow = Shadow(tuple(bundles), with_packages=not stock, patches=[])
    return finish_plan(
        full,
        reduced,
        LaunchPlan(stack, stack.selection.overlays, check_arguments(arguments), {}, shadow, tuple(notices)),
        unrestricted=unrestricted,
    )


def _left_out(layer: Layer) -> Finding:
    state = "broken" if layer.problems else counted(layer.patch_count, "patch", "patches")
    line = layer.problems[0].location.line if layer.problems and layer.problems[0].location else None
    return notice(
        "left-out", f"left out the {layer.kind} patch {layer.name} ({state}{f' at line {line}' if line else ''})"
    )
