"""Releases of dsh by name: what counts as a version, and where one that was fetched lies."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from dshconf.base.patterns import lazy_pattern
from dshconf.fs.machine import Machine
from dshconf.runtime import semver

LATEST = "latest"
_ANY_SPELLING = lazy_pattern(r"([0-9]+\.[0-9]+\.[0-9]+)[-.]?(a|alpha|b|beta|rc)[-.]?([0-9]+)")
_STAGES = {"a": "alpha", "b": "beta"}
_LONGEST_VERSION = 64


def exact_version(text: str) -> str | None:
    """Return a version as dsh spells it, given so or as pip does, with or without a `v`."""
    text = text.lower().removeprefix("v")
    if found := _ANY_SPELLING.fullmatch(text):
        text = f"{found[1]}-{_STAGES.get(found[2], found[2])}.{found[3]}"
    return text if len(text) <= _LONGEST_VERSION and semver.order(text) else None


def newest_first(versions: Iterable[str]) -> list[str]:
    return sorted(set(versions), key=lambda version: semver.order(version) or (), reverse=True)


def releases_folder(machine: Machine) -> Path:
    """Return the folder that has a folder for each fetched version. Each appears whole, by a rename."""
    return machine.cache_dir / "runtimes"


def fetched_versions(machine: Machine) -> list[str]:
    folders = releases_folder(machine).glob("*")
    return newest_first(folder.name for folder in folders if exact_version(folder.name) == folder.name)
