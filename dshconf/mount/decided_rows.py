"""The rows of a boot with their expressions decided, which takes no catalog."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from functools import cached_property

from dshconf.base.frozen import frozen
from dshconf.composition.rows import Row
from dshconf.mount.config_schemas import decided_config, held_at
from dshconf.mount.expressions.decide import Decider
from dshconf.mount.permissions import MODES, Permissions, effective_permissions
from dshconf.mount.saved_settings import merged
from dshconf.mount.switches import row_states
from dshconf.runtime.roles import APPROVAL, PERMISSION_PRESETS, SANDBOX_POLICY
from dshconf.syntax.values import ABSENT, Value


@frozen
class DecidedRows:
    """The rows of one boot, and the decider for its environment."""

    rows: Sequence[Row]
    decider: Decider
    saved: Mapping[Row, Value] = field(default_factory=dict)  # settings that outrank a row's config

    @cached_property
    def active(self) -> list[Row]:
        state = row_states(self.rows, self.decider)
        return [row for row in self.rows if not row.preset and state(row)[0] not in ("off", "replaced")]

    def config(self, row: Row) -> Value:
        config = decided_config(row, self.decider)
        return merged(config, self.saved[row]) if row in self.saved else config

    def setting(self, name: str, *path: str) -> tuple[Row | None, Value]:
        """Return a plugin's last active row and its value at `path`, or the undecided expression that hides it."""
        row = next((row for row in reversed(self.active) if row.name == name), None)
        return row, held_at(self.config(row), *path) if row else ABSENT

    def mode(self) -> Value:
        row, mode = self.setting(SANDBOX_POLICY, "mode")
        return MODES[0] if row and mode is ABSENT else mode

    @cached_property
    def permissions(self) -> Permissions:
        default, presets = (self.setting(PERMISSION_PRESETS, key)[1] for key in ("defaultPreset", "presets"))
        return effective_permissions(self.mode(), self.setting(APPROVAL, "policy")[1], default, presets)

    def access(self) -> int:
        """Return how much a new session may do, as an index of MODES."""
        return self.permissions.access
