"""Blame a row's failure on the plugin that brought a second copy of one of dsh's packages."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import unquote

from dshconf.base import rules
from dshconf.base.findings import Related
from dshconf.base.messages import Message, msg
from dshconf.composition.layers import SCOPE
from dshconf.composition.rows import Row
from dshconf.mount.boot_report import Frame
from dshconf.mount.state import Mount, Stop, named
from dshconf.plugins.core_copies import core_copy
from dshconf.plugins.entry_points import package_of


def blame_copy(mount: Mount, row: Row, name: str, failure: Message, related: Iterable[Related] = ()) -> Stop | None:
    """Make the stop of a row that fails on the copy of `name`. Return None if its own plugin alone brings that."""
    copy, owner = core_copy(mount.inputs.stack, name), mount.owner(row)
    if [bringer.name for bringer in copy.bringers] == [owner] and owner != name:
        return None
    message = msg("{fault}; dsh loads it in place of its own, and {failure}", fault=copy.fault, failure=failure)
    places = (*copy.related, Related(row.origin, msg("{row} loads it", row=named(row))), *related)
    return Stop(rules.SHADOWED_PACKAGE.id, message, copy.location, copy.hint, places, package=copy.culprit)


def blame_copy_in_boot(mount: Mount, row: Row, failure: Message, frames: Iterable[Frame]) -> Stop | None:
    """Blame a copy for a failure in a boot, if the row runs the copy or the error was thrown in it."""
    if mount.rows[row].package.kind == "copy":
        name = package_of(row.name or "")
        # A config that the user wrote may be at fault just as well.
        is_stock = mount.inputs.is_shipped(row.origin_of("config"))
        return blame_copy(mount, row, name, failure) if is_stock else None
    stack = mount.inputs.stack
    thrown_in = unquote(next((frame.file for frame in frames), "")).replace("\\", "/")
    # The boot ran in a copy of the home, so only the end of the path is the same.
    inner = thrown_in.partition(f"/profiles/{stack.profile.name}/node_modules/{SCOPE}")[2]
    name = SCOPE + inner.partition("/")[0]
    if inner and stack.runtime.own_package(name):
        return blame_copy(mount, row, name, failure)
    return None
