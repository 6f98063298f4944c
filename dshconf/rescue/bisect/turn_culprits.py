"""Find by trials the plugins without which a turn passes, when the error that failed it points at none."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from dshconf.base.findings import Finding, notice
from dshconf.base.messages import msg
from dshconf.base.remedies import Option
from dshconf.boot.probe import Progress, probe
from dshconf.composition.layers import generated
from dshconf.composition.rows import Row
from dshconf.mount.boot_report import ObservedSurface, Suspect, Turn
from dshconf.mount.culprits import Culprits
from dshconf.mount.damaged_state import damaged_files
from dshconf.mount.failed_turn import is_unexplained
from dshconf.mount.observed_rows import culprits_of
from dshconf.mount.state import Mount
from dshconf.mount.tools import choose_preset
from dshconf.rescue.bisect.minimize import Priorities, smallest


class _OutOfTimeError(Exception):
    pass


class _UnsteadyError(Exception):
    pass


@dataclass(eq=False)
class CulpritSearch:
    culprits: Culprits
    preset: str | None
    turn: Turn
    rows: list[Row]  # those that a trial may switch off
    deadline: float  # on the monotonic clock
    _on_progress: Callable[[Progress], None] | None = None
    _outcomes: dict[frozenset[Row], str | None] = field(default_factory=dict)

    def run(self, on_progress: Callable[[Progress], None] | None) -> tuple[Mount, list[Finding]]:
        """Return the mount with the rows at fault among the suspects of its turns, and what qualifies that."""
        self._on_progress = on_progress
        try:
            found = self._find()
        except _OutOfTimeError:
            message = msg("the time was up before further trials had found the plugin that fails the turn")
            hint = msg("allow them longer with {option}", option=Option("timeout"))
            return self.culprits.mount, [notice("untested", message, hint)]
        except _UnsteadyError:
            message = msg("further trials did not agree with each other, so they name no plugin")
            return self.culprits.mount, [notice("untested", message, msg("run this command again"))]
        return (self._blaming(found) if found else self.culprits.mount), []

    def _find(self) -> tuple[Row, ...]:
        changers = {self.culprits.row(suspect.row) for suspect in self.turn.suspects if suspect.how == "changed"}
        likely = self._with_users(row for row in self.rows if row in changers)
        if not ((likely and self._passes(likely)) or self._passes(frozenset(self.rows))):
            return ()
        # A row takes the users of its services with it, so they are tried before it.
        rows = sorted(self.rows, key=lambda row: len(self._with_users([row])))
        found = smallest(rows, self._passes, Priorities(likely))
        if not (self._passes(frozenset(found)) and self._is_confirmed(found)):
            raise _UnsteadyError
        return tuple(row for row in self.rows if row in found)

    def _is_confirmed(self, found: tuple[Row, ...]) -> bool:
        """Tell whether the failure comes back with these rows, since a turn that fails by chance passes without any."""
        others = frozenset(row for row in self.rows if self._with_users([row]).isdisjoint(found))
        if self._outcome(others) == "failed":
            return True
        if not others:
            return False
        # They may fail only beside another plugin.
        with_all, without = frozenset[Row](), self._with_users(found)
        return all(self._try(with_all) == "failed" and self._try(without) == "passed" for _ in range(2))

    def _with_users(self, rows: Iterable[Row]) -> frozenset[Row]:
        """Add the rows that cannot run without the services of these."""
        seen, found = self.culprits.seen, list(rows)
        for row in found:
            services = {service.name for service in seen[row].provides}
            found += [user for user in self.rows if user not in found and services.intersection(seen[user].needs)]
        return frozenset(found)

    def _passes(self, off: frozenset[Row]) -> bool:
        outcome = self._outcome(self._with_users(off))
        if outcome is None:
            raise _UnsteadyError  # a trial without a turn says nothing of the rows that it had
        return outcome == "passed"

    def _outcome(self, off: frozenset[Row]) -> str | None:
        if off not in self._outcomes:
            self._outcomes[off] = self._try(off)
        return self._outcomes[off]

    def _try(self, off: frozenset[Row]) -> str | None:
        """Return how a turn ends without these rows, or None if there is none."""
        mount, seconds = self.culprits.mount, self.deadline - time.monotonic()
        assert mount.boot
        if seconds < mount.boot.seconds:
            raise _OutOfTimeError
        stack = mount.inputs.stack
        switches = generated(
            "dshconf", "overlay", [{"id": row.id, "disabled": True} for row in self.rows if row in off]
        )
        layers = [*stack.layers, switches]
        boot = probe(stack, layers, timeout=seconds, damaged=damaged_files(mount), on_progress=self._on_progress)
        turn = boot.observation.turn(self.preset) if boot.observation and boot.started else None
        if boot.hung or (turn and turn.outcome == "hung"):
            raise _OutOfTimeError
        return turn.outcome if turn else None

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
