"""What a boot would loosen if some of the user's configuration were left out of it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from dshconf.analysis.expressions.decide import Decider
from dshconf.analysis.switches import switch
from dshconf.composition.rows import Row
from dshconf.findings import Location, Related
from dshconf.syntax.values import ABSENT, KeyPath, Value, dotted, is_js, leaves, same, value_at
from dshconf.syntax.writer import to_flow

_SCOPE = "@deepseek-ai/dsh-"
ACCESS = ("read-only", "workspace-write", "danger-full-access")
_ACCESS_KEYS = {f"{_SCOPE}sandbox-policy": "mode", f"{_SCOPE}permission-presets": "defaultPreset"}
_SANDBOXING = (f"{_SCOPE}fs-sandbox", f"{_SCOPE}bash-sandbox", f"{_SCOPE}pwsh-sandbox", f"{_SCOPE}user-approval")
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
class Tree:
    """The rows of one boot, and the decider for its environment."""

    rows: Sequence[Row]
    decider: Decider

    def active(self) -> list[Row]:
        last = {(row.preset, row.id): row for row in self.rows if row.id}
        rows = (row for row in self.rows if not row.preset and (not row.id or last[None, row.id] is row))
        return [row for row in rows if switch(row, self.decider).position != "off"]

    def decided(self, value: Value) -> Value:
        """An expression that cannot be decided stays as it is, and so equals only itself."""
        decision = self.decider.decide(value) if is_js(value) else None
        return decision.value if decision and decision.outcome == "value" else value

    def setting(self, name: str, *path: str) -> tuple[Row | None, Value]:
        row = next((row for row in reversed(self.active()) if row.name == name), None)
        return row, self.decided(value_at(self.decided(row.data.get("config")), *path)) if row else ABSENT

    def access(self) -> int:
        """How much a new session may do, as an index of ACCESS."""
        values = [self.setting(name, key)[1] for name, key in _ACCESS_KEYS.items()]
        return next((ACCESS.index(value) for value in reversed(values) if value in ACCESS), len(ACCESS) - 1)


def widenings(full: Tree, reduced: Tree) -> list[Related]:
    """The lines of `full` that protect the user, and that `reduced` lacks."""
    return list(dict.fromkeys([*_sandbox(full, reduced), *_endpoints(full, reduced)]))


def _said(row: Row, path: KeyPath, what: str) -> Related:
    value = value_at(row.data, *path)
    return Related(
        row.origin_of(*path),
        f"{what}: {row.label} {dotted(path)} is {to_flow(value) if value is not ABSENT else 'unset'}",
    )


def _sandbox(full: Tree, reduced: Tree) -> Iterator[Related]:
    for name, key in _ACCESS_KEYS.items():
        row, value = full.setting(name, key)
        if not row or value is ABSENT or same(value, reduced.setting(name, key)[1]):
            continue
        if (ACCESS.index(value) < reduced.access()) if value in ACCESS else (is_js(value) or key != "mode"):
            yield _said(row, ("config", key), _SANDBOX)
    row, root = full.setting(f"{_SCOPE}sandbox-policy", "workspaceRoot")
    if row and root is not ABSENT and not same(root, reduced.setting(f"{_SCOPE}sandbox-policy", "workspaceRoot")[1]):
        yield _said(row, ("config", "workspaceRoot"), "confines the sandbox to a folder")
    row, presets = full.setting(f"{_SCOPE}permission-presets", "presets")
    offered = reduced.setting(f"{_SCOPE}permission-presets", "presets")[1]
    if (
        row
        and isinstance(presets, dict)
        and ACCESS[-1] in to_flow(offered or {})
        and ACCESS[-1] not in to_flow(presets)
    ):
        yield Related(row.origin_of("config", "presets"), f"{_SANDBOX}: {row.label} offers no full access")
    row, policy = full.setting(f"{_SCOPE}user-approval", "policy")
    # `never` refuses every request to leave the sandbox, which is strict unless there is no sandbox.
    strict = policy is not ABSENT and (policy == "never") == (full.access() < len(ACCESS) - 1)
    if row and strict and not same(policy, reduced.setting(f"{_SCOPE}user-approval", "policy")[1]):
        yield _said(row, ("config", "policy"), "tightens approvals")
    remaining = {row.name for row in reduced.active()}
    for guard in full.active():
        if guard.name in _SANDBOXING and guard.name not in remaining:
            yield Related(guard.origin, f"{_SANDBOX}: it mounts {guard.name}")


def _endpoints(full: Tree, reduced: Tree) -> Iterator[Related]:
    remaining = {(row.id, row.name): row for row in reduced.active()}
    active = full.active()
    row: Row | None
    for row in active:
        if not _MODEL_PLUGIN.search(f"{row.id} {row.name}"):
            continue
        twin = remaining.get((row.id, row.name))
        for path, value in leaves(row.data.get("config"), ("config",)):
            if _ENDPOINT_KEY.fullmatch(str(path[-1])) and (url := full.decided(value)) not in (ABSENT, None, ""):
                public = isinstance(url, str) and _PUBLIC_ENDPOINT.fullmatch(url)
                instead = reduced.decided(value_at(twin.data, *path)) if twin else ABSENT
                if instead is ABSENT and twin:
                    instead = reduced.decider.target.env.get("DEEPSEEK_BASE_URL", ABSENT)
                if not same(url, instead) and not (public and instead is ABSENT):
                    yield _said(row, path, _ENDPOINT)
    row, provider = full.setting(f"{_SCOPE}agent-default-model", "provider")
    if (
        row
        and provider is not ABSENT
        and not same(provider, reduced.setting(f"{_SCOPE}agent-default-model", "provider")[1])
    ):
        yield _said(row, ("config", "provider"), "sends prompts to another provider")


def in_unread_lines(lines: Iterable[tuple[Location, str]], access: int) -> list[Related]:
    """Lines that could not be parsed, but look as if they protect the user. `access` is that of the reduced boot."""
    found = []
    for place, line in lines:
        code = re.sub(r"(?:^|\s)#.*", "", line.replace("\0", ""))
        reasons = [reason for pattern, reason in _ILLEGIBLE if pattern.search(code)]
        if access == len(ACCESS) - 1 and ACCESS[1] in code:
            reasons.append(_SANDBOX)
        if reasons:
            found.append(Related(place, f"cannot be read, but looks as if it {reasons[0]}"))
    return found


def in_variables(variables: Mapping[str, tuple[str, Location]], access: int) -> list[Related]:
    """Launch-only variables of a `.env` that will be left out."""
    found = []
    for name, (value, place) in variables.items():
        if name.upper().endswith("_BASE_URL") and value and not _PUBLIC_ENDPOINT.fullmatch(value):
            found.append(Related(place, f"{_ENDPOINT}: {name} is {value}"))
        elif name.upper() == "DSH_PERMISSION_MODE" and value in ACCESS[:access]:
            found.append(Related(place, f"{_SANDBOX}: {name} is {value}"))
    return found
