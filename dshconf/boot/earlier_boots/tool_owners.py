"""Which plugin each tool last came from. This outlasts every change, since it is asked for when a tool has gone."""

from __future__ import annotations

import time

from dshconf.explain.plugins import plugin_of, version_of
from dshconf.explain.why.former_owner import FormerOwner
from dshconf.fs.cache import Cache
from dshconf.home.stack import Stack
from dshconf.mount.state import Mount
from dshconf.mount.tools import surfaces
from dshconf.secrets.masking import Secrets

_MOST_TOOLS = 2000  # of one profile; those that were seen longest ago go first


def remember_owners(observed: Mount, secrets: Secrets) -> None:
    """Record the owner of each tool that the catalog does not know."""
    stack, seen = observed.inputs.stack, {}
    for surface in surfaces(observed).values():
        for name, row in (*surface.tools, *surface.withheld):
            if row and observed.rows[row].seen_in and not observed.inputs.catalog.packages_with_tool(name):
                bundle = row.origin.layer if observed.inputs.is_third_party(row.origin.layer) else None
                plugin, version = plugin_of(observed, row) or bundle, version_of(observed, observed.rows[row])
                owner = FormerOwner(plugin, version, row.address, stack.runtime.version, time.time())
                seen[secrets.scrub(name)] = [secrets.scrub(v) if isinstance(v, str) else v for v in owner]
    if seen:
        cache, key = _place(stack)
        earlier = [item for item in (cache.get(key) or {}).items() if item[0] not in seen]
        cache.put(key, dict([*earlier, *seen.items()][-_MOST_TOOLS:]))


def former_owner(stack: Stack, tool: str) -> FormerOwner | None:
    cache, key = _place(stack)
    found = (cache.get(key) or {}).get(tool)
    return FormerOwner(*found) if found else None


def _place(stack: Stack) -> tuple[Cache, list[str]]:
    return Cache(stack.runtime.machine, "tool-owners-1"), stack.cache_key
