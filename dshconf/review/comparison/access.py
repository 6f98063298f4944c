"""What a change lets the agent do: the sandbox and approvals."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base.messages import Message, msg
from dshconf.inspection import Inspection
from dshconf.mount.decided_rows import DecidedRows
from dshconf.mount.permissions import FULL_ACCESS, MODES, offered_presets
from dshconf.mount.row_names import named
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.widening import Widening
from dshconf.runtime.roles import APPROVAL, PERMISSION_PRESETS, SANDBOX_POLICY, is_sandboxed
from dshconf.syntax.values import ABSENT, Value, is_js, same, value_at

_Loosened = tuple[str, str, Message]  # a plugin, the key of its config, and what happens without it
_LOOSER_SANDBOX = msg("the sandbox is less strict")


def widened_access(allowance: Allowance, after: Inspection) -> Iterator[Widening]:
    before = allowance.meant
    old, new = before.tree_with_settings, after.tree_with_settings
    for plugin, key, message in dict.fromkeys([*_mode(old, new), *_confinement(old, new), *_approvals(old, new)]):
        was, value = old.setting(plugin, key)
        if was is None:
            continue
        place = before.mount.rows[was].origin_of(key)
        variable = "DSH_PERMISSION_MODE"
        for file in before.environment.files:
            if variable in file.assignments and not allowance.is_own(place):
                place = file.location(variable)
        yield Widening("permission", was.label, message, place, new.setting(plugin)[0], ("config", key), value)
    remaining = {row.name for row in new.active}
    for guard in old.active:
        is_guard = is_sandboxed(guard.name) or guard.name == APPROVAL
        if is_guard and guard.name not in remaining and _has_unguarded_work(after, guard.name):
            message = msg("{row} no longer guards the agent", row=named(guard))
            yield Widening("permission", guard.label, message, guard.origin)


def _has_unguarded_work(after: Inspection, guard: str | None) -> bool:
    """A sandboxed provider is missed only if another row provides its service."""
    plugin = after.catalog.plugin(guard or "")
    if guard == APPROVAL or plugin is None:
        return True
    providers = after.mount.providers
    return any(other.may_run for each in plugin.provides() for other, _ in providers.get(each.service, ()))


def _changed(old: DecidedRows, new: DecidedRows, plugin: str, key: str) -> bool:
    """Tell whether the old rows set the key, and the new ones have something else there."""
    value = old.setting(plugin, key)[1]
    return value is not ABSENT and not same(value, new.setting(plugin, key)[1])


def _mode(old: DecidedRows, new: DecidedRows) -> Iterator[_Loosened]:
    stricter, mode, had = MODES[: new.access()], old.mode(), old.permissions

    def may_be_stricter(one: Value, instead: Value) -> bool:
        """An expression, or a word that is no mode, may well be meant to protect."""
        return one is not ABSENT and (one in stricter or one not in MODES) and not same(one, instead)

    # An equal mode counts too if only the new rows have a preset that outranks it.
    if (mode in stricter and not had.by_preset) or may_be_stricter(mode, new.mode()):
        yield SANDBOX_POLICY, "mode", _LOOSER_SANDBOX
    is_dangling = not had.by_preset or had.mode is ABSENT
    if is_dangling and _changed(old, new, PERMISSION_PRESETS, "defaultPreset"):
        yield PERMISSION_PRESETS, "defaultPreset", _LOOSER_SANDBOX
    if had.by_preset and may_be_stricter(had.mode, new.permissions.mode):
        yield PERMISSION_PRESETS, "defaultPreset", _LOOSER_SANDBOX


def _confinement(old: DecidedRows, new: DecidedRows) -> Iterator[_Loosened]:
    if _changed(old, new, SANDBOX_POLICY, "workspaceRoot"):
        rows = [tree.setting(SANDBOX_POLICY)[0] for tree in (old, new)]
        written = [value_at(row.data, "config", "workspaceRoot") if row else ABSENT for row in rows]
        # One expression, such as the shipped `process.cwd()`, confines alike wherever dsh is started.
        follows_cwd = is_js(written[0]) and not old.decider.decide(written[0]).variables
        if not (follows_cwd and same(*written)):
            yield SANDBOX_POLICY, "workspaceRoot", msg("the sandbox is confined to another folder")
    if _changed(old, new, PERMISSION_PRESETS, "presets"):
        had, has = (offered_presets(tree.setting(PERMISSION_PRESETS, "presets")[1]) for tree in (old, new))
        if is_js(had) or (_offers_full_access(has) and not _offers_full_access(had)):
            yield PERMISSION_PRESETS, "presets", msg("a session can be given full access")


def _offers_full_access(presets: Value) -> bool:
    return is_js(presets) or any(value_at(preset, "sandbox") == FULL_ACCESS for preset in presets.values())


def _approvals(old: DecidedRows, new: DecidedRows) -> Iterator[_Loosened]:
    had = old.permissions

    def is_strict(policy: Value) -> bool:
        """`never` refuses every request to leave the sandbox, which is strict unless there is no sandbox."""
        if policy not in ("ask", "never") or (policy == "never" and is_js(had.mode)):
            return True
        return bool(policy == "never") == (MODES[old.access()] != FULL_ACCESS)

    if _changed(old, new, APPROVAL, "policy") and is_strict(old.setting(APPROVAL, "policy")[1]):
        yield APPROVAL, "policy", msg("approvals are less strict")
    if had.by_preset and is_strict(had.policy) and not same(had.policy, new.permissions.policy):
        yield PERMISSION_PRESETS, "defaultPreset", _LOOSER_SANDBOX
