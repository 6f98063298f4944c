"""Find the third-party plugins that would run without the user's config. Any key of it may be a restriction."""

from __future__ import annotations

import contextlib

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Location
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.patches import PATCH_KEYS
from dshconf.composition.rows import Row, children_path
from dshconf.inspection import Inspection
from dshconf.mount.state import Mounted
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.plugin_limits import lost_value
from dshconf.review.comparison.running_rows import runs_code
from dshconf.review.comparison.widening import Widening
from dshconf.syntax.values import ABSENT, children, same, value_at


class Unconfigured(NamedTuple):
    row: Row
    keys: dict[str, Location]  # those that it lacks. There are none if the user's config only leaves keys out.
    place: Location

    @property
    def widenings(self) -> list[Widening]:
        if not self.keys:
            return [lost_value(self.row, (), ABSENT, self.place)]
        return [lost_value(self.row, (key,), ABSENT, place) for key, place in self.keys.items()]


def unconfigured(allowance: Allowance, now: Inspection) -> list[Unconfigured]:
    """List the running rows whose config is not the user's, or is in an entry that does not parse."""
    unread: dict[str | None, dict[str, Location]] = {}
    with contextlib.suppress(DshconfError):  # `compare` reports such text, and that needs a yes
        for claim in allowance.claims:
            if claim.is_unparsed and claim.row and claim.key not in PATCH_KEYS:
                unread.setdefault(claim.row, {})[claim.key] = claim.location
    found = []
    for row, mounted in now.mount.rows.items():
        was = allowance.twin(row)
        if not (was and mounted.may_run and runs_code(mounted)) or children_path(row.data):
            continue
        keys = _other_values(allowance, was, mounted)
        if not _is_overlaid(row, now):
            keys |= unread.get(row.id, {})
        place = was.row.origin_of("config")
        is_same = same(was.row.data.get("config") or {}, row.data.get("config") or {})
        is_same = is_same or same(was.config, mounted.config)
        if keys or (allowance.is_own(place) and not is_same):
            found.append(Unconfigured(row, keys, next(iter(keys.values()), place)))
    return found


def _other_values(allowance: Allowance, was: Mounted, now: Mounted) -> dict[str, Location]:
    return {
        str(key): was.origin_of(key)
        for key, value in children(was.row.data.get("config"))
        if not same(value, value_at(now.row.data, "config", key))
        and not same(value_at(was.config, key), value_at(now.config, key))
        and allowance.is_own(was.origin_of(key))
    }


def _is_overlaid(row: Row, now: Inspection) -> bool:
    """A config that is given with --patch takes the place of the one that cannot be read."""
    source = row.origin_of("config")
    return source.file is not None and any(
        layer.kind == "overlay" and layer.name == source.layer for layer in now.stack.layers
    )
