"""Correct a worked-out mount with what a real boot showed, keeping the lines to blame."""

from __future__ import annotations

from dataclasses import replace

from dshconf.base import rules
from dshconf.base.messages import msg
from dshconf.mount.boot_report import Boot, Observation, ObservedRow
from dshconf.mount.copied_packages import blame_copy_in_boot
from dshconf.mount.culprits import Culprits
from dshconf.mount.mcp_servers import server_fault
from dshconf.mount.not_judged import Doubts, about_unobserved
from dshconf.mount.observed_rows import match_rows
from dshconf.mount.resolve_services import lack, unnamed_services
from dshconf.mount.row_errors import cause_of_error, refused_value, remedy_for_error
from dshconf.mount.row_facts import decided_by_boot
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, State, Stop, realm_of, stop_at
from dshconf.runtime.plugin_facts import Need, Provision, ToolFacts, is_pseudo_service

_STATES: dict[str, State] = {"active": "on", "disabled": "off", "pending": "waiting"}


def with_boot(mount: Mount, boot: Boot) -> Mount:
    """Return the mount as a boot showed it. If the seal may be why dsh did not start, the result has no `boot`."""
    if boot.observation is None:
        stop = about_unobserved(mount, boot)
        return replace(mount, not_judged=(stop,)) if stop else replace(mount, boot=boot)
    doubts = Doubts(Culprits(mount, boot.observation, match_rows(mount, boot.observation)), boot)
    rows = dict(mount.rows)
    for row, stop in doubts.failed.items():
        rows[row] = replace(rows[row], state="unknown", stop=stop, not_judged=stop)
    for row, stop in doubts.short.items():
        rows[row] = replace(rows[row], not_judged=stop)
    mount = replace(mount, rows=rows, not_judged=tuple(doubts.failed.values()))
    if stop := doubts.about_start():
        return replace(mount, not_judged=(*mount.not_judged, stop))
    observation = doubts.observation()
    return _as_observed(mount, replace(boot, observation=observation), observation)


def _as_observed(mount: Mount, boot: Boot, observation: Observation) -> Mount:
    seen = match_rows(mount, observation)
    culprits = Culprits(mount, observation, seen)
    tools = _tools_by_row(observation)
    rows = {
        row: _corrected(culprits, mounted, seen[row], tools.get(id(seen[row]), [])) if row in seen else mounted
        for row, mounted in mount.rows.items()
    }
    # Entries in registries, such as a subagent provider, are not services, so the probe cannot list them.
    services = {
        key
        for key in mount.possible
        if is_pseudo_service(key[0]) and any(rows[m.row].state == "on" for m, _ in mount.providers.get(key[0], ()))
    }
    services |= {(name, None) for name in observation.launcher_services}
    services |= {(service.name, None) for row in observation.rows for service in row.provides if service.realm is None}
    services |= {
        (service.name, realm_of(row, service.name)) for row, observed in seen.items() for service in observed.provides
    }
    # Rows that the boot never reached keep what was worked out for them.
    unseen = [m for row, m in rows.items() if row not in seen and m.state == "on"]
    services |= {
        key for m in unseen for p in m.provides if (key := (p.service, realm_of(m.row, p.service))) in mount.certain
    }
    # Nor can it tell under which name an undecided key has put such an entry there.
    unnamed = unnamed_services([mounted for row, mounted in mount.rows.items() if rows[row].state == "on"])
    possible = services | {key for key in unnamed if is_pseudo_service(key[0])}
    for row, mounted in rows.items():
        if mounted.not_judged and mounted.state == "unknown":
            possible |= {(provision.service, realm_of(row, provision.service)) for provision in mounted.provides}
    return Mount(mount.inputs, rows, services, possible, boot, mount.not_judged)


def _tools_by_row(observation: Observation) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for surface in filter(None, (observation.host, *(preset.tools for preset in observation.presets))):
        for tool in (*surface.sent, *surface.withheld):
            found.setdefault(id(tool.row), []).append(tool.name)
    return found


def _corrected(culprits: Culprits, mounted: Mounted, observed: ObservedRow, tools: list[str]) -> Mounted:
    if culprits.quitter and observed.state in ("starting", "pending"):
        return mounted  # the boot was cut short, which shows nothing about this row
    mounted = decided_by_boot(mounted, tools)
    row, state = mounted.row, _STATES.get(observed.state, "failed")
    needed, offered = {need.service for need in mounted.needs}, {provision.service for provision in mounted.provides}
    registered = {tool.name for tool in mounted.tools}
    mounted = replace(
        mounted,
        seen_in="boot",
        needs=(*mounted.needs, *(Need(service, "waits") for service in observed.needs if service not in needed)),
        provides=(*mounted.provides, *(Provision(s.name) for s in observed.provides if s.name not in offered)),
        tools=(*mounted.tools, *(ToolFacts(name) for name in dict.fromkeys(tools) if name not in registered)),
    )
    stop = mounted.stop
    if state == "on" and mounted.state == "off" and mounted.package.kind == "group":
        return mounted  # a disabled group is itself active, and only its rows are off
    if state == "on":
        return replace(mounted, state=state, stop=None)
    explains_wait = stop and (stop.service in observed.lacks or stop.rule is rules.MISREAD_INJECT)
    if state == mounted.state and (state != "waiting" or explains_wait):
        return mounted
    if stop and stop.rule.is_clash and state == "failed":
        message = msg('{clash}, so "{row}" fails', clash=stop.race, row=row.label) if stop.race else stop.message
        return replace(mounted, state=state, stop=replace(stop, message=message))
    if state == "waiting" and observed.lacks:
        return replace(mounted, state=state, stop=lack(row, Need(observed.lacks[0], "waits")))
    if state == "off":
        holder = next((member for member in (row, *row.ancestors()) if "disabled" in member.data), row)
        message = msg("{row} was disabled in a real boot", row=named(holder))
        stop = stop_at(holder, "condition", message, msg("check its condition"), "disabled")
        return replace(mounted, state=state, stop=stop)
    return replace(mounted, state=state, stop=_failure(culprits, mounted, observed))


def _failure(culprits: Culprits, mounted: Mounted, observed: ObservedRow) -> Stop:
    """Explain a row that failed, at the row that is at fault."""
    row, error = mounted.row, observed.error or ""
    if stop := (
        culprits.clash(row, observed.clash, error, msg('"{row}" fails', row=row.label))
        or server_fault(culprits.mount, mounted, observed)
        or culprits.broken_by_plugin(row, error, observed.frames)
    ):
        return stop
    cause = cause_of_error(culprits, observed) or msg("it never finished starting")
    key, message = "config", msg("{row} failed in a real boot: {cause}", row=named(row), cause=cause)
    if observed.state == "import-failed":
        key, message = "name", msg("{row} could not be imported in a real boot: {cause}", row=named(row), cause=cause)
    if stop := blame_copy_in_boot(culprits.mount, row, message) or refused_value(culprits, row, message):
        return stop
    stop = stop_at(
        row,
        "failed-at-boot",
        message,
        remedy_for_error(culprits, row),
        key,
        related=culprits.own_line(row, observed.frames),
    )
    return replace(stop, package=culprits.mount.owner(row))
