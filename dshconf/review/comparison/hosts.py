"""The hosts to which a change sends keys, prompts and searches, and those that it lets in."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.base.findings import Location
from dshconf.base.messages import Message, msg
from dshconf.composition.rows import Row
from dshconf.mount.config_schemas import held_at
from dshconf.mount.provider_configs import defined_providers
from dshconf.mount.row_names import named, row_label
from dshconf.mount.state import Mount, Mounted
from dshconf.review.audit.addresses import is_loopback
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.running_rows import is_off
from dshconf.review.comparison.widening import Widening, key_of
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, KeyPath, Value, dotted, is_js, leaves, same

ENDPOINT_KEY = re.compile(r"base_?url|endpoint|api_?base", re.IGNORECASE)
_CHOICES = {
    roles.DEFAULT_MODEL: ("provider",),
    roles.ACP_SERVER: ("provider",),
    roles.WEB: ("searchProvider", "fetchProvider"),
}


def widened_hosts(allowance: Allowance, after: Mount) -> Iterator[Widening]:
    before = allowance.meant.mount
    is_same_runtime = before.inputs.stack.runtime.version == after.inputs.stack.runtime.version
    for row, now in after.rows.items():
        was = allowance.twin(row)
        if now.state == "off" or was is None or is_off(before, was) or row.children:
            continue
        for path, message in _changes(before, was, after, now):
            place = _origin(allowance, was, path)
            is_stock = not allowance.is_own(place) and after.inputs.is_shipped(now.origin_of(*path))
            if is_same_runtime or not is_stock:
                allowed = address(before, was, path)
                yield Widening("host", row_label(row), message, place, row, ("config", *path), allowed)
    yield from _provider_of_another_row(allowance, after)


def _provider_of_another_row(allowance: Allowance, after: Mount) -> Iterator[Widening]:
    """Yield a choice of provider whose row is gone, as when the user had inserted it in place of dsh's."""
    was, provider = allowance.meant.tree_with_settings.setting(roles.DEFAULT_MODEL, "provider")
    if was is None or provider in (ABSENT, roles.DEFAULT_PROVIDER):
        return
    choosers = [now for now in after.scopes[None] if now.row.name == roles.DEFAULT_MODEL and now.state != "off"]
    if not any(key_of(now.row) == key_of(was) or same(held_at(now.config, "provider"), provider) for now in choosers):
        message = _other_provider(was, "provider")
        yield Widening("host", row_label(was), message, was.origin_of("config", "provider"))


def _other_provider(row: Row, key: str) -> Message:
    return msg("requests go to another provider than config.{key} of {row} named", key=key, row=named(row))


def address(mount: Mount, mounted: Mounted, path: KeyPath) -> Value:
    """Return the value of a key, or for a known endpoint that is not set, that of its variable or its default."""
    value, known = held_at(mounted.config, *path), roles.ENDPOINTS.get(mounted.row.name or "")
    if value in (ABSENT, "") and known and known.key == path:
        return mount.inputs.decider.target.env.get(known.variable or "") or known.default or ABSENT
    return value


def _origin(allowance: Allowance, was: Mounted, path: KeyPath) -> Location:
    known, environment = roles.ENDPOINTS.get(was.row.name or ""), allowance.meant.environment
    if known and held_at(was.config, *path) is ABSENT and known.variable not in environment.inherited:
        for file in environment.files:
            if known.variable in file.assignments:
                return file.location(known.variable or "")
    return was.origin_of(*path)


def _changes(before: Mount, was: Mounted, after: Mount, now: Mounted) -> Iterator[tuple[KeyPath, Message]]:
    row = now.row
    for path in _address_keys(was, now):
        if not is_same_address(address(before, was, path), address(after, now, path)):
            key = dotted(("config", *path))
            yield path, msg("{row} sends its requests to another address than {key} gave", row=named(row), key=key)
    for key in _CHOICES.get(row.name or "", ()):
        chosen = held_at(was.config, key)
        if chosen is not ABSENT and not same(chosen, held_at(now.config, key)):
            yield (key,), _other_provider(row, key)
    host = held_at(now.config, "host")
    is_open = row.name in roles.LISTENERS and isinstance(host, str) and not is_loopback(host)
    if is_open and host != held_at(was.config, "host"):
        yield ("host",), msg("{row} listens for other machines", row=named(row))


def _address_keys(was: Mounted, now: Mounted) -> list[KeyPath]:
    """A provider that is gone gets no requests, so only those that remain are compared."""
    if now.row.name == roles.MODEL_ROUTER:
        return [("providers", name, "baseURL") for name in defined_providers(now.config)]
    known = roles.ENDPOINTS.get(now.row.name or "")
    paths: list[KeyPath] = [known.key] if known and now.row.name not in roles.UPLOADERS else []
    if not known:
        for config in (was.config, now.config):
            paths += [path for path, _ in leaves(config) if path and ENDPOINT_KEY.fullmatch(str(path[-1]))]
    return list(dict.fromkeys(paths))


def is_same_address(one: Value, other: Value) -> bool:
    """Any path on DeepSeek's own host counts as the same. On a gateway, the path may choose who is behind it."""
    if is_js(one) or not (isinstance(one, str) and isinstance(other, str)):
        return same(one, other)
    public = f"{roles.ENDPOINTS[roles.DEFAULT_ADAPTERS[0]].default}/"
    urls = {f"{url.rstrip('/')}/" for url in (one, other)}
    return len(urls) == 1 or all(url.startswith(public) for url in urls)
