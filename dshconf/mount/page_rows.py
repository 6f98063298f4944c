"""Find dsh's own rows that are off although the rest of its web page cannot load without them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Finding
from dshconf.base.messages import listing, msg, plural
from dshconf.mount.loaded_page import PAGE_FAILS, LoadedPage, is_loaded
from dshconf.mount.row_names import named, row_name
from dshconf.mount.state import Mounted


def needed_rows(page: LoadedPage) -> Iterator[Finding]:
    """Yield a finding for each such row, and for those that it would need in turn."""
    mount = page.mount
    if not mount.switched_off or not page.shipped:
        return
    unserved = (m for m in mount.switched_off if m.row.name in page.absent and not m.is_displaced)
    off = {m.row.name: m for m in unserved if not _may_be_wrapped(page, m)}
    askers = [m for m in mount.scopes[None] if is_loaded(m) and not m.is_foreign]
    needed: dict[Mounted, list[tuple[Mounted, str]]] = {}
    for asker in askers:
        for need in page.shipped.needs.get(asker.row.name or "", ()):
            source = next((off[name] for name in (need, *page.offering(need)) if name in off), None)
            if source and _is_lacking(page, need):
                if source not in needed:
                    askers.append(source)
                needed.setdefault(source, []).append((asker, need))
    for source, needs in needed.items():
        yield _finding(page, source, needs)


def _may_be_wrapped(page: LoadedPage, source: Mounted) -> bool:
    """Tell whether the bundle that switches a row off runs code that takes over its services on the host.

    Such code may mount the package by itself, or serve its half.
    """
    mount = page.mount
    bundle = mount.inputs.third_party_at(source.stop.location if source.stop else None)
    services = [provision.service for provision in source.provides]
    for mounted in mount.scopes[None]:
        if bundle and mounted.is_foreign and mounted.may_run and mounted.row.origin.layer == bundle:
            takes_over = any(provision.service in services for provision in mounted.provides)
            if takes_over or (services and mounted.package.hides_services):
                return True
    return False


def _is_lacking(page: LoadedPage, need: str) -> bool:
    if need in page.absent:
        return not any(half.may_register(need) for half in page.halves)
    return page.lacks_service(need)


def _finding(page: LoadedPage, source: Mounted, needs: list[tuple[Mounted, str]]) -> Finding:
    assert source.stop
    rows = list(dict.fromkeys(asker.row for asker, _ in needs))
    fault = plural(
        "{row} is off, but the browser half of {rows} needs it",
        "{row} is off, but the browser halves of {rows} need it",
        len(rows),
        row=named(source.row),
        rows=listing(map(row_name, rows), limit=3),
    )
    stop = source.stop
    row = stop.row or source.row  # a group may be what is off
    command = page.mount.inputs.command("enable", row, place=stop.location)
    stop = replace(stop, rule_id="page-needs-row", message=fault, hint=msg("run {command}", command=command))
    return replace(stop.finding("error", [PAGE_FAILS]), subject=needs[0][1], cause=fault, kills_page=True)
