"""Blame a row's failure on the plugin that brought a second copy of one of dsh's packages."""

from __future__ import annotations

from collections.abc import Iterable

from dshconf.base import rules
from dshconf.base.findings import Related
from dshconf.base.messages import Message, msg
from dshconf.composition.rows import Row
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Stop
from dshconf.plugins.core_copies import core_copy
from dshconf.plugins.entry_points import package_of


def blame_copy(mount: Mount, row: Row, name: str, failure: Message, related: Iterable[Related] = ()) -> Stop | None:
    """Make the stop of a row that fails on the copy of `name`. Return None if its own plugin alone brings that."""
    copy, owner = core_copy(mount.inputs.stack, name), mount.owner(row)
    if [bringer.name for bringer in copy.bringers] == [owner] and owner != name:
        return None
    message = copy.causing(failure)
    places = (*copy.related, Related(row.origin, msg("{row} loads it", row=named(row))), *related)
    return Stop(rules.SHADOWED_PACKAGE.id, message, copy.location, copy.hint, places, package=copy.culprit)


def blame_copy_in_boot(mount: Mount, row: Row, failure: Message) -> Stop | None:
    """Blame a copy for the failure in a boot of a row that runs it, unless the user's config may be at fault."""
    if mount.rows[row].package.kind != "copy" or not mount.inputs.is_shipped(row.origin_of("config")):
        return None
    return blame_copy(mount, row, package_of(row.name or ""), failure)
