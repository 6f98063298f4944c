"""Correct a worked-out mount with what a real boot showed, keeping the lines to blame."""

from __future__ import annotations

from dataclasses import replace

from dshconf.analysis.mounting.boot_report import Boot, Observation, ObservedRow
from dshconf.analysis.mounting.model import LONGEST_ERROR, Mount, Mounted, State, named, realm_of, stop_at
from dshconf.analysis.mounting.row_facts import decided_by_boot
from dshconf.analysis.mounting.settle import lack, unnamed_services
from dshconf.composition.rows import Row
from dshconf.installation.runtime.plugin_facts import Need, Provision, Tool, is_pseudo_service

_STATES: dict[str, State] = {"active": "on", "disabled": "off", "pending": "waiting"}


def with_boot(mount: Mount, boot: Boot) -> Mount:
    observation = boot.observation
    if observation is None:
        return replace(mount, boot=boot)
    seen = match_rows(mount, observation)
    tools = _tools_by_row(observation)
    rows = {
        row: _corrected(mount, mounted, seen[row], tools.get(id(seen[row]), [])) if row in seen else mounted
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
    return Mount(mount.inputs, rows, services, services | {key for key in unnamed if is_pseudo_service(key[0])}, boot)


def match_rows(mount: Mount, observation: Observation) -> dict[Row, ObservedRow]:
    """Pair each row with the one that the boot showed, by id.

    dsh makes up an id for a row without one, so such a row is matched by its plugin.
    """
    by_id = {(observed.preset, observed.id): observed for observed in observation.rows}
    taken = {(row.preset, row.id) for row in mount.rows}
    spare = [observed for key, observed in by_id.items() if key not in taken]
    seen: dict[Row, ObservedRow] = {}
    for row, mounted in mount.rows.items():
        if row.id is None:
            found = next(
                (observed for observed in spare if (observed.preset, observed.package) == (row.preset, row.name)), None
            )
            if found:
                spare.remove(found)
        else:
            displaced = mounted.stop and mounted.stop.rule == "duplicate-id" and mounted.state != "unknown"
            found = None if displaced else by_id.get((row.preset, row.id))
        if found:
            seen[row] = found
    return seen


def _tools_by_row(observation: Observation) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for surface in filter(None, (observation.host, *(preset.tools for preset in observation.presets))):
        for tool in (*surface.sent, *surface.withheld):
            found.setdefault(id(tool.row), []).append(tool.name)
    return found


def _corrected(mount: Mount, mounted: Mounted, observed: ObservedRow, tools: list[str]) -> Mounted:
    mounted = decided_by_boot(mounted, tools)
    row, state = mounted.row, _STATES.get(observed.state, "failed")
    needed, offered = {need.service for need in mounted.needs}, {provision.service for provision in mounted.provides}
    registered = {tool.name for tool in mounted.tools}
    mounted = replace(
        mounted,
        seen_in="boot",
        needs=(*mounted.needs, *(Need(service, "waits") for service in observed.needs if service not in needed)),
        provides=(*mounted.provides, *(Provision(s.name) for s in observed.provides if s.name not in offered)),
        tools=(*mounted.tools, *(Tool(name) for name in dict.fromkeys(tools) if name not in registered)),
    )
    stop = mounted.stop
    if state == "on" and mounted.state == "off" and mounted.package.kind == "group":
        return mounted  # a disabled group is itself active, and only its rows are off
    if state == "on":
        return replace(mounted, state=state, stop=None)
    if state == mounted.state and (state != "waiting" or (stop and stop.service in observed.lacks)):
        return mounted
    if stop and stop.rule.startswith("duplicate-") and state == "failed":
        message = f'{stop.race}, so "{row.label}" fails' if stop.race else stop.message
        return replace(mounted, state=state, stop=replace(stop, message=message))
    if state == "waiting" and observed.lacks:
        return replace(mounted, state=state, stop=lack(row, Need(observed.lacks[0], "waits")))
    if state == "off":
        holder = next((member for member in (row, *row.ancestors()) if "disabled" in member.data), row)
        message = f"{named(holder)} was disabled in a real boot"
        return replace(
            mounted, state=state, stop=stop_at(holder, "condition", message, "check its condition", "disabled")
        )
    error = (observed.error or "it never finished starting").strip().split("\n    at ")[0]
    error = mount.secrets.clip(error, LONGEST_ERROR)
    what, key = ("could not be imported", "name") if observed.state == "import-failed" else ("failed", "config")
    message = f"{named(row)} {what} in a real boot: {' '.join(error.split())}"
    hint = "correct the row or its plugin, or disable it"
    return replace(mounted, state=state, stop=stop_at(row, "failed-at-boot", message, hint, key))
