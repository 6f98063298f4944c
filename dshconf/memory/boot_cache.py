"""Where boots are kept. A run that finds none of its profile loads no more of this package."""

from __future__ import annotations

from dshconf.installation.cache import Cache
from dshconf.installation.home.stack import Stack

_MOST_ENTRIES = 150


def boot_cache(stack: Stack) -> Cache:
    """Return the cache that has a boot under its whole fingerprint.

    Under the shared part of a fingerprint is the whole one of the last boot, and under `profile_key` a mere mark.
    """
    return Cache(stack.runtime.machine, "boots-1", _MOST_ENTRIES)


def profile_key(stack: Stack) -> list[str]:
    return [str(stack.selection.home), stack.profile.name]


def was_booted(stack: Stack) -> bool:
    return bool(boot_cache(stack).get(profile_key(stack)))
