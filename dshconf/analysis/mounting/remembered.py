"""Apply an earlier boot to a worked-out mount: whole, or to the rows that no change since can have reached."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from dshconf.analysis.mounting.admit import admit
from dshconf.analysis.mounting.boot_report import Boot, Observation, ObservedRow
from dshconf.analysis.mounting.culprits import Culprits
from dshconf.analysis.mounting.model import Mount, Mounted
from dshconf.analysis.mounting.observed import match_rows, with_boot
from dshconf.analysis.mounting.settle import settle
from dshconf.analysis.mounting.unverified import doubt
from dshconf.analysis.tools import is_registered, surfaces
from dshconf.composition.rows import Row
from dshconf.installation.runtime.plugin_facts import Provision, Tool, is_pseudo_service

_CLASH = re.compile(r"already|duplicate|conflict|in ?use|taken", re.IGNORECASE)  # in a plugin's or dsh's error
_WORD = re.compile(r"[\w@/.:-]*\w")


def with_remembered_boot(mount: Mount, boot: Boot) -> Mount:
    """Apply a boot since which nothing has changed."""
    observed = with_boot(mount, boot)
    rows = {
        row: replace(now, seen_in="remembered" if now.seen_in and _needs_a_boot(mount, mount.rows[row], now) else None)
        for row, now in observed.rows.items()
    }
    return replace(observed, rows=rows, is_remembered=True)


def _needs_a_boot(mount: Mount, expected: Mounted, seen: Mounted) -> bool:
    """Tell whether the boot says anything of a row that the catalog does not."""
    if expected.state == seen.state == "off":
        return False
    is_same = (expected.state, expected.tools, expected.stop) == (seen.state, seen.tools, seen.stop)
    is_open = expected.package.hides_tools or doubt(expected) or _is_from_a_bundle(mount, seen.row)
    return bool(is_open) or not is_same or any(is_registered(mount, expected, t) is None for t in expected.tools)


def _is_from_a_bundle(mount: Mount, row: Row) -> bool:
    return not mount.inputs.is_shipped(row.origin) and mount.inputs.is_third_party(row.origin.layer)


def is_accounted_for(expected: Mount, observed: Mount) -> bool:
    """Tell whether all that a boot showed is the doing of single rows, so that it can be remembered row by row.

    It is not if dsh, a preset or a turn failed, if one of dsh's rows failed for no known cause, if a tool has no row,
    or if a plugin hides another's tool.
    """
    observation = observed.boot.observation if observed.boot and observed.boot.started else None
    if not observation or any(turn.outcome != "passed" for turn in observation.turns):
        return False
    own = [(m, observed.rows[row]) for row, m in expected.rows.items() if m.source == "catalog" and not doubt(m)]
    if any(m.state == "on" and seen.state == "failed" and not (seen.stop and seen.stop.package) for m, seen in own):
        return False
    for preset, surface in surfaces(observed).items():
        if surface.blocked or any(tool.row is None for tool in surface.tools):
            return False
        rows = (m for m, seen in own if m.row.preset in (None, preset) and seen.state == "on")
        sure = (
            t.name for m in rows for t in m.tools if is_registered(expected, m, t) and is_registered(observed, m, t)
        )
        if not surface.exclusive and (surface.withheld or not set(surface.names).issuperset(sure)):
            return False
    return True


def with_remembered_rows(mount: Mount, boot: Boot, changed: Collection[str], order: Sequence[str]) -> Mount:
    """Apply a boot to what is left of its profile. `changed` and the former `order` hold addresses of rows."""
    if boot.observation is None:
        return mount
    observed = with_boot(mount, boot)
    earlier = _EarlierBoot(mount, observed, boot.observation)
    today = [row.address for row in mount.rows]
    common = set(today) & set(order)
    is_reordered = [each for each in today if each in common] != [each for each in order if each in common]
    removed = [address for address in order if address not in common]
    stale, services = earlier.reached_by({row for row in mount.rows if row.address in changed}, removed, is_reordered)
    kept = {
        row: earlier.as_seen(row)
        for row in earlier.seen
        if row not in stale and _needs_a_boot(mount, mount.rows[row], observed.rows[row])
    }
    given = {key for key in observed.certain if key[0] not in services and not is_pseudo_service(key[0])}
    settled = settle(admit(list(mount.rows), mount.inputs) | kept, mount.inputs, given)
    # A row that a change has now stopped is back to what can be worked out.
    rows = {
        row: now if row not in kept or now.state == kept[row].state else replace(now, seen_in=None)
        for row, now in settled.rows.items()
    }
    still_seen = {row: then for row, then in earlier.seen.items() if row not in stale and rows[row].state != "off"}
    return replace(settled, rows=rows, is_remembered=True, still_seen=(boot.observation, still_seen))


class _EarlierBoot:
    """An earlier boot, matched with the rows of today."""

    def __init__(self, mount: Mount, observed: Mount, observation: Observation) -> None:
        self.mount, self.observed, self.observation = mount, observed, observation
        self.seen = match_rows(mount, observation)
        self.culprits = Culprits(mount, observation, self.seen)
        by_scope = {None: observation.host} | {preset.id: preset.tools for preset in observation.presets}
        self.tools: dict[ObservedRow | None, dict[str | None, set[str]]] = {}
        for preset, surface in by_scope.items():
            for tool in (*surface.sent, *surface.withheld) if surface else ():
                self.tools.setdefault(tool.row, {}).setdefault(preset, set()).add(tool.name)
        self.presets: list[str | None] = [preset.id for preset in observation.presets] or [None]

    def tools_of(self, then: ObservedRow) -> set[str]:
        return {name for names in self.tools.get(then, {}).values() for name in names}

    def as_seen(self, row: Row) -> Mounted:
        """Return a row with just what the boot showed, and none of the doubts of its source."""
        mounted = replace(self.observed.rows[row], seen_in="remembered")
        package, then = mounted.package, self.seen[row]
        if package.kind in ("shipped", "group") and not package.hides_tools:
            names = self.tools_of(then)
            known = (
                t for t in mounted.tools if t.name in names or t.off_by or t.needs or t.via or mounted.state != "on"
            )
            return replace(mounted, tools=tuple(known))
        possible = (*package.possible_tools, *(tool.name for tool in mounted.tools))
        package = replace(package, hides_tools=False, hides_services=False, hides_needs=False, possible_tools=possible)
        if mounted.state != "on":
            return replace(mounted, package=replace(mounted.package, hides_services=False))
        # They did not clash in that boot, and `per_agent` keeps a name from being claimed again.
        tools = tuple(Tool(name, per_agent=True) for name in sorted(self.tools_of(then)))
        return replace(mounted, package=package, tools=tools, provides=tuple(Provision(s.name) for s in then.provides))

    def reached_by(self, changed: set[Row], removed: Sequence[str], is_reordered: bool) -> tuple[set[Row], set[str]]:
        """Return the rows whose outcome a change may have altered, and the services that it may have."""
        matched = set(self.seen.values())
        gone = [then for then in self.observation.rows if then not in matched and self._may_be_gone(then, removed)]
        services = {service.name for then in gone for service in then.provides}
        claimed = [self.mount.rows[row] for row in changed if self.mount.rows[row].state != "off"]
        stale = changed | {row for row in self.seen if self._is_fragile(row, claimed)}
        ties = {row: list(self._parties(row)) for row, then in self.seen.items() if then.error or then.complaints}
        for row, parties in ties.items():
            is_clash = self.seen[row].clash or _CLASH.search(self.seen[row].error or "")
            if any(party not in matched for party in parties) or (is_clash and (is_reordered or not parties)):
                stale.add(row)
        groups = [{row, *(other for other, then in self.seen.items() if then in ties[row])} for row in ties]
        while True:
            services.update(service for row in stale for service in self._offers(row))
            reached = {row for row in self.seen if row.parent in stale or self._uses(row, services)}
            reached = reached.union(*(group for group in groups if group & stale))
            if reached <= stale:
                return stale, services
            stale |= reached

    def _may_be_gone(self, then: ObservedRow, removed: Sequence[str]) -> bool:
        """dsh adds rows of its own plugins at run time, which are in no file and yet still there."""
        is_shipped = self.mount.inputs.catalog.plugin(then.package or "")
        return not is_shipped or any(f"({then.package})" in each or each.endswith(then.id or "") for each in removed)

    def _offers(self, row: Row) -> Iterator[str]:
        mounted = self.mount.rows[row]
        yield from (provision.service for provision in mounted.provides if mounted.state != "off")
        yield from (service.name for service in (self.seen[row].provides if row in self.seen else ()))

    def _uses(self, row: Row, services: set[str]) -> bool:
        """A plugin can use a service without waiting for it, but not without naming it."""
        then, package = self.seen[row], self.mount.rows[row].package
        if not services or then.state in ("disabled", "import-failed"):
            return False
        if not services.isdisjoint((*then.needs, *(service.name for service in then.provides))):
            return True
        return package.kind in ("installed", "local") and (package.words is None or bool(services & package.words))

    def _is_fragile(self, row: Row, changed: Sequence[Mounted]) -> bool:
        """Tell whether a row's tools depend on the preset, or a changed row may now take one of their names."""
        then = self.seen[row]
        names, by_preset = self.tools_of(then), self.tools.get(then, {})
        if not _needs_a_boot(self.mount, self.mount.rows[row], self.observed.rows[row]):
            return False
        if then.state == "starting" or (not row.preset and any(by_preset.get(p, set()) != names for p in self.presets)):
            return True
        telling = {name for name in names if "_" in name}  # a plain word may be in a source for any reason
        return any(
            not names.isdisjoint((*(tool.name for tool in other.tools), *other.package.possible_tools))
            or not telling.isdisjoint(other.package.words or ())
            for other in changed
            if other.row is not row
        )

    def _parties(self, row: Row) -> Iterator[ObservedRow]:
        """Yield the other rows that had a hand in a row's error, or that it names by their plugin, tool or service."""
        own = self.seen[row]
        if own.state == "import-failed":
            return
        if own.clash and own.clash.row is not None:
            yield self.observation.rows[own.clash.row]
        said = " ".join(text.split("\n    at ")[0] for text in (own.error or "", *own.complaints))
        involved = (*self.culprits.named_in(said), *(other for other, _ in self.culprits.in_frames(own.frames)))
        yield from (self.seen[other] for other in involved if other is not row)
        words = set(_WORD.findall(said))
        for other in self.observation.rows:
            held = {*self.tools_of(other), *(service.name for service in other.provides)} if _CLASH.search(said) else ()
            if other is not own and (other.package in words or not words.isdisjoint(held)):
                yield other
