"""The last boot of each profile. Only names are stored, since what a plugin or a server says may hold a secret."""

from __future__ import annotations

import time

from dshconf.explain.last_boot import LastBoot, summarize
from dshconf.fs.cache import Cache
from dshconf.home.stack import Stack
from dshconf.mount.state import Mount
from dshconf.secrets.masking import Secrets


def remember_boot(observed: Mount, secrets: Secrets) -> None:
    """Store the boot of an observed mount in place of the profile's earlier one, and who owned each tool."""
    from dshconf.boot.earlier_boots.tool_owners import remember_owners

    stack = observed.inputs.stack
    _cache(stack).put(stack.cache_key, summarize(observed, secrets, time.time()))
    remember_owners(observed, secrets)


def last_boot(stack: Stack) -> LastBoot | None:
    stored = _cache(stack).get(stack.cache_key)
    return LastBoot(*stored) if stored else None


def _cache(stack: Stack) -> Cache:
    return Cache(stack.runtime.machine, "last-boot-1")
