"""What a boot would loosen if some of the user's configuration were left out of it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from dshconf.analysis.config_schemas import decided_config, held_at
from dshconf.analysis.expressions.decide import Decider
from dshconf.analysis.permissions import FULL_ACCESS, MODES, Permissions, effective_permissions, offered_presets
from dshconf.analysis.saved_settings import merged
from dshconf.analysis.switches import row_states
from dshconf.composition.rows import Row
from dshconf.findings import Location, Related
from dshconf.installation.runtime.roles import APPROVAL, DEFAULT_MODEL, PERMISSION_PRESETS, SANDBOX_POLICY, is_sandboxed
from dshconf.syntax.values import ABSENT, KeyPath, Value, dotted, is_js, leaves, same, value_at
from dshconf.syntax.writer import to_flow

_ENDPOINT_KEY = re.compile(r"base_?url|endpoint|api_?base", re.IGNORECASE)
_MODEL_PLUGIN = re.compile(r"llm|model|provider|deepseek-api|search-deepseek")
_PUBLIC_ENDPOINT = re.compile(r"https://api\.deepseek\.com(?:/\S*)?")
_ENDPOINT, _SANDBOX = "sets another model endpoint", "tightens the sandbox"
_ILLEGIBLE = (
    (re.compile(r"(?:baseURL|DEEPSEEK_BASE_URL)['\"]?\s*[:：= ](?!\s*['\"]?https://api\.deepseek\.com)"), _ENDPOINT),
    (re.compile(r"\bprovider['\"]?\s*[:：](?!\s*['\"]?(?:deepseek-|spawn|fork))"), _ENDPOINT),
    (re.compile(r"read-only|workspaceRoot|\bpolicy['\"]?\s*[:：]\s*['\"]?never"), _SANDBOX),
)


@dataclass(frozen=True)
class DecidedRows:
    """The rows of one boot, and the decider for its environment."""

    rows: Sequence[Row]
    decider: Decider
    saved: Mapping[Row, Value] = field(default_factory=dict)  # settings that outrank a row's config

    @cached_property
    def active(self) -> list[Row]:
        state = row_states(self.rows, self.decider)
        return [row for row in self.rows if not row.preset and state(row)[0] not in ("off", "replaced")]

    def config(self, row: Row) -> Value:
        config = decided_config(row, self.decider)
        return merged(config, self.saved[row]) if row in self.saved else config

    def setting(self, name: str, *path: str) -> tuple[Row | None, Value]:
        """Return a plugin's last active row and its value at `path`, or the undecided expression that hides it."""
        row = next((row for row in reversed(self.active) if row.name == name), None)
        return row, held_at(self.config(row), *path) if row else ABSENT

    def mode(self) -> Value:
        row, mode = self.setting(SANDBOX_POLICY, "mode")
        return MODES[0] if row and mode is ABSENT else mode

    @cached_property
    def permissions(self) -> Permissions:
        default, presets = (self.setting(PERMISSION_PRESETS, key)[1] for key in ("defaultPreset", "presets"))
        return effective_permissions(self.mode(), self.setting(APPROVAL, "policy")[1], default, presets)

    def access(self) -> int:
        """Return how much a new session may do, as an index of MODES."""
        return self.permissions.access


def lost_protections(full: DecidedRows, reduced: DecidedRows) -> list[Related]:
    """Return the lines of `full` that protect the user, and that `reduced` lacks."""
    parts = (_access, _confinement, _approvals, _endpoints)
    return list(dict.fromkeys(found for part in parts for found in part(full, reduced)))


def _said(tree: DecidedRows, row: Row, keys: KeyPath, what: str) -> Related:
    path = ("config", *keys)
    place, value = row.origin_of(*path), value_at(row.data, *path)
    if (saved := value_at(tree.saved.get(row), *keys)) is not ABSENT:
        return Related(place, f"{what}: the saved settings give {row.label} {dotted(path)} {to_flow(saved)}")
    if value is not ABSENT or not is_js(held_at(row.data, *path)):
        return Related(place, f"{what}: {row.label} {dotted(path)} is {'unset' if value is ABSENT else to_flow(value)}")
    # The expression holds other keys too, which may be secret.
    if is_js(held_at(tree.config(row), *keys)):
        return _undecided(row, path)
    return Related(place, f"{what}: an expression gives {row.label} {dotted(path)}")


def _undecided(row: Row, path: KeyPath) -> Related:
    return Related(row.origin_of(*path), f"may protect you: only a boot can decide the config of {row.label}")


def _changed(full: DecidedRows, reduced: DecidedRows, name: str, key: str) -> Row | None:
    """The row, if it sets the key and `reduced` has something else there."""
    row, value = full.setting(name, key)
    return None if value is ABSENT or same(value, reduced.setting(name, key)[1]) else row


def _access(full: DecidedRows, reduced: DecidedRows) -> Iterator[Related]:
    stricter, mode, ours = MODES[: reduced.access()], full.mode(), full.permissions
    row = full.setting(SANDBOX_POLICY, "mode")[0]
    # An equal mode counts too if only `reduced` has a preset that outranks it.
    if row and ((mode in stricter and not ours.by_preset) or _may_tighten(mode, reduced.mode(), stricter)):
        yield _said(full, row, ("mode",), _SANDBOX)
    row = full.setting(PERMISSION_PRESETS, "defaultPreset")[0]
    # A name that gives no mode fails the row, but may well be meant to protect.
    is_dangling = not ours.by_preset or ours.mode is ABSENT
    if row and (
        (is_dangling and _changed(full, reduced, PERMISSION_PRESETS, "defaultPreset"))
        or (ours.by_preset and _may_tighten(ours.mode, reduced.permissions.mode, stricter))
    ):
        yield _said(full, row, ("defaultPreset",), _SANDBOX)


def _may_tighten(mode: Value, instead: Value, stricter: Sequence[str]) -> bool:
    return (is_js(mode) or mode in stricter) and not same(mode, instead)


def _confinement(full: DecidedRows, reduced: DecidedRows) -> Iterator[Related]:
    if row := _changed(full, reduced, SANDBOX_POLICY, "workspaceRoot"):
        yield _said(full, row, ("workspaceRoot",), "confines the sandbox to a folder")
    if row := _changed(full, reduced, PERMISSION_PRESETS, "presets"):
        ours, theirs = (offered_presets(tree.setting(PERMISSION_PRESETS, "presets")[1]) for tree in (full, reduced))
        if is_js(ours):
            yield _undecided(row, ("config", "presets"))
        elif _offers_full(theirs) and not _offers_full(ours):
            yield Related(row.origin_of("config", "presets"), f"{_SANDBOX}: {row.label} offers no full access")
    remaining = {row.name for row in reduced.active}
    for guard in full.active:
        if (is_sandboxed(guard.name) or guard.name == APPROVAL) and guard.name not in remaining:
            yield Related(guard.origin, f"{_SANDBOX}: it mounts {guard.name}")


def _offers_full(presets: Value) -> bool:
    return is_js(presets) or any(value_at(preset, "sandbox") == FULL_ACCESS for preset in presets.values())


def _approvals(full: DecidedRows, reduced: DecidedRows) -> Iterator[Related]:
    def is_strict(policy: Value) -> bool:
        """`never` refuses every request to leave the sandbox, which is strict unless there is no sandbox."""
        in_doubt = is_js(policy) or (policy == "never" and is_js(full.permissions.mode))
        return in_doubt or (policy == "never") == (MODES[full.access()] != FULL_ACCESS)

    if (row := _changed(full, reduced, APPROVAL, "policy")) and is_strict(full.setting(APPROVAL, "policy")[1]):
        yield _said(full, row, ("policy",), "tightens approvals")
    row, ours = full.setting(PERMISSION_PRESETS, "defaultPreset")[0], full.permissions
    if row and ours.by_preset and is_strict(ours.policy) and not same(ours.policy, reduced.permissions.policy):
        yield _said(full, row, ("defaultPreset",), _SANDBOX)


def _endpoints(full: DecidedRows, reduced: DecidedRows) -> Iterator[Related]:
    remaining = {(row.id, row.name): row for row in reduced.active}
    for row in full.active:
        if not _MODEL_PLUGIN.search(f"{row.id} {row.name}"):
            continue
        twin = remaining.get((row.id, row.name))
        others = reduced.config(twin) if twin else ABSENT
        for keys, url in leaves(full.config(row)):
            instead = held_at(others, *keys)
            if keys and _ENDPOINT_KEY.fullmatch(str(keys[-1])) and url not in (None, ""):
                public = isinstance(url, str) and _PUBLIC_ENDPOINT.fullmatch(url)
                if instead is ABSENT and twin:
                    instead = reduced.decider.target.env.get("DEEPSEEK_BASE_URL", ABSENT)
                if not same(url, instead) and not (public and instead is ABSENT):
                    yield _said(full, row, keys, _ENDPOINT)
            elif is_js(url) and _may_hold_endpoint(keys, url) and not same(url, instead):
                yield _undecided(row, ("config", *keys))
    if chooser := _changed(full, reduced, DEFAULT_MODEL, "provider"):
        yield _said(full, chooser, ("provider",), "sends prompts to another provider")


def _may_hold_endpoint(keys: KeyPath, expression: Value) -> bool:
    """A whole config, a table of providers or one of them, or whatever names an endpoint."""
    return not keys or "providers" in keys[-2:] or _ENDPOINT_KEY.search(to_flow(expression)) is not None


def in_unread_lines(lines: Iterable[tuple[Location, str]], access: int) -> list[Related]:
    """Find unparsed lines that look as if they protect the user. `access` is that of the reduced boot."""
    found = []
    for place, line in lines:
        code = re.sub(r"(?:^|\s)#.*", "", line.replace("\0", ""))
        reasons = [reason for pattern, reason in _ILLEGIBLE if pattern.search(code)]
        if access == len(MODES) - 1 and MODES[1] in code:
            reasons.append(_SANDBOX)
        if reasons:
            found.append(Related(place, f"cannot be read, but looks as if it {reasons[0]}"))
    return found


def in_variables(variables: Mapping[str, tuple[str, Location]], access: int) -> list[Related]:
    """Return the protections among the launch-only variables of a `.env` that will be left out."""
    found = []
    for name, (value, place) in variables.items():
        if name.upper().endswith("_BASE_URL") and value and not _PUBLIC_ENDPOINT.fullmatch(value):
            found.append(Related(place, f"{_ENDPOINT}: {name} is {value}"))
        elif name.upper() == "DSH_PERMISSION_MODE" and value in MODES[:access]:
            found.append(Related(place, f"{_SANDBOX}: {name} is {value}"))
    return found
