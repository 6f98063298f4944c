"""Host rows that the runtime keeps off because its presets have rows of their own."""

from __future__ import annotations

from collections import defaultdict

from dshconf.analysis.mounting.model import Mount
from dshconf.composition.rows import Row


def replaced_by_presets(mount: Mount) -> dict[Row, list[Row]]:
    """Each such host row, with its twins that are switched on."""
    twins = defaultdict(list)
    for row, mounted in mount.rows.items():
        if row.preset and mounted.state != "off":
            twins[row.id].append(row)
    inputs = mount.inputs
    return {
        mounted.row: twins[mounted.row.id]
        for mounted in mount.scopes[None]
        if mounted.state == "off" and mounted.row.id in twins
        if any(
            value is True and inputs.is_shipped(at)
            for value, at in inputs.row_history.key_history(mounted.row, "disabled")
        )
    }
