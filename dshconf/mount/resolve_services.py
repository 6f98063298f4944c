"""Start the judged rows as the loader does: each as soon as its services exist."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Location, Related
from dshconf.base.messages import EMPTY, Message, joined, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import ADD_LIVE
from dshconf.composition.rows import Row
from dshconf.mount.judge_rows import judge_rows
from dshconf.mount.row_names import named
from dshconf.mount.stand_ins import without_stand_in
from dshconf.mount.state import ANY, Mount, Mounted, MountInputs, Realm, State, Stop, realm_of, stop_at, undecided_key
from dshconf.mount.taken_names import both_take, clash_rule
from dshconf.runtime.plugin_facts import PRESET_SCOPE, Need, Provision
from dshconf.runtime.roles import NAMES_OF_A_SERVICE
from dshconf.syntax.values import KeyPath, is_js

Key = tuple[str, Realm]


def mount(rows: Sequence[Row], inputs: MountInputs) -> Mount:
    """Work out which rows a boot would start.

    It is done twice, with every doubt against a row and with every doubt for it. Where they differ it is unknown.
    """
    judged = judge_rows(rows, inputs)
    result = _resolve_services(judged, inputs)
    clashes = dict(_clashes(result))
    if not clashes:
        return result
    # Whichever side wins, the service that they clash over exists.
    contested = set()
    for service, realm in result.certain:
        offers = [mounted for mounted, _ in result.providers.get(service, ())]
        rivals = [mounted for mounted in offers if mounted.state == "on" and realm_of(mounted.row, service) == realm]
        if len(rivals) > 1 and any(mounted.row in clashes for mounted in offers):
            contested.add((service, realm))
    return _resolve_services(judged | clashes, inputs, contested)


def without_hidden_abilities(worked_out: Mount) -> Mount:
    """Resolve the services again, supposing that each plugin provides and needs only what it is known to."""

    def with_known_abilities(mounted: Mounted) -> Mounted:
        if mounted.package.hides_services or mounted.package.hides_needs:
            mounted = replace(mounted, package=replace(mounted.package, hides_services=False, hides_needs=False))
        stop = mounted.stop
        waits = mounted.state == "unknown" and stop and stop.rule is rules.UNDECIDED and stop.service
        return replace(mounted, state="on", stop=None) if waits else mounted

    rows = {row: with_known_abilities(mounted) for row, mounted in worked_out.rows.items()}
    return _resolve_services(rows, worked_out.inputs, worked_out.certain)


def _resolve_services(judged: dict[Row, Mounted], inputs: MountInputs, given: set[Key] | None = None) -> Mount:
    base = {(name, None) for name in inputs.catalog.launcher_services} | (given or set())
    running, certain = _start([m for m in judged.values() if m.state == "on"], base, doubts_count=False)
    hopeful = [m for m in judged.values() if m.may_run]
    opaque = list({m.package.plugin.name: m.package for m in hopeful if m.package.hides_services}.values())
    wanted = {(service, realm_of(m.row, service)) for m in hopeful for service in _services_of(m)} if opaque else set()
    hidden = {key for key in wanted if any(package.may_provide(key[0]) for package in opaque)}
    assumed = base | hidden | unnamed_services(hopeful)
    may_run, possible = _start(hopeful, assumed, doubts_count=True)
    result = Mount(inputs, {}, certain, possible | certain)
    # A mere doubt about some plugin must not hide that dsh cannot start for want of a service of its own.
    if hidden and (required := [m.row for m in hopeful if m.row not in running and result.is_required(m.row)]):
        lacking = without_stand_in(list(judged.values()), hidden - certain)
        may_run_without, possible_without = _start(hopeful, assumed - lacking, doubts_count=True)
        if not may_run_without.issuperset(required):
            may_run, result = may_run_without, Mount(inputs, {}, certain, possible_without | certain)
    for row, mounted in judged.items():
        parent = result.rows.get(row.parent) if row.parent else None
        escapes_parent = mounted.stopped_by is rules.INVALID_SHAPE
        if not mounted.may_run or row in running or escapes_parent:
            result.rows[row] = mounted
        elif parent and parent.state != "on":
            state: State = "unknown" if parent.state == "unknown" else "off"
            result.rows[row] = replace(mounted, state=state, stop=parent.stop)
        else:
            result.rows[row] = _unstarted(mounted, result, row in may_run)
    return result


def unnamed_services(rows: Sequence[Mounted]) -> set[Key]:
    """Return the services that are wanted and may exist, since an undecided key names them on either side."""
    starts = tuple(p.service.partition(ANY)[0] for m in rows for p in m.provides if p.named_by in m.undecided)
    return {
        (service, realm_of(mounted.row, service))
        for mounted in rows
        if starts or mounted.undecided
        for service in _services_of(mounted)
        if service.startswith(starts) or (mounted.undecided and ANY in service)
    }


def _services_of(mounted: Mounted) -> Iterator[str]:
    yield from (need.service for need in mounted.needs)
    yield from (service for provision in mounted.provides for service in provision.needs)
    yield from (service for tool in mounted.tools for service in tool.needs)


def _start(rows: list[Mounted], base: set[Key], *, doubts_count: bool) -> tuple[set[Row], set[Key]]:
    """The rows that become active, and the services that they leave, in time linear in the rows."""
    have: set[Hashable] = set(base)
    running: set[Row] = set()
    parked: dict[Hashable, list[tuple[Mounted, Provision | None]]] = defaultdict(list)
    queue: deque[tuple[Mounted, Provision | None]] = deque((mounted, None) for mounted in rows)

    def arrive(key: Hashable) -> None:
        have.add(key)
        queue.extend(parked.pop(key, ()))

    while queue:
        mounted, provision = task = queue.popleft()
        row = mounted.row
        needs = mounted.certain_needs if doubts_count else mounted.needs
        services = provision.needs if provision else [need.service for need in needs if need.effect != "blocks"]
        lacking: Hashable = row.parent if row.parent not in have else None
        for name in services:
            key = name, realm_of(row, name)
            if key not in have and not (name == PRESET_SCOPE and row.preset):
                lacking = key
                break
        if lacking is not None:
            parked[lacking].append(task)
        elif provision:
            arrive((provision.service, realm_of(row, provision.service)))
        else:
            running.add(row)
            arrive(row)
            for offer in mounted.provides:
                if doubts_count if mounted.doubt_about(offer) else not offer.off_by:
                    queue.append((mounted, offer))
    return running, {key for key in have if isinstance(key, tuple)}


def _unstarted(mounted: Mounted, mount: Mount, may_run: bool) -> Mounted:
    if mounted.state == "unknown" and (may_run or mounted.stopped_by is rules.UNDECIDED):
        return mounted
    row = mounted.row
    # A row that waits never gets as far as failing.
    needs = sorted(
        (need for need in (mounted.needs if may_run else mounted.certain_needs) if need.effect != "blocks"),
        key=lambda need: need.effect != "waits",
    )
    lacking = [need for need in needs if mount.has(row, need.service) is (None if may_run else False)]
    lacking.sort(key=lambda need: (need.effect != "waits", need.service == PRESET_SCOPE))
    need = lacking[0] if lacking else next(need for need in needs if not mount.has(row, need.service))
    if need.key and need.key in mounted.undecided:
        return replace(mounted, state="unknown", stop=undecided_key(row, need.key))
    if may_run:
        return replace(mounted, state="unknown", stop=lack(row, need, doubtful=True))
    return replace(mounted, state="waiting" if need.effect == "waits" else "failed", stop=lack(row, need))


def lack(row: Row, need: Need, doubtful: bool = False, tool: str | None = None) -> Stop:
    """Say that a row lacks a service, or may. With `tool`, only that tool of the row needs it."""
    key: KeyPath = ("config", need.key) if need.key else ()
    if isinstance(inject := row.data.get("inject"), list | dict) and need.service in inject:
        key = ("inject",)
    if need.service == PRESET_SCOPE:
        message = msg("{row} works only inside a preset", row=named(row))
        hint = msg("move the row into a preset")
        if need.key:
            message = msg("{row} works only inside a preset because of its config.{key}", row=named(row), key=need.key)
            hint = msg("move the row into a preset, or remove {key}", key=need.key)
        return stop_at(row, "misplaced-row", message, hint, *key)
    if doubtful:
        wish = _wish(named(row), Need(need.service, "fails"), tool)
        message = msg("{need}, and only a boot can tell whether it is provided", need=wish)
        stop = stop_at(row, "undecided", message, ADD_LIVE, *key)
    else:
        hint = msg("remove config.{key}", key=need.key) if need.key else EMPTY
        stop = stop_at(row, "missing-service", _wish(named(row), need, tool), hint, *key)
    return replace(stop, service=need.service)


def _wish(row: Message, need: Need, tool: str | None) -> Message:
    name, key = need.service, need.key
    if tool:
        return msg('{row} registers "{tool}" only with the service "{name}"', row=row, tool=tool, name=name)
    if key and need.effect == "waits":
        return msg('{row} never gets the service "{name}" because of its config.{key}', row=row, name=name, key=key)
    if key:
        return msg('{row} needs the service "{name}" because of its config.{key}', row=row, name=name, key=key)
    if need.effect == "waits":
        return msg('{row} never gets the service "{name}"', row=row, name=name)
    return msg('{row} needs the service "{name}"', row=row, name=name)


class ExclusiveName(NamedTuple):
    """A name that a row takes, and where it must be unique."""

    kind: str
    name: str
    scope: Hashable


def claims(mounted: Mounted, mount: Mount) -> Iterator[tuple[ExclusiveName, bool]]:
    """Yield the names that a running row takes, each with whether only a part of the row fails if it cannot."""
    row = mounted.row

    def has(services: tuple[str, ...]) -> bool:
        return all(mount.has(row, service) for service in services)

    for provision in mounted.provides:
        if not (provision.off_by or mounted.doubt_about(provision)) and has(provision.needs):
            realm = realm_of(row, provision.service)
            # A preset's service outside a realm breaks the preset, and is judged there.
            if realm is not None or not row.preset:
                yield ExclusiveName("service", provision.service, realm), False
    for tool in mounted.tools:
        is_shared = tool.via or tool.per_agent or tool.exclusive
        if not (tool.off_by or mounted.doubt_about(tool) or is_shared) and has(tool.needs):
            yield ExclusiveName("tool", tool.name, row.preset), tool.in_part
    # A placeholder is left in the prefix if its key is undecided.
    if (prefix := mounted.tool_prefix) and "{" not in prefix:
        yield ExclusiveName("tool", f"{prefix}*", row.preset), False
    if row.defines_preset:
        yield ExclusiveName("preset", row.defines_preset, None), False
    for name in () if mounted.undecided or is_js(mounted.config) else mounted.names:
        if has(name.needs):
            service = NAMES_OF_A_SERVICE.get(name.kind)
            yield ExclusiveName(name.kind, name.name, realm_of(row, service) if service else row.preset), name.in_part


def _clashes(mount: Mount) -> Iterator[tuple[Row, Mounted]]:
    """The second to claim a name fails whole. Rows of one plugin start in order; between two plugins it is a race."""
    holders: dict[ExclusiveName, tuple[Mounted, bool]] = {}
    # A preset in a folder is mounted only when a session asks for it, so two of them need never meet.
    on_demand = mount.inputs.stack.runtime.behaviour.presets == "folders"
    for mounted in mount.rows.values():
        if mounted.state != "on":
            continue
        taken = []
        for claim, in_part in claims(mounted, mount):
            first, first_in_part = holders.setdefault(claim, (mounted, in_part))
            never_meet = on_demand and first.row.preset and first.row.preset != mounted.row.preset
            if first is not mounted and not (in_part and first_in_part) and not never_meet:
                taken.append((claim, first))
        if not taken:
            continue
        (kind, name, _), first = taken[0]
        stop = _clash(kind, name, first.row, mounted.row, mount)
        if stop.race:
            yield from ((side.row, replace(side, state="unknown", stop=stop)) for side in (first, mounted))
        else:
            yield mounted.row, replace(mounted, state="failed", stop=stop)


def session_clashes(mount: Mount, preset: str | None) -> Iterator[tuple[Row, Stop]]:
    """Yield the rows that give each session a tool which another row of their plugin gives it. No session starts."""
    holders: dict[tuple[str | None, str], Row] = {}
    for mounted in mount.scopes.get(preset, ()):
        row = mounted.row
        for tool in mounted.tools if mounted.state == "on" else ():
            is_certain = not (tool.off_by or mounted.doubt_about(tool)) and all(mount.has(row, n) for n in tool.needs)
            if tool.per_agent and is_certain and (first := holders.setdefault((row.name, tool.name), row)) is not row:
                yield row, _clash("tool", tool.name, first, row, mount, msg("no session starts"))
                break


def _clash(kind: str, name: str, first: Row, second: Row, mount: Mount, outcome: Message = EMPTY) -> Stop:
    inputs = mount.inputs

    def place(row: Row) -> Location:
        changed = inputs.row_history.last_change(row) if inputs.is_shipped(row.origin) else None
        return changed or row.origin

    blamed, other = sorted((second, first), key=lambda row: inputs.is_shipped(place(row)))
    both, race = both_take(named(first), named(second), kind, name), EMPTY
    if first.name != second.name:
        race, outcome = both, outcome or msg("whichever starts second fails")
    elif first.data.get("config") == second.data.get("config"):
        both = joined([msg("{plugin} is mounted twice", plugin=first.name), both], ": ")
    message = msg("{clash}, so {outcome}", clash=both, outcome=outcome or msg('"{row}" fails', row=second.label))
    hint = msg("switch one off, as with {command}", command=inputs.command("disable", blamed))
    related = (Related(place(other), msg("{row} is set up here", row=named(other))),)
    return Stop(clash_rule(kind), message, place(blamed), hint, related, other=first, row=blamed, race=race)
