"""`dshconf launch --salvage`, up to its plan."""

from __future__ import annotations

from collections.abc import Sequence

from dshconf.cli.run import Run
from dshconf.cli.trials import read_parts, watching
from dshconf.inspection import Inspection
from dshconf.running.bisect.trials import Goal, Trials
from dshconf.running.launch.isolated import plan_isolated_salvage
from dshconf.running.launch.plan import LaunchPlan
from dshconf.running.launch.salvage import plan_salvage, salvage
from dshconf.syntax.limits import BOOT_SECONDS


def salvage_plan(
    run: Run, full: Inspection, arguments: Sequence[str], *, isolated: bool, timeout: float | None, dry_run: bool
) -> LaunchPlan:
    with_users = not (isolated or run.no_user_layer)
    wanted = full if with_users else run.inspect(full.stack.profile.name, user_layers=False, thorough=True)
    parts = read_parts(run, wanted, mend_bundles=True)
    with watching(run) as watch:
        saved = salvage(parts, None if dry_run else Trials(parts, Goal(timeout=timeout or BOOT_SECONDS), watch))
    protected = parts.whole if with_users else full
    return (plan_isolated_salvage if isolated else plan_salvage)(protected, saved, arguments)
