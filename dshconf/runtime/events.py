"""The events that dsh sends to plugins, and those that an older version sent and this one does not."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.cache import Cache
from dshconf.runtime.files import list_dir, read_bytes
from dshconf.runtime.fingerprints import own_packages, tested
from dshconf.runtime.installation import Runtime
from dshconf.runtime.older_versions import Former
from dshconf.runtime.roles import RENAMED_EVENTS
from dshconf.syntax.document import UnreadableError

_NAME = rb"""["']([a-z][\w-]*(?:/[\w-]+)+)["']"""
_USED = rb"""(?:\.on|emit\w*|waterfall|serial|parallel|bail|dispatch)\((?:[^"';]|"emit"){0,120}?""" + _NAME


class DroppedEvent(NamedTuple):
    last_version: str  # the newest tested one that sends it
    heirs: tuple[str, ...]  # the events that take its place


def used_events(runtime: Runtime) -> list[str]:
    """List the events that dsh's own code sends or listens to. scripts/build_catalog.py records them."""
    return _found(runtime, _USED)


def dropped_event(runtime: Runtime, event: str) -> DroppedEvent | None:
    """Tell of an event that an older version has, and of which no trace is left in this installation."""
    if runtime.knowledge.is_tested and event in tested()[runtime.version]["events"]:
        return None
    last = next((version for version in Former(runtime).versions if event in tested()[version]["events"]), None)
    if last is None:
        return None
    names = _quoted_names(runtime)
    # An installation in which most events seem to be gone could not be read.
    old = tested()[last]["events"]
    if event in names or len(names.intersection(old)) < len(old) / 2:
        return None
    return DroppedEvent(last, tuple(heir for heir in RENAMED_EVENTS.get(event, ()) if heir in names))


def is_new_since(runtime: Runtime, event: str, version: str) -> bool:
    return event not in tested()[version]["events"] and event in _quoted_names(runtime)


def _quoted_names(runtime: Runtime) -> set[str]:
    """Return every text in dsh's code that could name an event, however it is sent."""
    cache = Cache(runtime.machine, "event-names-1")
    if (names := cache.get(runtime.identity)) is None:
        names = _found(runtime, _NAME)
        cache.put(runtime.identity, names)
    return set(names)


def _found(runtime: Runtime, pattern: bytes) -> list[str]:
    return sorted({name.decode() for code in _host_code(runtime) for name in re.findall(pattern, code)})


def _host_code(runtime: Runtime) -> Iterator[bytes]:
    for folder in (runtime.root, *own_packages(runtime).values()):
        for file in list_dir(folder / "lib"):
            if file.name.endswith(".js") and not file.name.startswith("client"):
                try:
                    yield read_bytes(file)
                except UnreadableError:
                    continue
