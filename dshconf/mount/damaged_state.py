"""Find the rows that fail on a damaged file of the home: its credentials, its settings or a store."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from dshconf.base.findings import Related
from dshconf.base.messages import msg
from dshconf.composition.rows import Row
from dshconf.home.damage import Damage
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, MountInputs, Stop
from dshconf.runtime import roles
from dshconf.syntax.values import value_at


def stop_for(damage: Damage) -> Stop:
    return Stop(damage.rule_id, damage.cause, damage.location, damage.hint)


def damaged_rows(judged: dict[Row, Mounted], inputs: MountInputs) -> list[tuple[Row, Stop]]:
    """List the rows that would start but for a damaged file."""
    running = [mounted for mounted in judged.values() if mounted.state == "on"]
    found = []
    for row, damage in _with_victims(running, inputs):
        if row:
            victim = Related(row.origin, msg("{row} fails on it", row=named(row)))
            found.append((row, replace(stop_for(damage), row=row, related=(victim,))))
    return found


def damaged_files(mount: Mount) -> list[Damage]:
    """List the damaged files that this profile meets, whether or not a row is known to fail on them."""
    enabled = [mounted for mounted in mount.rows.values() if mounted.state != "off"]
    found = (damage for _, damage in _with_victims(enabled, mount.inputs))
    return list(dict.fromkeys([*found, *mount.inputs.home.blocked_links, *corrupt_sessions(mount)]))


def listed_sessions(mount: Mount) -> Path | None:
    """Return the folder of session logs, if dsh exits when it cannot list them."""
    rows = {mounted.row.name: mounted for mounted in mount.scopes[None] if mounted.state != "off"}
    lister, keeper = rows.get(roles.SESSION_LISTER), rows.get(roles.SESSION_LOGS)
    root = value_at(keeper.config, "root") if keeper and lister and mount.is_required(lister.row) else None
    return mount.inputs.stack.runtime.machine.absolute(root) if isinstance(root, str) else None


def corrupt_sessions(mount: Mount) -> list[Damage]:
    """List the session logs that may stop dsh. Which it reads depends on its version, so a trial has to tell."""
    folder = listed_sessions(mount)
    return mount.inputs.home.corrupt_sessions(folder) if folder else []


def damaged_stores(rows: Iterable[Mounted], inputs: MountInputs) -> dict[str, Damage]:
    found = (inputs.home.stores(m.config, inputs.catalog.has_store) for m in rows if m.row.name == roles.STORES)
    return next(found, {})


def _with_victims(rows: list[Mounted], inputs: MountInputs) -> Iterator[tuple[Row | None, Damage]]:
    for mounted in rows:
        if mounted.row.name == roles.CREDENTIALS and (damage := inputs.home.credentials(mounted.config).damage):
            yield mounted.row, damage
    if (saved := inputs.saved) and saved.file.damage:
        fails = inputs.stack.runtime.behaviour.settings_file and any(m.row is saved.reader for m in rows)
        yield saved.reader if fails else None, saved.file.damage
    for name, damage in damaged_stores(rows, inputs).items():
        owners = (m.row for m in rows if any(taken[:2] == ("store", name) for taken in m.names))
        yield next(owners, None), damage
