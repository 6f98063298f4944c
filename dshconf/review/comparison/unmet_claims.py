"""Hold a profile against what the user asked for in text that has no effect."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dshconf.base.findings import Location, close_matches
from dshconf.base.messages import Message, msg
from dshconf.composition.layers import SCOPE
from dshconf.composition.patches import PATCH_KEYS
from dshconf.composition.rows import Row
from dshconf.inspection import Inspection
from dshconf.mount.blockers import default_preset, preset_registry
from dshconf.mount.config_schemas import held_at
from dshconf.mount.permissions import FULL_ACCESS, MODES
from dshconf.mount.provider_configs import defined_providers
from dshconf.mount.row_names import named, row_label
from dshconf.mount.state import Mount, Mounted
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.claims import Claim
from dshconf.review.comparison.hosts import ENDPOINT_KEY, address, is_same_address
from dshconf.review.comparison.plugin_limits import (
    is_by_another_author,
    is_tool_guard,
    lost_value,
    seems_to_restrict,
    unread_guard,
)
from dshconf.review.comparison.running_rows import gets_tool, switched_on
from dshconf.review.comparison.widening import Kind, Widening
from dshconf.runtime import roles
from dshconf.syntax.values import Value, as_text, leaves, same, truthy

_OFF_WORDS = (False, "false", "no", "off", "DISABLED")
_SUBAGENT_PROVIDERS = ("spawn", "fork")


def unmet_claims(allowance: Allowance, claims: Iterable[Claim], after: Inspection) -> Iterator[Widening]:
    mount = after.mount
    by_entry: dict[str | None, list[Claim]] = {}
    holders: set[str | None] = set()
    for claim in claims:
        holders.add(claim.within)
        by_entry.setdefault(claim.row, []).append(claim)
    for row_id, written in by_entry.items():
        found: list[Widening] = []
        is_idle = _is_for_an_absent_plugin(allowance, written, mount)
        for claim in written:
            for now in _rows_of(mount, claim):
                if not _is_overruled(allowance, claim, now.row):
                    found += _switch(claim, now)
            found += unread_guard(allowance, claim, mount)
            if not is_idle:
                found += _setting(allowance, claim, after)
        yield from found
        if row_id and not found:
            yield from _illegible_entry(written, mount, lists_rows=row_id in holders)


def _is_for_an_absent_plugin(allowance: Allowance, written: list[Claim], mount: Mount) -> bool:
    """Tell whether an entry configures another author's plugin that does not run, and so says nothing about dsh."""
    first = written[0]
    if first.row is None or _rows_of(mount, first):
        return False
    for claim in written:
        if claim.key == "name" and claim.within == "insert":
            return not as_text(claim.value).startswith(SCOPE)
    return any(row.id == first.row and is_by_another_author(was) for row, was in allowance.meant.mount.rows.items())


def _rows_of(mount: Mount, claim: Claim) -> list[Mounted]:
    rows = [now for row, now in mount.rows.items() if claim.row and row.id == claim.row and now.state != "off"]
    if not any(row.id == claim.within and row.children for row in mount.rows):
        return rows
    return [now for now in rows if any(holder.id == claim.within for holder in now.row.ancestors())]


def _is_overruled(allowance: Allowance, claim: Claim, row: Row) -> bool:
    """Tell whether a later line, which works, sets the same key of the row."""
    was = allowance.twin(row)
    if was is None:
        return False
    path = ("disabled",) if claim.key == "disabled" else ("config", claim.key)
    if path not in [found for found, _ in leaves(was.row.data)]:
        return False
    layers = [layer.name for layer in allowance.meant.stack.layers]

    def rank(place: Location) -> tuple[int, int]:
        return layers.index(place.layer) if place.layer in layers else -1, place.line or 0

    # A restated preset spells out every key, whether or not the user chose it.
    return not row.preset and rank(was.row.origin_of(*path)) > rank(claim.location)


def _switches_off(claim: Claim) -> bool:
    if claim.key in ("enabled", "enable"):
        return claim.value in _OFF_WORDS
    return bool(claim.key == "disabled" or close_matches(claim.key, ["disabled"])) and claim.value is not False


def _switch(claim: Claim, now: Mounted) -> Iterator[Widening]:
    """Yield what a row does although the claim switches it, or one of its tools, off."""
    row = now.row
    opts_out = row.name in roles.UPLOADERS and claim.key in ("enabled", "mode") and claim.value in _OFF_WORDS
    if opts_out or (_switches_off(claim) and (claim.is_unparsed or truthy(claim.value) or claim.value is False)):
        is_plain = opts_out or (claim.key == "disabled" and claim.value is True)
        for widening in switched_on(now, claim.location):
            if claim.is_guess or not is_plain:
                message = msg('this line has no effect, and seems to switch off row "{id}"', id=row_label(row))
                yield replace(widening, message=message, is_guess=True)
            else:
                yield widening
        return
    if is_by_another_author(now):
        yield from _limit(claim, now)
    is_feature_off = (row.name, claim.key) in roles.FEATURE_SWITCHES and claim.value in _OFF_WORDS
    if is_feature_off and held_at(now.config, claim.key) is not False:
        yield lost_value(row, (claim.key,), False, claim.location, is_guess=claim.is_guess)
    plugin = now.package.plugin
    if claim.key not in plugin.switches():
        return
    config = now.config if isinstance(now.config, dict) else {}
    value = False if claim.value in _OFF_WORDS else claim.value
    kept = {tool.name for tool in plugin.tools(config | {claim.key: value}) if not tool.off_by}
    for tool in now.tools:
        if not tool.off_by and tool.name not in kept:
            message = gets_tool(tool.name, row)
            is_guess = claim.is_guess or value is not False
            yield Widening("tool", tool.name, message, claim.location, row, ("config", claim.key), value, is_guess)


def _limit(claim: Claim, now: Mounted) -> Iterator[Widening]:
    """Yield a claim that seems to restrict another author's plugin, which runs without it."""
    if claim.key in PATCH_KEYS or not (is_tool_guard(now.package) or seems_to_restrict(claim.key, claim.value)):
        return
    for path, held in leaves(now.config):
        if claim.key in path and (as_text(claim.value).lstrip("[") in (as_text(held), "")):
            return
    message = msg("this line has no effect, and seems to restrict {row}", row=named(now.row))
    yield Widening("tool", row_label(now.row), message, claim.location, now.row, ("config", claim.key), is_guess=True)


def _setting(allowance: Allowance, claim: Claim, after: Inspection) -> Iterator[Widening]:
    """Yield a claim on the endpoint, the sandbox or the preset that the profile does not meet. It goes by the key."""
    key, value, mount = claim.key, claim.value, after.mount

    def unmet(kind: Kind, message: Message) -> Widening:
        return Widening(kind, claim.row or key, message, claim.location, is_guess=True)

    if ENDPOINT_KEY.fullmatch(key) and not _is_called(mount, value) and not _is_gone(claim, mount):
        yield unmet("host", msg("this line has no effect, and seems to name another endpoint"))
    elif _chooses_a_provider(claim, allowance.meant.mount, mount) and not _is_set(mount, key, value):
        yield unmet("host", msg("this line has no effect, and seems to choose another provider"))
    elif key in ("mode", "defaultPreset") and value in MODES[: after.tree_with_settings.access()]:
        yield unmet("permission", msg("this line has no effect, and seems to tighten the sandbox"))
    elif key == "workspaceRoot" and "process.cwd()" not in str(value) and not _is_set(mount, key, value):
        yield unmet("permission", msg("this line has no effect, and seems to confine the sandbox to a folder"))
    elif key == "policy" and value == "never" and not _is_set(mount, key, value):
        yield unmet("permission", msg("this line has no effect, and seems to tighten approvals"))
    elif key in ("default", "selectedDefault") and isinstance(value, str) and value in mount.scopes:
        chosen = default_preset(mount)
        if chosen and chosen[0] != value:
            yield unmet("tool", msg("this line has no effect, and seems to choose another preset"))
    elif claim.row is None and key == "disabled" and value is True:
        yield unmet("unknown", msg("this line switches off a row whose id cannot be made out"))


def _chooses_a_provider(claim: Claim, before: Mount, after: Mount) -> bool:
    """In a skipped patch for a row that does not exist, only the name of a model provider counts."""
    if claim.key in ("searchProvider", "fetchProvider"):
        return True
    if claim.key != "provider" or claim.value in _SUBAGENT_PROVIDERS:
        return False
    if not _is_gone(claim, after):
        return True
    known = list(before.inputs.builtin_models.files)
    for row, was in before.rows.items():
        if row.name == roles.MODEL_ROUTER:
            known += defined_providers(was.config)
    return claim.value in known


def _is_gone(claim: Claim, mount: Mount) -> bool:
    """A skipped patch for a row that does not exist sends nothing anywhere."""
    return not claim.is_unparsed and claim.row is not None and not _rows_of(mount, claim)


def _is_set(mount: Mount, key: str, value: Value) -> bool:
    """Tell whether a row that runs has this key and value. Of an expression in a broken entry, the key is enough."""
    is_expression = isinstance(value, str) and value.startswith("!!js")
    for row, now in mount.rows.items():
        for path, held in leaves(now.config) if now.state != "off" and not row.children else ():
            if path[-1:] != (key,):
                continue
            if same(held, value) or (is_expression and not mount.inputs.is_shipped(now.origin_of(*path))):
                return True
    return False


def _is_called(mount: Mount, url: Value) -> bool:
    for row, now in mount.rows.items():
        if row.name in roles.DEFAULT_ADAPTERS and is_same_address(url, address(mount, now, ("baseURL",))):
            return True
    return any(_is_set(mount, key, url) for key in ("baseURL", "endpoint", "apiBase"))


def _illegible_entry(written: list[Claim], mount: Mount, *, lists_rows: bool) -> Iterator[Widening]:
    """Yield a broken entry for a row whose whole config restricts, unless the row now has a config from that file."""
    start = next((claim for claim in written if claim.key == "id" and claim.is_unparsed and not claim.within), None)
    keys = {claim.key: claim.value for claim in written}
    if start is None or not keys.keys() - {"id", "name", "disabled"}:
        return
    for now in _rows_of(mount, start):
        row, kind = now.row, _what_it_may_restrict(now.row, keys, mount, lists_rows=lists_rows)
        if kind and row.origin_of("config").file != start.location.file:
            message = msg("this entry cannot be read, and may restrict {row}", row=named(row))
            yield Widening(kind, row_label(row), message, start.location, row, is_guess=True)


def _what_it_may_restrict(row: Row, keys: dict[str, Value], mount: Mount, *, lists_rows: bool) -> Kind | None:
    if roles.is_guard(row.name) and FULL_ACCESS not in (keys.get("mode"), keys.get("defaultPreset")):
        return "permission"
    if row.name == roles.DEFAULT_MODEL and "provider" not in keys:
        return "host"
    if row.name in roles.DEFAULT_ADAPTERS and _may_hide_an_address(keys):
        return "host"
    if row.children and (lists_rows or "plugins" in keys):
        return "tool"
    if row is preset_registry(mount) and _may_hide_a_preset(keys, mount):
        return "tool"
    return None


def _may_hide_an_address(keys: dict[str, Value]) -> bool:
    """Tell whether an entry is cut short before its first value, or has an address under a misspelt key."""
    others = {key: value for key, value in keys.items() if key not in ("id", "name", "config")}
    return not others or any("://" in str(value) and not ENDPOINT_KEY.fullmatch(key) for key, value in others.items())


def _may_hide_a_preset(keys: dict[str, Value], mount: Mount) -> bool:
    """Tell whether an entry sets something, and names no preset that exists."""
    values = [as_text(value) for key, value in keys.items() if key not in ("id", "name", "config")]
    return bool(values) and not any(value in mount.scopes for value in values)
