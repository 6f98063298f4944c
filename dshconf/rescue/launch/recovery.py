"""Plan a boot without the user's layers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from functools import cache

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import either, msg, plural
from dshconf.composition.layers import Layer
from dshconf.inspection import Inspection
from dshconf.rescue.bisect.minimize import find_faults
from dshconf.rescue.launch.plan import OVERLAID, LaunchPlan, Shadow
from dshconf.rescue.launch.shadow_plan import check_working_directory, finish_plan
from dshconf.rescue.partial.fallback_bundles import choose_bundles
from dshconf.rescue.partial.restrictions import switched_off_code
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.widening import RowKey, key_of

Symptoms = Callable[[Inspection], Collection[Hashable]]  # what fails in a trial boot


def plan_recovery(
    full: Inspection, arguments: tuple[str, ...], *, stock: bool, unrestricted: bool, trial: Symptoms | None
) -> LaunchPlan:
    """Plan a boot without the user's layers, which in `full` are read only for their restrictions.

    A third-party plugin keeps the user's config, unless dsh fails with that in a `trial`.
    """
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

    def planned(rows: Collection[RowKey]) -> LaunchPlan:
        return finish_plan(full, reduced, plan, unrestricted=unrestricted, with_config=rows)

    whole = planned({key_of(row) for row in reduced.rows})
    configured = whole.carried.configured
    if not (trial and configured):
        return whole

    @cache
    def symptoms(rows: frozenset[RowKey]) -> Collection[Hashable]:
        part = reduced.with_layers([*reduced.stack.layers, planned(rows).carried.layer]).in_shadow()
        return trial(part.with_layers([*part.stack.layers, switched_off_code(Allowance(full), part)]))

    if not symptoms(frozenset(configured)) or symptoms(frozenset()):
        return whole
    return planned(set(configured) - {fault.dropped for fault in find_faults(configured, symptoms)})


def _left_out(layer: Layer) -> Finding:
    state = plural("{count} patch", "{count} patches", layer.patch_count)
    if layer.problems:
        place = layer.problems[0].location
        state = msg("broken at line {line}", line=place.line) if place and place.line else msg("broken")
    if layer.kind == "home":
        return notice("left-out", msg("left out the home patch {file} ({state})", file=layer.name, state=state))
    return notice("left-out", msg("left out the profile patch {file} ({state})", file=layer.name, state=state))
