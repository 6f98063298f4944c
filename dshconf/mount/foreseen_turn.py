"""Foresee, without a boot, what fails every turn: the model route, or the text of the prompt."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.mount.models import route_fault
from dshconf.mount.prompt_variables import prompt_fault
from dshconf.mount.state import Mount, Stop


def foreseen_faults(mount: Mount, preset: str | None) -> Iterator[Stop]:
    """Yield the faults for a session of this preset. Where a trial ran its turn, that settles any doubt."""
    turn = mount.turn(preset)
    if turn and turn.outcome == "passed":
        return
    for stop in filter(None, (route_fault(mount), prompt_fault(mount, preset))):
        if not (stop.proviso and turn and turn.outcome == "failed"):
            yield stop
