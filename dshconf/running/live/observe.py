"""A profile's mount as a real boot shows it."""

from __future__ import annotations

from collections.abc import Callable

from dshconf.analysis.mounting.model import Mount
from dshconf.analysis.mounting.observed import with_boot
from dshconf.errors import refusal
from dshconf.findings import Finding, notice
from dshconf.inspection import Inspection
from dshconf.running.live.probe import Progress, probe


def check_platform(inspection: Inspection) -> None:
    selection = inspection.stack.selection
    if selection.platform not in (None, selection.runtime.machine.platform):
        message = "a live boot runs on this machine, so it cannot stand for another platform"
        raise refusal("bad-option", message, "leave out the platform, or do without the boot")


def observe(
    inspection: Inspection, timeout: float, on_progress: Callable[[Progress], None] | None = None
) -> tuple[Mount, list[Finding]]:
    """Boot, and return the mount with what qualifies it. Files that stop the boot leave nothing to observe."""
    check_platform(inspection)
    if inspection.boot_errors:
        return inspection.mount, [notice("not-booted", "dsh cannot start with these files, so no boot was tried")]
    boot = probe(inspection.stack, timeout=timeout, on_progress=on_progress)
    return with_boot(inspection.mount, boot), list(boot.notices)
