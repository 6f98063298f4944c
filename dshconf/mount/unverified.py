"""The rows of which dshconf cannot say that they work."""

from __future__ import annotations

from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row
from dshconf.mount.state import Mount, Mounted


class Unverified(NamedTuple):
    """A row in which no fault was found, and which only a boot can judge."""

    row: Row
    reason: Message


def unverified(mount: Mount) -> list[Unverified]:
    """List those rows, with dsh's own last: they are mostly in doubt because of the others."""
    rows = sorted(mount.rows.values(), key=lambda mounted: mounted.source == "catalog")
    return [Unverified(mounted.row, reason) for mounted in rows if (reason := doubt(mounted))]


def doubt(mounted: Mounted) -> Message | None:
    """Return why a row that is not known to be off or broken may still not work, or None if it is known to."""
    if mounted.seen_in or not mounted.may_run:
        return None
    if mounted.state == "unknown" and mounted.stop:
        return mounted.stop.message
    if mounted.tool_prefix:
        return msg("its MCP server has not been started")
    if mounted.source == "source" and not mounted.package.is_ours:
        return msg("its code has not been run")
    return None
