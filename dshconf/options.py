"""The options that say what is asked about, as the user gave them."""

from __future__ import annotations

from typing import NamedTuple


class Options(NamedTuple):
    home: str | None = None
    runtime: str | None = None
    patches: tuple[str, ...] = ()
    user_layers: bool = True
    platform: str | None = None
    env: tuple[tuple[str, str], ...] = ()
    bundle_folders: tuple[str, ...] = ()
