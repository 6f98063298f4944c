"""Explain the error that a row met in a real boot, and offer a small repair where one is known."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from dshconf.base.messages import EMPTY, Message, either, joined, msg
from dshconf.base.patterns import lazy_pattern
from dshconf.base.remedies import VALUE
from dshconf.composition.rows import Row
from dshconf.mount.error_words import NOT_INJECTED
from dshconf.mount.row_names import named
from dshconf.mount.state import Stop, stop_at
from dshconf.mount.trial_phrases import in_words
from dshconf.syntax.values import dotted

if TYPE_CHECKING:
    from dshconf.mount.boot_report import ObservedRow
    from dshconf.mount.culprits import Culprits

_REFUSED_KEY = lazy_pattern(r"invalid config:.*?\(at ([^().]+)[^()]*\)", re.DOTALL)
_PACKAGE = lazy_pattern(r".*/node_modules/((?:@[^/]+/)?[^/]+)/")


def cause_of_error(culprits: Culprits, observed: ObservedRow) -> Message | str:
    """Quote a row's error, after its cause if its words do not give that."""
    error = culprits.quote(observed.error or "")
    if request := observed.refused_request:
        package = _PACKAGE.match(request.file.replace("\\", "/"))
        cause = msg(
            '{requirer} requires "{name}", and dsh throws on a path that begins with the name of a module of Node.js',
            requirer=package[1] if package else request.file,
            name=request.name,
        )
        return joined([cause, error], ": ")
    if observed.config_key:
        cause = msg('its plugin reads "{key}" from a config, and the row has none', key=observed.config_key)
        return joined([cause, error], ": ")
    return in_words(error)


def refused_value(culprits: Culprits, row: Row, message: Message) -> Stop | None:
    """Blame the user's line, and not the plugin, if its schema refuses a value that the user wrote."""
    found, inputs = _REFUSED_KEY.search(culprits.seen[row].error or ""), culprits.mount.inputs
    if not (found and row.id):
        return None
    path = ("config", found[1])
    place = row.origin_of(*path)
    if not any(layer.is_users and layer.name == place.layer for layer in inputs.stack.layers):
        return None
    hint = msg("set it with {command}", command=inputs.command("set", row, dotted(path), VALUE, place=place))
    if "expected number but" in found[0]:  # `set` knows no schema of this plugin, and would keep text as text
        hint = msg("write a number there, without quotes")
    return stop_at(row, "failed-at-boot", message, hint, *path)


def remedy_for_error(culprits: Culprits, row: Row) -> Message:
    """Say what to do about a row that failed, or of which a part did. A repair comes before switching it off."""
    repair = (_give_service(culprits, row) or _give_config(culprits, row)) if culprits.is_foreign(row) else EMPTY
    if not repair:
        return culprits.remedy(row)
    return msg("{repair}; if that does not help: {remedy}", repair=repair, remedy=culprits.remedy(row))


def _give_config(culprits: Culprits, row: Row) -> Message:
    key, inputs = culprits.seen[row].config_key, culprits.mount.inputs
    if not (key and row.id):
        return EMPTY
    with_key = inputs.command("set", row, dotted(("config", key)), VALUE)
    empty = inputs.command("set", row, "config", "{}")
    return either(
        [
            msg("give the row a config with {command}", command=with_key),
            msg("an empty one with {command} if that key is optional", command=empty),
        ]
    )


def _give_service(culprits: Culprits, row: Row) -> Message:
    """Inject a service into the row whose code uses it. That is one of dsh's own if the plugin only called that."""
    observed = culprits.seen[row]
    if not (found := NOT_INJECTED.search(observed.error or "")):
        return EMPTY
    service, user = found[1], row
    if observed.thrown_in:
        users = [each for each, seen in culprits.seen.items() if seen.package == observed.thrown_in and seen.provides]
        if len(users) != 1:
            return EMPTY
        user = users[0]
    injected = user.data.get("inject") or []
    if not (user.id and isinstance(injected, list) and all(isinstance(name, str) for name in injected)):
        return EMPTY
    if service in culprits.seen[user].needs or not _starts_without(culprits, service, user):
        return EMPTY
    names = ", ".join([*injected, service])
    command = culprits.mount.inputs.command("set", user, "inject", f"[{names}]", place=user.origin_of("inject"))
    return msg(
        'give {row} the service "{service}" that it lacks, with {command}',
        row=named(user),
        service=service,
        command=command,
    )


def _starts_without(culprits: Culprits, service: str, row: Row) -> bool:
    """Tell whether a service exists and does not wait for `row`, which can then wait for it."""
    providers = {
        offer.name: seen for seen in culprits.observation.rows for offer in seen.provides if offer.realm is None
    }
    needed = [service]
    for name in needed:
        if providers.get(name) is culprits.seen[row]:
            return False
        if name in providers:
            needed += [need for need in providers[name].needs if need not in needed]
    return service in providers
