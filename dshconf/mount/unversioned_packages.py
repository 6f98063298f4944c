"""Find the running plugins that the package inventory of 0.1.x cannot list, which fails each request to DeepSeek."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dshconf.base.findings import Related
from dshconf.base.messages import either, msg
from dshconf.composition.rows import Row
from dshconf.mount.config_schemas import held_at
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, Stop
from dshconf.runtime import roles
from dshconf.syntax.values import is_js


def unversioned(mount: Mount, rows: Iterable[Mounted]) -> Iterator[tuple[Row, Stop]]:
    """Yield each of these rows that has such a package.json, with the fault."""
    faulty = [mounted for mounted in rows if mounted.state == "on" and mounted.package.unversioned]
    inventory = next(filter(_lists_packages, mount.scopes[None]), None) if faulty else None
    for mounted in faulty:
        if inventory and (lack := mounted.package.unversioned):
            message = msg(
                '{file} has no "{key}", for which dsh {version} fails every request to DeepSeek',
                file=lack.holder,
                key=lack.key,
                version=mount.inputs.stack.runtime.version,
            )
            row, command = mounted.row, mount.inputs.command("disable", inventory.row)
            related = (Related(row.origin, msg("{row} loads its plugin from there", row=named(row))),)
            hint = either([lack.hint, msg("stop sending package names with {command}", command=command)])
            yield row, Stop("missing-version", message, lack.location, hint, related, row=row)


def _lists_packages(mounted: Mounted) -> bool:
    if mounted.row.name != roles.PACKAGE_INVENTORY or mounted.state != "on":
        return False
    enabled = held_at(mounted.config, "enabled")
    return enabled is not False and not is_js(enabled)
