"""The rows that a replaced `config` of a group or a preset leaves out."""

from __future__ import annotations

from dshconf.base.findings import Location, Related
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.composition.patches import inserted_rows
from dshconf.composition.rows import Row, children_path
from dshconf.mount.state import Mount, Stop, once_per_mount
from dshconf.syntax.values import Mapping, as_text, value_at


@frozen
class Lost:
    """A row that a replaced `config` of its group or preset no longer holds."""

    data: Mapping
    holder: Row
    by: Location

    def stop(self) -> Stop:
        label, holder = as_text(self.data.get("id")), self.holder
        name = msg('group "{group}"', group=holder.label)
        if holder.defines_preset:
            name = msg('preset "{preset}"', preset=holder.label)
        message = msg(
            'this replaces the whole config of {holder}, and leaves out its row "{id}"', holder=name, id=label
        )
        related = (Related(holder.composition.origins.of_start(self.data), msg('"{id}" was here', id=label)),)
        return Stop("dropped-row", message, self.by, msg("restate the row in this config too"), related, row=holder)


def _rows_in(data: Mapping) -> list[Mapping]:
    path = children_path(data)
    held = inserted_rows({"insert": value_at(data, *path)}) if path else ()
    return [child for child in held if isinstance(child, dict)]


@once_per_mount
def lost_rows(mount: Mount) -> list[Lost]:
    found = []
    for row in mount.rows:
        for event in row.composition.replacements.get(id(row.data), ()):
            if event.key == "config":
                present = {as_text(child.get("id")) for child in _rows_in(row.data)}
                earlier = _rows_in({**row.data, "config": event.old})
                found += [Lost(old, row, event.origin) for old in earlier if as_text(old.get("id")) not in present]
    return found
