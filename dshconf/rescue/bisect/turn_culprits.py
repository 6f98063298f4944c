"""Find by trials the plugins without which a turn passes, when the error that failed it points at none."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from dshconf.base.findings import Finding, notice
from dshconf.base.hints import Option
from dshconf.base.messages import msg
from dshconf.boot.probe import Progress, probe
from dshconf.composition.layers import generated
from dshconf.composition.rows import Row
from dshconf.mount.boot_report import ObservedSurface, Suspect, Turn
from dshconf.mount.culprits import Culprits
from dshconf.mount.damaged_state import damaged_files
from dshconf.mount.failed_turn import is_unexplained
from dshconf.mount.observed import culprits_of
from dshconf.mount.state import Mount
from dshconf.mount.tools import choose_preset
from dshconf.rescue.bisect.minimize import Priorities, smallest


class _OutOfTimeError(Exception):
    pass


@dataclass(eq=False)
class CulpritSearch:
    culprits: Culprits
    preset: str | None
    turn: Turn
    rows: list[Row]  # those that a trial may switch off
    deadline: float  # on the monotonic clock
    _passed: dict[frozenset[Row], bool] = field(default_factory=dict)

    def run(self, on_progress: Callable[[Progress], None] | None) -> tuple[Mount, list[Finding]]:
        """Return the mount with the rows at fault among the suspects of its turns, and what qualifies that."""

        def passes(off: frozenset[Row]) -> bool:
            if off not in self._passed:
                self._passed[off] = self._passes_without(off, on_progress)
            return self._passed[off]

        changers = {self.culprits.row(suspect.row) for suspect in self.turn.suspects if suspect.how == "changed"}
        likely = frozenset(row for row in self.rows if row in changers)
        try:
            if not ((likely and passes(likely)) or passes(frozenset(self.rows))):
                return self.culprits.mount, []
            found = smallest(self.rows, passes, Priorities(likely))
            return (self._blaming(found) if passes(frozenset(found)) else self.culprits.mount), []
        except _OutOfTimeError:
            message = msg("the time was up before further trials had found the plugin that fails the turn")
            hint = msg("allow them longer with {option}", option=Option("timeout"))
            return self.culprits.mount, [notice("untested", message, hint)]

    def _passes_without(self, off: frozenset[Row], on_progress: Callable[[Progress], None] | None) -> bool:
        mount, seconds = self.culprits.mount, self.deadline - time.monotonic()
        assert mount.boot
        if seconds < mount.boot.seconds:
            raise _OutOfTimeError
        stack = mount.inputs.stack
        switches = generated(
            "dshconf", "overlay", [{"id": row.id, "disabled": True} for row in self.rows if row in off]
        )
        layers = [*stack.layers, switches]
        boot = probe(stack, layers, timeout=seconds, damaged=damaged_files(mount), on_progress=on_progress)
        turn = boot.observation.turn(self.preset) if boot.observation and boot.started else None
        if boot.hung or (turn and turn.outcome == "hung"):
            raise _OutOfTimeError
        return turn is not None and turn.outcome == "passed"

    def _blaming(self, rows: tuple[Row, ...]) -> Mount:
        mount, seen = self.culprits.mount, self.culprits.observation
        assert mount.boot
        tried = tuple(Suspect(self.culprits.seen[row], "tried", None) for row in rows)

        def blamed(surface: ObservedSurface | None) -> ObservedSurface | None:
            if not (surface and surface.turn and surface.turn.error == self.turn.error):
                return surface
            return replace(surface, turn=surface.turn._replace(suspects=(*tried, *surface.turn.suspects)))

        presets = tuple(replace(preset, tools=blamed(preset.tools)) for preset in seen.presets)
        observation = replace(seen, host=blamed(seen.host), presets=presets)
        return replace(mount, boot=replace(mount.boot, observation=observation))


def culprit_search(mount: Mount, deadline: float) -> CulpritSearch | None:
    """Return the search for the first turn that failed for no known reason, if any plugin may be the reason."""
    observation = mount.ready
    if not (observation and any(turn.outcome == "failed" for turn in observation.turns)):
        return None
    from dshconf.check.rules.failed_turns import has_known_cause

    culprits = culprits_of(mount)
    assert culprits
    for preset in (choose_preset(mount, None), *(each.id for each in observation.presets)):
        turn = mount.turn(preset)
        if turn and is_unexplained(culprits, turn) and not has_known_cause(mount, preset):
            rows = _dispensable(culprits, turn)
            return CulpritSearch(culprits, preset, turn, rows, deadline) if rows else None
    return None


def _dispensable(culprits: Culprits, turn: Turn) -> list[Row]:
    """List the running third-party rows that a patch can switch off, and that a turn can do without."""
    needed = {name for row, seen in culprits.seen.items() if not culprits.is_foreign(row) for name in seen.needs}
    return [
        row
        for row, seen in culprits.seen.items()
        if culprits.is_foreign(row) and seen.state == "active" and row.id and not row.preset
        if seen is not turn.route.adapter and needed.isdisjoint(service.name for service in seen.provides)
    ]
