"""Work out what each entry of a backup would add to today's patch, in which the user's later settings win."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.patches import inserted_rows
from dshconf.runtime.roles import MCP_CLIENT
from dshconf.secrets.names import is_secret_place
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, is_mapping, same, truthy, value_at

_DESTINATION = re.compile(r"(?i).*(?:url|endpoint|host|Env)|apiBase|provider|model|command")


class Addition(NamedTuple):
    """What is not back of one entry."""

    rows: tuple[int, ...] = ()  # by their places under `insert`
    keys: tuple[str, ...] = ()  # that today's patch does not set for the row
    config: Value = ABSENT  # today's config for the row, with the keys that only the backup has
    is_overruled: bool = False  # today's patch has something else in the place of a part of it

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self.keys) and self.config is ABSENT


def additions(backup: Sequence[Mapping], today: Sequence[Mapping]) -> list[Addition]:
    """Return an addition for each entry of the backup."""
    rows = [row for patch in today for row in inserted_rows(patch)]
    found = []
    for entry in backup:
        if any(same(entry, patch) for patch in today):
            found.append(Addition())
        elif isinstance(entry.get("insert"), list) and entry["insert"]:
            found.append(_new_rows(entry["insert"], rows))
        elif not truthy(entry.get("id")):
            found.append(Addition(keys=tuple(entry)))
        elif any(same(value_at(row, "id"), entry["id"]) for row in rows):
            found.append(Addition(is_overruled=True))  # it was written for another row than today's of that id
        else:
            found.append(_new_keys(entry, backup, today))
    return found


def patches_for(row_id: Value, patches: Sequence[Mapping]) -> list[Mapping]:
    return [patch for patch in patches if same(patch.get("id"), row_id) and not truthy(patch.get("insert"))]


def _new_rows(old: list[Value], today: list[Value]) -> Addition:
    new, is_overruled = [], False
    for number, row in enumerate(old):
        twins = [other for other in today if _is_twin(row, other)]
        if not twins:
            new.append(number)
        elif not any(same(row, twin) for twin in twins):
            is_overruled = True
    return Addition(rows=tuple(new), is_overruled=is_overruled)


def _is_twin(row: Value, other: Value) -> bool:
    """Two MCP servers of one name would claim the same tools, whatever their ids."""
    if value_at(row, "name") == value_at(other, "name") == MCP_CLIENT:
        server = value_at(row, "config", "serverName")
        if isinstance(server, str) and server == value_at(other, "config", "serverName"):
            return True
    if truthy(value_at(row, "id")):
        return same(value_at(row, "id"), value_at(other, "id"))
    return same(row, other)


def _new_keys(entry: Mapping, backup: Sequence[Mapping], today: Sequence[Mapping]) -> Addition:
    now = {key: value for patch in patches_for(entry["id"], today) for key, value in patch.items()}
    keys = tuple(key for key in entry if key not in now and key not in ("id", "name"))
    differing = [key for key in entry if key in now and not same(entry[key], now[key])]
    if "config" not in differing:
        return Addition(keys=keys, is_overruled=bool(differing))
    configured = [patch for patch in patches_for(entry["id"], backup) if "config" in patch]
    if entry is not configured[-1] or any(same(patch["config"], now["config"]) for patch in configured):
        return Addition(keys=keys, is_overruled=True)
    config = _filled(now["config"], entry["config"], ())
    is_overruled = differing != ["config"] or not _holds(config, entry["config"])
    return Addition((), keys, ABSENT if same(config, now["config"]) else config, is_overruled)


def _filled(now: Value, old: Value, path: KeyPath) -> Value:
    """Add the keys that only `old` has. A config replaces another one whole, so they would be lost otherwise.

    Settings with an address, a model or a secret of their own stay as they are: a key must not reach another host.
    """
    if not (is_mapping(now) and is_mapping(old)):
        return now
    for key, value in now.items():
        is_telling = _DESTINATION.fullmatch(key) or key in ("headers", "env") or is_secret_place((*path, key))
        if is_telling and not same(value, old.get(key, ABSENT)):
            return now
    filled = {key: _filled(value, old.get(key, ABSENT), (*path, key)) for key, value in now.items()}
    return filled | {key: value for key, value in old.items() if key not in now}


def _holds(whole: Value, part: Value) -> bool:
    if is_mapping(whole) and is_mapping(part):
        return all(_holds(whole.get(key, ABSENT), value) for key, value in part.items())
    return same(whole, part)
