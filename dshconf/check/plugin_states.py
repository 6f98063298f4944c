"""The state of each third-party plugin, going by the findings of `check`. `plugins`, `why` and `bisect` all read it."""

from __future__ import annotations

from dshconf.check.run import review
from dshconf.explain.plugins import PluginStatus, plugins
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount


def plugin_states(inspection: Inspection, mount: Mount) -> list[PluginStatus]:
    findings = review(inspection, mount)
    faults = [finding for finding in findings if finding.severity == "error" or finding.rule.harms_others]
    faults += inspection.browser_faults(mount)  # some are warnings, and yet a part of the package does not work
    return plugins(mount, inspection.installed, faults)
