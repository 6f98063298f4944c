"""What a trial boot gets in place of the user's credentials and data, and what it says of that."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from dshconf.base import rules
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import listing, msg
from dshconf.boot.homes.sparse_copy import SparseCopy
from dshconf.fs.folders import extended
from dshconf.home.credentials import CREDENTIALS_FILE
from dshconf.home.damage import Damage
from dshconf.home.stack import Stack
from dshconf.home.stored_data import SESSIONS_FOLDER, STORES_FOLDER

_PRIVATE = {CREDENTIALS_FILE: msg("stored credentials"), SESSIONS_FOLDER: msg("sessions"), STORES_FOLDER: msg("stores")}


def place_stand_ins(copy: SparseCopy, damaged: Iterable[Damage]) -> None:
    """Give the copy a stand-in for each damaged file of the home that it lacks."""
    for damage in damaged:
        place = _place_in_trial(damage, copy.real_home)
        file = extended(copy.place(place))
        if place.is_relative_to(copy.real_home) and not os.path.lexists(file) and copy.holds(file.parent):
            file.parent.mkdir(parents=True, exist_ok=True)
            if damage.stand_in is None:
                file.mkdir()
            else:
                file.write_bytes(damage.stand_in)
                file.chmod(damage.mode)


def _place_in_trial(damage: Damage, home: Path) -> Path:
    """A trial keeps its stores and sessions in their usual place, wherever the real ones are."""
    if damage.rule is rules.DAMAGED_STORE:
        return home / STORES_FOLDER / damage.file.name
    if damage.rule is rules.CORRUPT_SESSION:
        return home.joinpath(SESSIONS_FOLDER, *damage.file.parts[-3:])
    return damage.file


def not_included(stack: Stack) -> list[Finding]:
    """Name what the home has, and no trial does."""
    home = stack.selection.home
    data = listing(what for name, what in _PRIVATE.items() if os.path.lexists(home / name))
    message = msg("a trial has none of your {data}; of damage to them, it sees only what `check` does", data=data)
    return [notice("not-in-trial", message)] if data else []
