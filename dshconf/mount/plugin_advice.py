"""The next step for a plugin at fault: how to run dsh without it now, and how to get one that works."""

from __future__ import annotations

from dataclasses import replace

from dshconf.base import rules
from dshconf.base.messages import EMPTY, Message, either, joined, listing, msg
from dshconf.base.remedies import Command, no_remedy, remedies_in
from dshconf.composition.rows import Row
from dshconf.home.releases import now_or_later, release_step, unlist_step
from dshconf.mount.state import Mount, Stop
from dshconf.mount.taken_rows import bundle_of, rows_of, taken_for


def plugin_advice(mount: Mount, row: Row, repair: Message = EMPTY) -> Message:
    """Make the hint for any fault of the plugin of a row that is not dsh's own.

    `repair` is the step that keeps the plugin, by default another release. It comes first if dshconf can plan it,
    or if the code is the user's own.
    """
    owner, bundle = mount.owner(row), bundle_of(mount, row)
    if owner is None:
        return either([repair or msg("correct the row or its plugin"), way_around(mount, row)])
    if _is_unpublished(mount, bundle):
        return repair or msg("correct the row or its plugin")
    repair = repair or another_release(mount, row, owner)
    if _can_be_planned(repair):
        return either([repair, way_around(mount, row)])
    return now_or_later(way_around(mount, row), repair)


def with_way_around(mount: Mount, stop: Stop) -> Stop:
    """Add a step that dshconf can plan to a stop at a third-party bundle's line, whose files the user does not edit."""
    row, bundle = stop.row, mount.inputs.third_party_at(stop.location)
    if row is None or bundle is None or _is_unpublished(mount, bundle) or stop.suggestion or _can_be_planned(stop.hint):
        return stop
    step = unlist_step(mount.inputs.stack.profile, bundle)
    if bundle_of(mount, row) == bundle and stop.rule is not rules.DUPLICATE_ID:
        step = way_around(mount, row)
    hint = joined([stop.hint, msg("to go on without it, {step}", step=step)], "; ")
    return replace(stop, hint=hint)


def _can_be_planned(hint: Message) -> bool:
    return any(isinstance(remedy, Command) and not remedy.has_blanks for remedy in remedies_in(hint))


def _is_unpublished(mount: Mount, bundle: str | None) -> bool:
    """Tell whether a bundle is a folder that its author is checking."""
    layers = mount.inputs.stack.layers
    return any(layer.name == bundle and layer.bundle and layer.bundle.is_unpublished for layer in layers)


def another_release(mount: Mount, row: Row, owner: str) -> Message:
    """A member of a suite is updated through the bundle that depends on it."""
    stack = mount.inputs.stack
    package = owner if stack.profile.dependency_key(owner) else bundle_of(mount, row) or owner
    return release_step(stack.profile, stack.runtime, package)


def way_around(mount: Mount, row: Row) -> Message:
    """Say how to do without a row: switch only it off where that is enough, and else take its bundle off."""
    inputs, bundle = mount.inputs, bundle_of(mount, row)
    disable = _switch_off(mount, row)
    if bundle is None:
        return disable if row.id else msg("delete its row")
    unlist = unlist_step(inputs.stack.profile, bundle)
    if not row.id or row.ignores_disabled or _is_needed_by_bundle(mount, row, bundle):
        return unlist
    if not (taken := taken_for(mount, row)):
        return disable
    has_sound_rows = any(mounted.row is not row and mounted.may_run for mounted in rows_of(mount, bundle))
    if not has_sound_rows or not all(each.give_back for each in taken):
        return joined([unlist, msg("since switching the row off would not give back what the bundle took")])
    commands = no_remedy(listing(each.give_back for each in taken))
    both = msg("{step} and give back what it took with {commands}", step=disable, commands=commands)
    return either([both, unlist])


def _switch_off(mount: Mount, row: Row) -> Message:
    """The plugins that would wait for a row go with it, since a waiting row stops dsh 0.1.x."""
    rows = [row]
    for each in rows:
        rows += [user for user in _users(mount, each) if user not in rows]
    if len(rows) == 1:
        return msg("switch it off with {command}", command=mount.inputs.command("disable", row))
    last = max(rows, key=list(mount.rows).index)  # an edit in its layer reaches the earlier ones too
    command = mount.inputs.command("disable", row, *(user.label for user in rows[1:]), place=last.origin)
    return msg("switch it off, along with the plugins that need it, with {command}", command=command)


def _users(mount: Mount, row: Row) -> list[Row]:
    """List the running third-party rows that need a service which only this row provides."""
    if not mount.rows[row].may_run:
        return []  # they wait already, and have findings of their own
    services = {
        provision.service
        for provision in mount.rows[row].provides
        if not any(other.row is not row and other.may_run for other, _ in mount.providers.get(provision.service, ()))
    }
    users = (other for other in mount.rows.values() if other.is_foreign and other.may_run and not other.row.preset)
    return [user.row for user in users if user.row.id and any(need.service in services for need in user.certain_needs)]


def _is_needed_by_bundle(mount: Mount, row: Row, bundle: str) -> bool:
    """Tell whether another row of the bundle would wait for this one, or mounts the same plugin."""
    services = {provision.service for provision in mount.rows[row].provides}
    for other in rows_of(mount, bundle):
        if other.row is row or other.state == "off":
            continue
        if other.row.name == row.name or any(need.service in services for need in other.certain_needs):
            return True
    return False
