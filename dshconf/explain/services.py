"""Who provides each service, and who needs it, realm by realm."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from dshconf.base import rules
from dshconf.composition.rows import Row
from dshconf.mount.state import Mount, Realm, realm_of
from dshconf.runtime.plugin_facts import is_pseudo_service


@dataclass
class Service:
    name: str
    realm: str | None  # the address of the row that isolates it, or a shared label
    status: Literal["ok", "missing", "duplicate", "unknown"] = "ok"
    by_launcher: bool = False
    providers: list[Row] = field(default_factory=list)
    stopped: list[Row] = field(default_factory=list)  # rows that would provide it if they ran
    consumers: list[Row] = field(default_factory=list)  # rows that cannot start without it
    optional: list[Row] = field(default_factory=list)  # rows that lose a tool without it


def services(mount: Mount) -> list[Service]:
    found: dict[tuple[str, Realm], Service] = {}

    def entry(row: Row, name: str) -> Service:
        realm = realm_of(row, name)
        label = None if realm is None else realm.address if isinstance(realm, Row) else str(realm)
        return found.setdefault((name, realm), Service(name, label))

    for row, mounted in mount.rows.items():
        clashing = mounted.stopped_by is rules.DUPLICATE_SERVICE
        for provision in mounted.provides:
            runs = (mounted.may_run or clashing) and not provision.off_by
            offered = runs and all(mount.has(row, service) is not False for service in provision.needs)
            service = entry(row, provision.service)
            (service.providers if offered else service.stopped).append(row)
        if mounted.state != "off":
            for name in dict.fromkeys(need.service for need in mounted.certain_needs):
                entry(row, name).consumers.append(row)
            for name in dict.fromkeys(name for tool in mounted.tools if not tool.off_by for name in tool.needs):
                entry(row, name).optional.append(row)
    for key, service in found.items():
        service.by_launcher = key[1] is None and key[0] in mount.inputs.catalog.launcher_services
        if key not in mount.certain:
            service.status = "unknown" if key in mount.possible else "missing"
        elif len(service.providers) + service.by_launcher > 1:
            service.status = "duplicate"
    used = (s for s in found.values() if (s.providers or s.consumers or s.optional) and not is_pseudo_service(s.name))
    return sorted(used, key=lambda service: (service.name.lower(), service.realm or ""))
