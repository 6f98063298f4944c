"""Find the plugins that wait for an event which this dsh no longer sends."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding, Location, Related
from dshconf.base.messages import joined, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.mount.plugin_advice import another_release, plugin_advice
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, stop_at
from dshconf.runtime.events import DroppedEvent, dropped_event, is_new_since
from dshconf.runtime.roles import TURN_EVENTS


class VainWait(NamedTuple):
    finding: Finding
    is_all: bool  # its source shows nothing else that the plugin does


def vain_waits(mount: Mount, mounted: Mounted) -> list[VainWait]:
    """List the events that a row waits for in vain."""
    if not mounted.may_run:
        return []
    package, runtime = mounted.package, mount.inputs.stack.runtime
    gone = {}
    for event in package.events.heard:
        if (dropped := dropped_event(runtime, event)) and not _is_made_up_for(mount, mounted, event, dropped):
            gone[event] = dropped
    is_all = bool(gone) and not _may_do_more(mount, mounted, gone.keys())
    return [VainWait(_finding(mount, mounted, *each, is_all), is_all) for each in gone.items()]


def _may_do_more(mount: Mount, mounted: Mounted, gone: Set[str]) -> bool:
    """Tell whether a plugin has tools or other listeners, or uses a service for something else than those events."""
    package = mounted.package
    if mounted.tools or mounted.provides or package.events.heard.keys() - gone:
        return True
    if package.words is None or (package.hides_tools and not mounted.seen_in):
        return True
    services = package.words.intersection(mount.providers)
    return bool(services - {"tools", "agents"} - {event.partition("/")[0] for event in gone})


def _is_made_up_for(mount: Mount, mounted: Mounted, event: str, dropped: DroppedEvent) -> bool:
    """Tell whether a plugin sends the event, or the listener knows its new name too."""
    if any(event in other.package.events.sent for other in mount.rows.values() if other.may_run):
        return True
    known = mounted.package.events.named
    if dropped.heirs:
        return any(heir in known for heir in dropped.heirs)
    runtime, family = mount.inputs.stack.runtime, event.partition("/")[0] + "/"
    return any(name.startswith(family) and is_new_since(runtime, name, dropped.last_version) for name in known)


def _finding(mount: Mount, mounted: Mounted, event: str, dropped: DroppedEvent, is_all: bool) -> Finding:
    row, owner = mounted.row, mount.owner(mounted.row)
    message = msg(
        '{row} waits for the event "{event}", which dsh {version} no longer sends, so that part of it never runs',
        row=msg("{row} ({package})", row=named(row), package=owner) if owner else named(row),
        event=event,
        version=mount.inputs.stack.runtime.version,
    )
    hint = another_release(mount, row, owner) if owner else msg("correct the plugin")
    if dropped.heirs:
        hint = joined([hint, msg("it has to listen to {events}", events=listing(dropped.heirs, "or"))], "; ")
    if is_all:
        hint = plugin_advice(mount, row, hint)
    listener = Related(Location(None, *mounted.package.events.heard[event]), msg("it listens here"))
    stop = stop_at(row, rules.DROPPED_EVENT.id, message, hint, related=[listener])
    # A plugin that only misses a change of settings, say, still does its work.
    matters = is_all or event.startswith(TURN_EVENTS)
    return replace(stop, package=owner).finding("warning" if matters else "note")
