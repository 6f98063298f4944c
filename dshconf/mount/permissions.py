"""The effective permissions of a new session: the sandbox mode and the approval policy."""

from __future__ import annotations

from typing import Literal

from dshconf.base.named_tuple import NamedTuple
from dshconf.mount.config_schemas import held_at
from dshconf.syntax.values import ABSENT, Mapping, Value, is_js, value_at

FULL_ACCESS = "danger-full-access"
MODES = ("read-only", "workspace-write", FULL_ACCESS)  # the strictest first, which is also the default
_STOCK_PRESETS = {
    "workspace-write": {"sandbox": "workspace-write", "approval": "ask"},
    FULL_ACCESS: {"sandbox": FULL_ACCESS, "approval": "never"},
}


class Permissions(NamedTuple):
    mode: Value
    policy: Value
    by_preset: bool = False  # whether the default preset gives the two, and not their own rows
    # The permission plugin checks these when it starts, so no schema knows of them.
    fault: Literal["unknown-preset", "unpaired"] | None = None

    @property
    def access(self) -> int:
        """How much a session may do, as an index of MODES. In doubt, the most."""
        return MODES.index(self.mode if self.mode in MODES else FULL_ACCESS)


def effective_permissions(mode: Value, policy: Value, default_preset: Value, presets: Value) -> Permissions:
    """Work out what a new session gets: the default preset outranks the mode and the policy of their own rows.

    A key that is not set is ABSENT. An undecided expression stands for all that it hides, also in the result.
    """
    offered = offered_presets(presets)
    if default_preset is ABSENT:
        is_paired = any(map(is_js, (mode, policy, offered))) or any(
            (value_at(preset, "sandbox"), value_at(preset, "approval")) == (mode, policy) for preset in offered.values()
        )
        return Permissions(mode, policy, fault=None if is_paired else "unpaired")
    if doubt := next(filter(is_js, (default_preset, offered)), None):
        return Permissions(doubt, doubt, by_preset=True)
    if not (isinstance(default_preset, str) and default_preset in offered):
        return Permissions(mode, policy, fault="unknown-preset")
    chosen = offered[default_preset]
    return Permissions(held_at(chosen, "sandbox"), held_at(chosen, "approval"), by_preset=True)


def offered_presets(presets: Value) -> Mapping:
    """Return the permission presets by name, given `config.presets`. A name says nothing of what its preset grants."""
    return presets if isinstance(presets, dict) else _STOCK_PRESETS
