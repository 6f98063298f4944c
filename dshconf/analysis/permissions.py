"""What dsh's sandbox and permission plugins take, beyond what their schemas say."""

from __future__ import annotations

from dshconf.syntax.values import Mapping, Value

FULL = "danger-full-access"
ACCESS = ("read-only", "workspace-write", FULL)  # the strictest first, which is also the default
_STOCK_PRESETS = {
    "workspace-write": {"sandbox": "workspace-write", "approval": "ask"},
    FULL: {"sandbox": FULL, "approval": "never"},
}


def offered_presets(presets: Value) -> Mapping:
    """The permission presets by name, given `config.presets`. A name says nothing of what its preset grants."""
    return presets if isinstance(presets, dict) else _STOCK_PRESETS
