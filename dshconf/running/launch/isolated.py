"""Plan `launch --isolated`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dshconf.analysis.lost_protections import in_unread_lines
from dshconf.findings import Finding, Location, Related, Tell
from dshconf.inspection import Inspection
from dshconf.installation.home.profiles import SETTINGS_FILE
from dshconf.running.homes.isolated import Isolation, isolated_home, plan_isolation
from dshconf.running.homes.profile_copy import replace_files
from dshconf.running.homes.relocated_patches import relocated_patches
from dshconf.running.launch.plan import OUR_OVERLAY, LaunchPlan, Shadow, check_arguments
from dshconf.running.launch.salvage import Salvage, lost_guards
from dshconf.running.partial.fallback_bundles import choose_bundles
from dshconf.running.partial.protections import compared, unread_lines
from dshconf.syntax.document import UnreadableError, split_lines
from dshconf.syntax.writer import to_yaml


@dataclass(frozen=True, kw_only=True)
class IsolatedPlan(LaunchPlan):
    isolation: Isolation
    shares_data = False

    @property
    def home_description(self) -> str:
        return "a temporary one without your data, removed afterwards with all that is written to it"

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


def plan_isolated(full: Inspection, arguments: Sequence[str], *, recover: bool, stock: bool) -> IsolatedPlan:
    """Plan a launch in a temporary home. With `recover`, it also gets past a broken manifest or bundle."""
    if not recover:
        return _plan(full, plan_isolation(full), arguments, ())
    bundles, notices = choose_bundles(full.stack, stock=stock)
    isolation = plan_isolation(full, [*bundles, *(layer for layer in full.stack.layers if layer.kind == "overlay")])
    return _plan(full, replace(isolation, with_packages=not stock), arguments, notices)


def plan_isolated_salvage(full: Inspection, saved: Salvage, arguments: Sequence[str]) -> IsolatedPlan:
    plan = _plan(full, plan_isolation(saved.kept, saved.kept.stack.layers), arguments, saved.notices)
    assert plan.shadow
    kept = tuple(layer for layer in plan.stack.layers if layer.kind == "overlay")
    shadow = replace(plan.shadow, kept=kept, files=saved.parts.packages)
    return replace(
        plan,
        overlays=(),
        shadow=shadow,
        lost_protections=(*plan.lost_protections, *lost_guards(saved, plan.lost_protections)),
    )


def _plan(full: Inspection, isolation: Isolation, arguments: Sequence[str], notices: Sequence[Finding]) -> IsolatedPlan:
    stack = isolation.stack
    return IsolatedPlan(
        stack,
        stack.selection.overlays,
        check_arguments(arguments),
        shadow=Shadow(tuple(isolation.bundles), isolation.with_packages, isolation.patches),
        notices=(*notices, *isolation.notices),
        lost_protections=_protections_lost(full, isolation.inspection),
        isolation=isolation,
    )


def _protections_lost(full: Inspection, alone: Inspection) -> tuple[Related, ...]:
    """The key in the environment is passed on, and may be meant for an endpoint that only a patch or setting names."""
    after = alone.tree
    unread = list(unread_lines(full.stack))
    for name in (".env", SETTINGS_FILE) if full.stack.selection.user_layers else ():
        with contextlib.suppress(UnreadableError):
            lines = split_lines(full.stack.texts.read(file := full.stack.selection.home / name))
            unread += [(Location(None, str(file), number), line) for number, line in enumerate(lines, 1)]
    return tuple(dict.fromkeys([*compared(full, after), *in_unread_lines(unread, after.access())]))
