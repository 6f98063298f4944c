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


def plugin_states(inspection: Inspection, mount: Mount) -> list[PluginStatus]:
    findings = review(inspection, mount)
    faults = [finding for finding in findings if finding.severity == "error" or finding.rule.harms_others]
    faults += inspection.browser_faults(mount)  # some are warnings, and yet a part of the package does not work
    # `review` may have folded such a fault into a lesser one of the same plugin.
    stops = (mounted.stop for mounted in mount.rows.values() if mounted.is_broken)
    faults += [stop.finding() for stop in stops if stop and stop.rule is rules.BROKEN_BY_PLUGIN]
    return plugins(mount, inspection.installed, [*faults, *_clashes_with_dsh(mount)])


def _clashes_with_dsh(mount: Mount) -> Iterator[Finding]:
    """A plugin that takes a name of one of dsh's rows either fails or breaks that row, whichever starts first."""
    for row, mounted in mount.rows.items():
        stop = mounted.stop
        if not (stop and stop.other and stop.row and (mounted.is_broken or stop.race)):
            continue
        if mount.inputs.is_shipped(row.origin) and not mounted.is_foreign and mount.rows[stop.row].is_foreign:
            yield replace(stop.finding(), package=plugin_of(mount, stop.row))


def turn_blocker(inspection: Inspection, mount: Mount) -> Finding | None:
    """Return why a new session cannot take a turn, or why the trial's turn proves nothing."""
    preset = choose_preset(mount, None)
    blocked = next(iter(inspection.boot_errors), None) or blocker(mount, preset)
    if not blocked and (stop := turn_fault(mount, preset)):
        return stop.finding("warning")
    return blocked
