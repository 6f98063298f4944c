"""Make one column: try all plugins together, and try again, with fewer, those that something else may have stopped."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from dshconf.base import rules
from dshconf.base.findings import Finding, cause_of
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, listing, msg
from dshconf.check.plugin_states import plugin_states, turn_blocker
from dshconf.explain.plugins import PluginStatus, plugin_rows
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount, Mounted
from dshconf.rescue.columns.cells import PluginCell, VersionColumn
from dshconf.rescue.columns.looks import Inquiry
from dshconf.rescue.columns.parts import PluginParts
from dshconf.rescue.columns.waivers import gates, with_waivers
from dshconf.rescue.doctor.examination import fault_of
from dshconf.rescue.partial.pieces import Piece


@frozen(eq=False)
class _Look:
    names: frozenset[str]  # the plugins that it had
    mount: Mount
    states: dict[str, PluginStatus]
    rows: dict[str, list[Mounted]]
    blocked: Finding | None  # why it shows nothing of the plugins that did not fail

    @property
    def is_cut_short(self) -> bool:
        """Whether a boot was given up, so that rows may have failed or waited only because of that."""
        return bool(self.mount.boot and not self.mount.boot.started)


def column_of(inspection: Inspection, known: Mount | None = None) -> Inquiry[VersionColumn]:
    """Judge each plugin with its gate waived. `known` is the mount of `inspection`, if it has been looked at."""
    return _ColumnSearch(inspection, known).run()


class _ColumnSearch:
    def __init__(self, inspection: Inspection, known: Mount | None) -> None:
        self._gates = gates(inspection)
        self._whole = with_waivers(inspection, self._gates.values())
        self._known = known if self._whole is inspection else None
        self._parts = PluginParts(self._whole)
        self._first_states: dict[str, PluginStatus] = {}  # with all plugins together
        self._cells: dict[str, PluginCell] = {}
        self._obstacles: dict[str, tuple[Message, set[str]]] = {}  # the first failure that was not surely its own
        self._dropped: set[Piece] = set()  # the user's patches with which dsh does not work even without plugins
        self._bare: _Look | None = None  # without plugins, and without those patches
        self._providers: dict[str, set[str]] = defaultdict(set)  # of the services that dsh itself does not have
        self._needs: dict[str, set[str]] = defaultdict(set)

    def run(self) -> Inquiry[VersionColumn]:
        whole, names = self._whole, list(self._parts.rows)
        first = self._read(names, whole, self._known or (yield whole))
        self._first_states = first.states
        unloaded = {layer.name for layer in whole.stack.layers if layer.bundle and layer.status != "loaded"}
        for name in unloaded.intersection(names):
            self._settle(first, name)
        # Later looks have what can be read of a broken file.
        yield from self._judge([name for name in names if name not in unloaded], None if whole.stack.fatal else first)
        cells = [self._with_gates(self._cells[name]) for name in first.states if name in self._cells]
        return VersionColumn(whole.stack.runtime.version, cells, first.blocked)

    def _look(self, names: Collection[str], without: Collection[Piece] = ()) -> Inquiry[_Look]:
        names = self._with_providers(names)
        inspection = self._parts.only(names, {*self._dropped, *without})
        return self._read(names, inspection, (yield inspection))

    def _read(self, names: Collection[str], inspection: Inspection, mount: Mount) -> _Look:
        rows = plugin_rows(mount, inspection.installed)
        for name in names:
            for mounted in rows.get(name, ()):
                self._needs[name].update(need.service for need in mounted.needs)
                for provision in mounted.provides:
                    if all(offer.is_foreign for offer, _ in mount.providers[provision.service]):
                        self._providers[provision.service].add(name)
        blocked = turn_blocker(inspection, mount)
        if mount.not_judged and not mount.boot:
            blocked = mount.not_judged[-1].finding("note")
        states = {status.name: status for status in plugin_states(inspection, mount, with_races=True)}
        return _Look(frozenset(names), mount, states, rows, blocked)

    def _with_providers(self, names: Collection[str]) -> list[str]:
        """Add the plugins whose services these need, unless they are known to fail."""
        found = list(names)
        for name in found:
            for service in sorted(self._needs[name]):
                if self._providers[service].isdisjoint(found):
                    found += [other for other in sorted(self._providers[service]) if not self._has_failed(other)][:1]
        return found

    def _has_failed(self, name: str) -> bool:
        return name in self._cells and self._cells[name].has_failed

    def _judge(self, names: Sequence[str], look: _Look | None = None) -> Inquiry[None]:
        """Give each of these plugins its cell."""
        if not names:
            return
        look = look or (yield from self._look(names))
        suspects, open_names = [], []
        for name in names:
            status = look.states.get(name)
            if status is None:
                reason = msg("its rows exist only beside another plugin, so it could not be tried by itself")
                self._cells[name] = PluginCell(_as_unknown(self._first_states[name], reason), is_unjudged=True)
            elif self._is_own_failure(look, status) or status.state == "off":
                self._settle(look, name)
            elif self._is_suspect(look, status):
                suspects.append(name)
            elif self._shows_all(look):
                self._settle(look, name)
            else:
                open_names.append(name)
        if len(names) == 1 and (suspects or open_names):
            yield from self._judge_one(names[0], look)
        elif len(open_names) == len(names):
            yield from self._judge_halves(names, look)
        else:
            yield from self._judge(open_names)
            for name in suspects:
                yield from self._judge([name])

    def _shows_all(self, look: _Look) -> bool:
        """Tell whether dsh got as far as it does without any plugin."""
        if look.blocked is None:
            return True
        bare = self._bare.blocked if self._bare else None
        return bare is not None and fault_of(bare) == fault_of(look.blocked)

    def _is_own_failure(self, look: _Look, status: PluginStatus) -> bool:
        name, cause = status.name, status.cause
        if status.state != "failed" or cause is None:
            return False
        if self._others_in(look, name, cause) or self._parts.users_in(cause) or self._lost_providers(look, name):
            return False
        return self._is_sure(look, name)

    def _is_sure(self, look: _Look, name: str) -> bool:
        """Tell whether a plugin's failure is more than an effect of a boot that was given up."""
        return not look.is_cut_short or any(mounted.is_broken for mounted in self._parts.rows[name])

    def _others_in(self, look: _Look, name: str, fault: Finding) -> set[str]:
        """Return the other plugins that may have a part in a fault."""
        others = self._parts.plugins_in(fault) | self._parts.bringers_among(look.names)
        return (others & look.names) - self._parts.companions(name)

    def _lost_providers(self, look: _Look, name: str) -> set[str]:
        waits = [mounted.stop.service for mounted in look.rows[name] if mounted.stop and mounted.state == "waiting"]
        return {other for service in waits if service for other in self._providers[service]} - {name}

    def _is_suspect(self, look: _Look, status: PluginStatus) -> bool:
        """Tell whether a plugin has to be tried by itself, and keep what was in its way."""
        name, cause = status.name, status.cause
        if status.state == "failed" and cause:
            others = self._others_in(look, name, cause)
            if others and status.reason:
                self._obstacles.setdefault(name, (status.reason, self._parts.plugins_in(cause) & others or others))
            return True
        for mounted in look.rows[name]:
            if mounted.state != "unknown" or not (mounted.stop and mounted.stop.race):
                continue
            if others := self._others_in(look, name, mounted.stop.finding()):
                self._obstacles.setdefault(name, (mounted.stop.race, others))
                return True
        # Of several plugins that break one of dsh's rows, only the first has failed.
        harms = (other.cause for other in look.states.values() if other.cause and other.cause.rule.harms_others)
        if any(name in self._parts.plugins_in(harm) for harm in harms):
            return True
        return not self._shows_all(look) and look.blocked is not None and look.blocked.package == name

    def _judge_halves(self, names: Sequence[str], look: _Look) -> Inquiry[None]:
        """No plugin is named, so the fault is the user's or dsh's own, or else it is in one half."""
        if (yield from self._try_bare()):
            yield from self._judge(names)
        elif self._shows_all(look):
            yield from self._judge(names, look)
        else:
            half = len(names) // 2
            yield from self._judge(names[:half])
            yield from self._judge(names[half:])

    def _try_bare(self) -> Inquiry[bool]:
        """Try dsh without plugins, once, and drop the user's patches that stop it. Tell whether any was dropped."""
        if self._bare:
            return False
        look = yield from self._look(())
        while look.blocked:
            named = self._parts.users_in(look.blocked) - self._dropped
            if not (at_fault := named or self._parts.users_for_dsh - self._dropped):
                break
            reduced = yield from self._look((), at_fault)
            if reduced.blocked and fault_of(reduced.blocked) == fault_of(look.blocked) and not named:
                break
            self._dropped |= at_fault
            look = reduced
        self._bare = look
        return bool(self._dropped)

    def _judge_one(self, name: str, look: _Look) -> Inquiry[None]:
        status = look.states[name]
        if lost := self._lost_providers(look, name):
            reason = msg("it needs a service of {plugins}, which does not run", plugins=listing(sorted(lost)))
            self._cells[name] = PluginCell(_as_unknown(status, reason), obstacle=reason, blocked_by=tuple(sorted(lost)))
            return
        if (status.state != "failed" or look.is_cut_short) and (yield from self._try_bare()):
            yield from self._judge([name])
            return
        fault = status.cause if status.state == "failed" else look.blocked
        if fault and (patches := self._parts.users_in(fault)):
            without = yield from self._look([name], patches)
            there = without.states.get(name)
            if there and there.state in ("running", "unknown") and self._shows_all(without):
                self._obstacles[name] = (status.reason or cause_of(fault), set())
                look = without
        self._settle(look, name)

    def _settle(self, look: _Look, name: str) -> None:
        cell = self._cell(look, look.states[name])
        if name in self._obstacles and not cell.has_failed:
            obstacle, others = self._obstacles[name]
            cell = cell._replace(obstacle=obstacle, blocked_by=tuple(sorted(others)))
        self._cells[name] = cell

    def _cell(self, look: _Look, status: PluginStatus) -> PluginCell:
        """If the look is blocked and the plugin has not failed in it, it had no other that could be left out."""
        name, blocked = status.name, look.blocked
        if status.state == "off" or (status.state == "failed" and self._is_sure(look, name)):
            return PluginCell(status)
        if blocked is None:
            return PluginCell(status, is_unjudged=any(mounted.not_judged for mounted in look.rows[name]))
        if self._shows_all(look):
            if not look.mount.boot:
                return PluginCell(status)
            reason = msg("no turn works on this dsh even without plugins: {cause}", cause=cause_of(blocked))
            return PluginCell(_as_unknown(status, reason), is_unjudged=True)
        if status.state == "failed":
            return PluginCell(status)
        at_fault = self._parts.plugins_in(blocked)
        if blocked.rule in (rules.NOT_JUDGED, rules.TURN_NOT_RUN) or (at_fault and name not in at_fault):
            return PluginCell(_as_unknown(status, cause_of(blocked)), is_unjudged=True)
        return PluginCell(status._replace(state="failed", reason=cause_of(blocked), cause=blocked))

    def _with_gates(self, cell: PluginCell) -> PluginCell:
        mount = self._whole.mount
        packages = dict.fromkeys([cell.name, *(mount.owner(mounted.row) for mounted in self._parts.rows[cell.name])])
        found = tuple(self._gates[package] for package in packages if package in self._gates)
        is_waived = bool(found) and all(gate.is_waived for gate in found)
        return cell._replace(gated=bool(found), waived=is_waived, gates=found)


def _as_unknown(status: PluginStatus, reason: Message) -> PluginStatus:
    return status._replace(state="unknown", reason=reason, cause=None)
