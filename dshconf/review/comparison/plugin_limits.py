"""The limits that a plugin enforces in its code, and those that its config sets."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from dshconf.base.findings import Location
from dshconf.base.messages import msg
from dshconf.composition.rows import Row
from dshconf.mount.row_names import named, row_label
from dshconf.mount.state import Mount, Mounted
from dshconf.plugins.packages import Package
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.claims import Claim
from dshconf.review.comparison.widening import Widening
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, KeyPath, Value, dotted, leaves, same, value_at

# No catalog knows the config of another author's plugin. These keys and values are likely to restrict it.
_RESTRICTING_KEY = re.compile(
    r"allow|deny|denied|block|disable|exclude|forbid|read_?only|whitelist|blacklist|approv|confirm|permission"
    r"|restrict|sandbox|protect|redact|dry_?run|offline|local_?only|safe_?mode",
    re.IGNORECASE,
)
_RESTRICTING_WORD = re.compile(
    r"false|no|off|none|never|disabled|deny|ask|confirm|manual|strict|safe|local|offline|read[-_]?only", re.IGNORECASE
)


def is_by_another_author(mounted: Mounted) -> bool:
    """Tell whether a plugin is here, and is neither dsh's nor a copy of one of dsh's."""
    return mounted.package.kind in ("installed", "local")


def is_tool_guard(package: Package) -> bool:
    """Tell whether a plugin can refuse tool calls, or hide tools."""
    return package.guards_tools or package.plugin.name in roles.HOOK_RUNNERS


def names_a_limit(key: str) -> bool:
    return bool(_RESTRICTING_KEY.search(key))


def seems_to_restrict(key: str, value: Value) -> bool:
    if value is False or _RESTRICTING_KEY.search(key):
        return True
    return isinstance(value, str) and _RESTRICTING_WORD.fullmatch(value) is not None


def lost_limits(allowance: Allowance, was: Mounted, now: Mounted) -> Iterator[Widening]:
    """Yield the restricting values of the user's that a row runs without."""
    for path in _restricting_paths(allowance, was, now):
        value, place = value_at(was.config, *path), was.origin_of(*path)
        if value is not ABSENT and allowance.is_own(place) and not same(value, value_at(now.config, *path)):
            yield lost_value(now.row, path, value, place)


def lost_value(row: Row, path: KeyPath, value: Value, place: Location, *, is_guess: bool = False) -> Widening:
    key = ("config", *path)
    message = msg("{row} runs without your value of {key}", row=named(row), key=dotted(key))
    return Widening("tool", row_label(row), message, place, row, key, value, is_guess)


def _restricting_paths(allowance: Allowance, was: Mounted, now: Mounted) -> list[KeyPath]:
    paths: list[KeyPath] = []
    for plugin, key in (*roles.RESTRICTING_KEYS, *roles.FEATURE_SWITCHES):
        if plugin == now.row.name and value_at(was.config, key) is not True:
            paths.append((key,))
    users = [layer.name for layer in allowance.meant.stack.layers if layer.is_users]
    is_plugins_default = was.origin_of()[:2] == was.row.origin[:2] and was.row.origin.layer not in users
    if not is_by_another_author(now) or is_plugins_default:
        return paths
    if is_tool_guard(now.package) and isinstance(was.config, dict):
        return [(key,) for key in was.config]
    for path, value in leaves(was.config):
        keys = tuple(step for step in path if isinstance(step, str))
        if keys and path[: len(keys)] == keys and seems_to_restrict(dotted(keys), value):
            paths.append(keys)
    return list(dict.fromkeys(paths))


def lost_guards(allowance: Allowance, after: Mount) -> Iterator[Widening]:
    """Yield the plugins that could refuse tool calls, and that no longer run."""
    for row, was in allowance.meant.mount.rows.items():
        if was.state == "off" or not is_tool_guard(was.package):
            continue
        if row.preset and row.preset not in after.scopes:
            continue  # no session has the tools that it guarded
        if not _runs(after, row.name, row.id, row.preset):
            message = msg("{row} can refuse tool calls, and no longer runs", row=named(row))
            yield Widening("permission", row_label(row), message, row.origin)


def unread_guard(allowance: Allowance, claim: Claim, after: Mount) -> Iterator[Widening]:
    """Yield a plugin that can refuse tool calls, if the claim names one in an entry that does not parse."""
    name = claim.value
    if not (claim.is_unparsed and claim.key == "name" and isinstance(name, str) and claim.location.file):
        return
    if name.startswith(("./", "../")):
        name = os.path.join(os.path.dirname(claim.location.file), name)
    if is_tool_guard(allowance.meant.packages.find(name)) and not _runs(after, name, claim.row, None):
        message = msg("this entry cannot be read, and adds a plugin that can refuse tool calls")
        yield Widening("permission", claim.row or name, message, claim.location, is_guess=True)


def _runs(mount: Mount, name: str | None, row_id: str | None, preset: str | None) -> bool:
    """Tell whether a guard is on. It goes by its id too, since the name of a local file changes with its place."""
    for now in mount.session_rows(preset):
        is_same = now.row.name == name or (row_id is not None and now.row.id == row_id and is_tool_guard(now.package))
        if is_same and now.state != "off":
            return True
    return False
