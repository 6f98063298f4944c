"""The state of each third-party plugin, going by the findings of `check`. `plugins`, `why` and `bisect` all read it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.check.run import review
from dshconf.explain.plugins import PluginStatus, plugin_of, plugins
from dshconf.inspection import Inspection
from dshconf.mount.failed_turn import turn_fault
from dshconf.mount.state import Mount
from dshconf.mount.tools import blocker, choose_preset


def plugin_states(inspection: Inspection, mount: Mount, *, with_races: bool = False) -> list[PluginStatus]:
    """`with_races` fails a plugin without a boot if either it or one of dsh's rows will, whichever starts second."""
    findings = review(inspection, mount)
    faults = [finding for finding in findings if finding.severity == "error" or finding.rule.harms_others]
    faults += inspection.browser_faults(mount)  # some are warnings, and yet a part of the package does not work
    # `review` may have folded such a fault into a lesser one of the same plugin.
    stops = (mounted.stop for mounted in mount.rows.values() if mounted.is_broken)
    faults += [stop.finding() for stop in stops if stop and stop.rule is rules.BROKEN_BY_PLUGIN]
    return plugins(mount, inspection.installed, [*faults, *_clashes_with_dsh(mount, with_races)])


def _clashes_with_dsh(mount: Mount, with_races: bool) -> Iterator[Finding]:
    """Blame the plugin that takes a name from one of dsh's rows. Its own row runs, so the fault is not that row's."""
    for row, mounted in mount.rows.items():
        stop = mounted.stop
        if not (stop and stop.other and stop.row and (mounted.is_broken or (with_races and stop.race))):
            continue
        if mount.inputs.is_shipped(row.origin) and not mounted.is_foreign and mount.rows[stop.row].is_foreign:
            yield replace(stop.finding(), package=plugin_of(mount, stop.row), row=None)


def turn_blocker(inspection: Inspection, mount: Mount) -> Finding | None:
    """Return why a new session cannot take a turn, or why the trial's turn proves nothing."""
    preset = choose_preset(mount, None)
    blocked = next(iter(inspection.boot_errors), None) or blocker(mount, preset)
    if not blocked and (stop := turn_fault(mount, preset)):
        return stop.finding("warning")
    return blocked
