"""Carry the user's restrictions into a boot that lacks some of their configuration."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from copy import deepcopy

from dshconf.composition.layers import Layer, generated
from dshconf.composition.rows import Row, children_path
from dshconf.inspection import Inspection
from dshconf.mount.models import route_fault
from dshconf.mount.state import Mounted
from dshconf.mount.tools import blocker, choose_preset
from dshconf.rescue.partial.carried import LAYER_NAME, Carried
from dshconf.rescue.partial.narrowings import Narrowing, RowChange, narrowing_for, whole_configs
from dshconf.rescue.partial.plugin_configs import Unconfigured, unconfigured
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.compare import compare
from dshconf.review.comparison.plugin_limits import is_tool_guard
from dshconf.review.comparison.widening import RowKey, Widening, key_of
from dshconf.syntax.values import ABSENT, Mapping, Value, is_mapping, value_at

_ROUNDS = 3  # a carried preset brings rows of its own, which may need carrying in turn


def carry(
    allowance: Allowance,
    reduced: Inspection,
    position: int,
    needed: Collection[RowKey],
    first: Sequence[Narrowing] = (),
    *,
    with_config: Collection[RowKey] | None = None,
) -> Carried:
    """Find the patches with which `reduced` stays within the allowance, as far as dsh still works with them.

    They are applied at `position` among the layers. The `needed` rows are known to stop dsh when off.
    `first` are further changes to make. The third-party rows in `with_config` get the user's whole config, and any
    other that would lack a part of it is switched off. Without `with_config`, such rows are only named.
    """
    layers = reduced.stack.layers
    patches: list[Value] = []

    def patched(more: list[Value]) -> Inspection:
        ours = generated(LAYER_NAME, "overlay", [*patches, *more])
        return reduced.with_layers([*layers[:position], ours, *layers[position:]])

    now, needed_rows = reduced, set(needed)
    variables: list[str] = []
    seen: dict[tuple[object, ...], Widening] = {}
    wanted = [each for each in unconfigured(allowance, now) if key_of(each.row) in with_config] if with_config else []
    first = [*first, *filter(None, (whole_configs(allowance, now, [each.row]) for each in wanted))]
    for _ in range(_ROUNDS):
        narrowings = [] if seen else list(first)
        for widening in compare(allowance, now, boots=True).widens:
            if _identity(widening) in seen:
                continue
            seen[_identity(widening)] = widening
            narrowing = narrowing_for(widening, allowance, now)
            if narrowing and narrowing not in narrowings and narrowing.switches_off not in needed_rows:
                narrowings.append(narrowing)
        working = _that_work(narrowings, now, patched)
        needed_rows.update(each.switches_off for each in narrowings if each.switches_off and each not in working)
        if not working:
            break
        variables += [name for each in working for name in each.variables]
        patches += _patches(working, now)
        now, first = patched([]), ()
    unmet = compare(allowance, now, boots=True).widens
    lacking = unconfigured(allowance, now)
    switched_off: list[Unconfigured] = []
    if with_config is not None and (
        off := _that_work(_without_plugins(lacking, unmet, now, needed_rows), now, patched)
    ):
        switched_off = [each for each in lacking if key_of(each.row) in {one.switches_off for one in off}]
        patches += _patches(off, now)
        now = patched([])
        unmet, lacking = compare(allowance, now, boots=True).widens, unconfigured(allowance, now)
    widenings = compare(allowance, now, boots=True, needed=needed_rows).widens if needed_rows else unmet
    left = {_identity(each) for each in unmet}
    prevented = tuple(each for key, each in seen.items() if key not in left)
    lifted = tuple(each for each in unmet if each not in widenings)
    running = {key_of(row) for row, mounted in now.mount.rows.items() if mounted.may_run}
    running -= {key_of(each.row) for each in lacking}
    configured = [each for each in wanted if key_of(each.row) in running]
    prevented += tuple(_not_among(prevented, configured))
    if with_config is not None:
        widenings, lacking = (*widenings, *_not_among(widenings, lacking)), []
    return Carried(
        patches,
        prevented,
        lifted,
        widenings,
        tuple(variables),
        unconfigured=tuple(lacking),
        switched_off=tuple(switched_off),
        configured=tuple(key_of(each.row) for each in configured),
    )


def _not_among(known: Sequence[Widening], lacking: list[Unconfigured]) -> list[Widening]:
    """List what the rows lack, for those that no known widening is about."""
    rows = {key_of(each.row) for each in known if each.row}
    return [widening for each in lacking if key_of(each.row) not in rows for widening in each.widenings]


def _without_plugins(
    lacking: list[Unconfigured], unmet: Sequence[Widening], now: Inspection, needed: Collection[RowKey]
) -> list[Narrowing]:
    """Switch these rows off. One that the user is asked about anyway stays on, and so does one that guards tools."""
    asked = {each.row for each in unmet}
    rows = [each.row for each in lacking if each.row not in asked and key_of(each.row) not in needed]
    rows = [row for row in rows if not is_tool_guard(now.mount.rows[row].package)]
    return [Narrowing((RowChange(row, ("disabled",), True),)) for row in rows]


def switched_off_code(
    allowance: Allowance,
    part: Inspection,
    wanted_tool: str | None = None,
    running: Collection[RowKey] = (),
    *,
    needs_config: bool = False,
) -> Layer:
    """Return a layer that keeps off the plugins and programs that the user has switched off, or seems to have.

    It spares a row that brings the `wanted_tool`, and those that are `running` in the user's own dsh.
    With `needs_config`, a plugin that would lack keys of the user's is kept off too.
    """
    widenings = compare(allowance, part, boots=True).widens
    rows = [each.row for each in widenings if each.row and each.kind == "code" and each.key == ("disabled",)]
    if needs_config:
        lacking = [each.row for each in unconfigured(allowance, part) if each.keys]
        rows += [row for row in lacking if not is_tool_guard(part.mount.rows[row].package)]
    rows = [row for row in rows if key_of(row) not in running]
    if wanted_tool:
        makers = [each.row for each in part.mount.rows.values() if _may_bring(each, wanted_tool)]
        spared = {row for maker in makers for row in (maker, *maker.ancestors())}
        rows = [row for row in rows if row not in spared]
    narrowings = [Narrowing((RowChange(row, ("disabled",), True),)) for row in rows if _is_in_reach(row)]
    return generated(LAYER_NAME, "overlay", _patches(narrowings, part))


def _may_bring(mounted: Mounted, tool: str) -> bool:
    package = mounted.package
    if mounted.tool_prefix:
        return tool.startswith(mounted.tool_prefix)
    if package.hides_tools and tool in (package.words or ()):
        return True
    return tool in package.possible_tools or any(each.name == tool for each in mounted.tools)


def _identity(widening: Widening) -> tuple[object, ...]:
    return widening.kind, widening.subject, widening.location, widening.key, widening.row and key_of(widening.row)


def _that_work(
    narrowings: list[Narrowing], now: Inspection, patched: Callable[[list[Value]], Inspection]
) -> list[Narrowing]:
    """Return those that can be written as patches and that break nothing: all at once, or else one by one."""
    narrowings = [each for each in narrowings if all(_is_in_reach(change.row) for change in each.changes)]
    if not narrowings:
        return []
    known = _faults(now, narrowings)

    def work(chosen: list[Narrowing]) -> bool:
        return _faults(patched(_patches(chosen, now)), chosen) <= known

    if work(narrowings):
        return narrowings
    working: list[Narrowing] = []
    # A row that is switched off may be dispensable only once the provider or the preset is another.
    for narrowing in sorted(narrowings, key=lambda each: each.switches_off is not None):
        if work([*working, narrowing]):
            working.append(narrowing)
    return working


def _faults(profile: Inspection, narrowings: list[Narrowing]) -> set[object]:
    """Return what keeps a new session from working, and the rows with a carried config that fail."""
    mount = profile.mount
    faults: set[object] = set()
    if blocked := blocker(mount, choose_preset(mount, None)):
        faults.add((blocked.rule_id, blocked.row))
    if stop := route_fault(mount):
        faults.add((stop.rule_id, stop.key))
    configured = {key_of(change.row) for each in narrowings for change in each.changes if change.path[0] == "config"}
    faults.update(
        key_of(row) for row, each in mount.rows.items() if each.state == "failed" and key_of(row) in configured
    )
    return faults


def _is_in_reach(row: Row) -> bool:
    """A patch needs an id, and none reaches the preset folders of 0.1.x."""
    return bool(_top(row).id) and not _top(row).preset


def _top(row: Row) -> Row:
    return [row, *row.ancestors()][-1]


def _patches(narrowings: list[Narrowing], now: Inspection) -> list[Value]:
    """Write the changes as patches. No patch reaches into a preset, so its holder is restated whole."""
    patches: dict[Row, Mapping] = {}
    for row, path, value in (change for narrowing in narrowings for change in narrowing.changes):
        top = _top(row)
        patch = patches.setdefault(top, {"id": top.data["id"]})
        if (row is not top or path[0] == "config") and "config" not in patch:
            patch["config"] = deepcopy(top.data.get("config"))
        holder = _copy_of(row, patch)
        if len(path) > 1 and not is_mapping(holder.get("config")):
            holder["config"] = deepcopy(now.mount.rows[row].config)
        for key in path[:-1]:
            if not is_mapping(holder.get(key)):
                holder[key] = {}
            holder = holder[key]
        if value is ABSENT:
            holder.pop(path[-1], None)
        else:
            holder[path[-1]] = deepcopy(value)
    inserted = [row for narrowing in narrowings for row in narrowing.inserts]
    return [*patches.values(), *([{"insert": inserted}] if inserted else [])]


def _copy_of(row: Row, patch: Mapping) -> Value:
    """Return a row's data inside the patch that restates its outermost holder."""
    if row.parent is None:
        return patch
    path = children_path(row.parent.data) or ()
    position = next(n for n, data in enumerate(value_at(row.parent.data, *path)) if data is row.data)
    return value_at(_copy_of(row.parent, patch), *path)[position]
