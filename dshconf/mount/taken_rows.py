"""What a bundle has taken from other rows to make room for its own. It stays taken if that row does not run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dshconf.base import rules
from dshconf.base.findings import Location
from dshconf.base.messages import EMPTY, Message, msg, quoted
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row
from dshconf.mount.lost_rows import lost_rows
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, once_per_mount
from dshconf.syntax.values import ABSENT, as_text, children, truthy, value_at

PROVIDER_KEYS = {"searchProvider": ("web_search",), "fetchProvider": ("web_fetch",)}


class TakenRow(NamedTuple):
    location: Location  # the bundle's line
    row: Row
    what: Message  # a clause whose subject is the bundle
    tools: tuple[str, ...]
    give_back: Message = EMPTY  # the command that undoes only this, if there is one

    @property
    def lines(self) -> tuple[Location, ...]:
        """The bundle's line, and that of the row's config if the bundle restates it."""
        config = self.row.origin_of("config")
        return (self.location, config) if config.layer == self.location.layer else (self.location,)


def bundle_of(mount: Mount, row: Row) -> str | None:
    """Return the third-party bundle that first inserted a row."""
    return mount.inputs.third_party_at(mount.inputs.row_history.first_origin(row))


def rows_of(mount: Mount, bundle: str) -> list[Mounted]:
    """List the rows that a bundle inserts, less groups and presets."""
    return [mounted for mounted in _by_bundle(mount).get(bundle, ()) if not mounted.row.children]


@once_per_mount
def _by_bundle(mount: Mount) -> dict[str | None, list[Mounted]]:
    found: dict[str | None, list[Mounted]] = {}
    for row, mounted in mount.rows.items():
        found.setdefault(bundle_of(mount, row), []).append(mounted)
    return found


@once_per_mount
def taken_for(mount: Mount, row: Row) -> list[TakenRow]:
    """List what the bundle of a row has taken, and none of its other rows makes up for."""
    if not (bundle := bundle_of(mount, row)):
        return []
    others = [mounted for mounted in rows_of(mount, bundle) if mounted.row is not row and mounted.may_run]
    found = list(_dropped(mount, bundle))
    for mounted in mount.rows.values():
        is_touched = mounted.stop or mounted.row.is_patched or mounted.row.origin.layer == bundle
        if not is_touched or bundle_of(mount, mounted.row) == bundle:
            continue
        changes = [*_switched_off(mount, bundle, mounted), *_reconfigured(mount, bundle, mounted)]
        if changes and not any(_stands_in(other, mounted) for other in others):
            found += changes
    tools = {tool.name for other in others for tool in other.tools}
    found = [taken for taken in found if not tools.intersection(taken.tools)]
    if others:
        return [taken for taken in found if not _may_be_for(others, mount.rows[row], taken)]
    return found


def losses(taken: Iterable[TakenRow]) -> Message:
    """Name the tools that are gone. The message is empty without any."""
    tools = dict.fromkeys(tool for each in taken for tool in each.tools)
    return msg("the model loses {tools}", tools=quoted(tools)) if tools else EMPTY


def failed_taker(mount: Mount, place: Location | None) -> tuple[Mounted, TakenRow] | None:
    """Find the broken row for whose sake a bundle wrote a line, and what that line takes."""
    if bundle := mount.inputs.third_party_at(place):
        for mounted in rows_of(mount, bundle):
            for taken in taken_by_failure(mount, mounted):
                if taken.location == place:
                    return mounted, taken
    return None


def taken_by_failure(mount: Mount, mounted: Mounted) -> list[TakenRow]:
    """List what is lost with a row that was meant to run, and does not."""
    is_stopped = mounted.state == "off" and mounted.stopped_by is rules.INCOMPATIBLE_VERSION
    return taken_for(mount, mounted.row) if mounted.is_broken or is_stopped else []


def _stands_in(other: Mounted, old: Mounted) -> bool:
    if old.is_displaced and old.stop:
        return old.stop.other is other.row
    return bool({p.service for p in other.provides} & {p.service for p in old.provides})


def _may_be_for(others: list[Mounted], own: Mounted, taken: TakenRow) -> bool:
    """Tell whether it may have been taken for another row of the bundle, whose source does not show all it does."""
    if taken.row.slot == own.row.slot or any(tool.name in taken.tools for tool in own.tools):
        return False
    return any(other.package.hides_tools or other.package.hides_services or other.package.extends for other in others)


def _switched_off(mount: Mount, bundle: str, mounted: Mounted) -> Iterator[TakenRow]:
    row, stop, inputs = mounted.row, mounted.stop, mount.inputs
    if stop is None or stop.location.layer != bundle:
        return
    held = [each for each in mount.rows.values() if each.stop is stop]
    tools = tuple(tool.name for each in held for tool in each.tools if not tool.off_by)
    if mounted.is_displaced and stop.other and stop.other.slot == row.slot:
        yield TakenRow(stop.location, row, msg("the bundle replaces {row}", row=named(row)), tools)
    elif stop.rule is rules.ROW_DISABLED and stop.row is row:
        earlier = inputs.row_history.key_history(row, "disabled")[:-1]
        if earlier and earlier[-1].value is not True:
            what = msg("the bundle switches {row} off", row=named(row))
            yield TakenRow(stop.location, row, what, tools, inputs.command("enable", row, place=stop.location))


def _reconfigured(mount: Mount, bundle: str, mounted: Mounted) -> Iterator[TakenRow]:
    """Yield the keys with which the bundle chooses another provider, or switches a tool off."""
    row, inputs = mounted.row, mount.inputs
    if mounted.state == "off" or row.origin_of("config").layer != bundle:
        return
    earlier = inputs.row_history.key_history(row, "config")[:-1]
    before = earlier[-1].value if earlier else ABSENT
    for key, value in children(row.data.get("config")):
        old, place = value_at(before, key), row.origin_of("config", key)
        if value == old or not isinstance(key, str):
            continue
        give_back = EMPTY
        if isinstance(old, str | bool):
            give_back = inputs.command("set", row, f"config.{key}", as_text(old), place=place)
        if tools := tuple(tool.name for tool in mounted.tools if tool.off_by == key and not truthy(value)):
            what = msg("the bundle switches config.{key} of {row} off", key=key, row=named(row))
            yield TakenRow(place, row, what, tools, give_back or inputs.command("set", row, f"config.{key}", "true"))
        elif key.lower().endswith("provider") and isinstance(value, str) and not _is_offered(mount, value):
            what = msg('the bundle points config.{key} of {row} at "{name}"', key=key, row=named(row), name=value)
            served = PROVIDER_KEYS.get(key, ())
            yield TakenRow(place, row, what, served, give_back)


def _is_offered(mount: Mount, provider: str) -> bool:
    """Tell whether one of dsh's own plugins registers a provider of this name."""
    for mounted in mount.rows.values():
        if mounted.may_run and not mounted.is_foreign:
            if value_at(mounted.config, "providers", provider) is not ABSENT:
                return True
            if any(name.name == provider for name in mounted.names):
                return True
            if any(provision.service.endswith(f":{provider}") for provision in mounted.provides):
                return True
    return False


def _dropped(mount: Mount, bundle: str) -> Iterator[TakenRow]:
    for lost in lost_rows(mount):
        if (
            lost.by.layer == bundle
            and bundle_of(mount, lost.holder) != bundle
            and lost.data.get("disabled") is not True
        ):
            plugin = mount.inputs.package(as_text(lost.data.get("name"))).plugin
            tools = tuple(tool.name for tool in plugin.tools(lost.data.get("config")) if not tool.off_by)
            label = as_text(lost.data.get("id"))
            what = msg('the bundle takes "{id}" out of {row}', id=label, row=named(lost.holder))
            yield TakenRow(lost.by, lost.holder, what, tools)
