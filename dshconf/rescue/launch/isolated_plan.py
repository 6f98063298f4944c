"""Plan `launch --isolated`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dshconf.base.findings import Finding, Tell
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg
from dshconf.boot.homes.profile_copy import replace_files
from dshconf.boot.homes.relocated_patches import relocated_patches
from dshconf.inspection import Inspection
from dshconf.rescue.launch.isolated_home import Isolation, isolated_home, plan_isolation, with_restrictions
from dshconf.rescue.launch.plan import OUR_OVERLAY, LaunchPlan, Shadow
from dshconf.rescue.launch.salvage import Salvage
from dshconf.rescue.partial.fallback_bundles import choose_bundles
from dshconf.syntax.writer import to_yaml


@frozen(kw_only=True)
class IsolatedPlan(LaunchPlan):
    isolation: Isolation
    shares_data = False

    @property
    def home_description(self) -> Message:
        return msg("a temporary one without your data, removed afterwards with all that is written to it")

    def added_variables(self, home: Path) -> dict[str, str]:
        return self.environment(home)

    def environment(self, home: Path) -> dict[str, str]:
        return self.isolation.environment(home)

    @contextlib.contextmanager
    def prepared(self, tell: Tell) -> Iterator[Path]:
        assert self.shadow
        with isolated_home(self.isolation, tell) as temporary:
            replace_files(temporary.copy, self.shadow.files)
            salvaged = relocated_patches(self.shadow.kept, self.stack.profile, temporary.copy, real_data=False)
            (temporary.home.parent / OUR_OVERLAY).write_text(to_yaml(salvaged), encoding="utf-8")
            yield temporary.home


def plan_isolated(
    full: Inspection, arguments: tuple[str, ...], *, recover: bool, stock: bool, unrestricted: bool
) -> IsolatedPlan:
    """Plan a launch in a temporary home. With `recover`, it also gets past a broken manifest or bundle."""
    notices: list[Finding] = []
    if recover:
        bundles, notices = choose_bundles(full.stack, stock=stock)
        overlays = [layer for layer in full.stack.layers if layer.kind == "overlay"]
        isolation = replace(plan_isolation(full, [*bundles, *overlays]), with_packages=not stock)
    else:
        isolation = plan_isolation(full)
    return _plan(isolation if unrestricted else with_restrictions(isolation, full), arguments, notices)


def plan_isolated_salvage(
    full: Inspection, saved: Salvage, arguments: tuple[str, ...], *, unrestricted: bool
) -> IsolatedPlan:
    isolation = plan_isolation(saved.kept, saved.kept.stack.layers)
    if not unrestricted:
        isolation = with_restrictions(isolation, full, saved.needed)
    plan = _plan(isolation, arguments, saved.notices)
    assert plan.shadow
    kept = tuple(layer for layer in plan.stack.layers if layer.kind == "overlay")
    return replace(plan, overlays=(), shadow=replace(plan.shadow, kept=kept, files=saved.parts.packages))


def _plan(isolation: Isolation, arguments: tuple[str, ...], notices: Sequence[Finding]) -> IsolatedPlan:
    return IsolatedPlan(
        isolation.stack,
        isolation.stack.selection.overlays,
        arguments,
        shadow=Shadow(tuple(isolation.bundles), isolation.with_packages, isolation.patches),
        notices=(*notices, *isolation.notices, *isolation.carried.notices),
        carried=isolation.carried,
        isolation=isolation,
    )
