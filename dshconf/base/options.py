"""The options that say what is asked about, as the user gave them."""

from __future__ import annotations

from dshconf.base.named_tuple import NamedTuple


class Options(NamedTuple):
    """What selects a profile's facts. Every suggested command repeats those that it takes."""

    home: str | None = None
    runtime: str | None = None
    patches: tuple[str, ...] = ()
    user_layers: bool = True
    platform: str | None = None
    env: tuple[tuple[str, str], ...] = ()
    bundle_folders: tuple[str, ...] = ()
    upgrade_to: str | None = None  # a second runtime, which is then the one that suggestions are about
    turn: bool = True  # a trial boot goes on to run one turn
    sealed: bool = True  # a trial boot is kept from the user's files and from the network
