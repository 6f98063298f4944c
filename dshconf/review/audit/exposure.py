"""What leaves the machine unasked, and who can reach dsh."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.base.messages import Message, listing, msg
from dshconf.base.patterns import lazy_pattern
from dshconf.mount.row_names import named
from dshconf.mount.state import Mounted
from dshconf.review.audit.addresses import is_loopback
from dshconf.review.audit.deployment import Deployment, EffectiveSetting
from dshconf.review.audit.model import Fact, Risk
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, JS_KEY, Value, as_text, is_js, is_mapping, truthy, value_at

_MODEL_ENDPOINT, _COLLECTOR = msg("the model endpoint"), msg("a collector")
# For each kind of upload that `enabled` switches: its rule, what is sent, and who gets it.
_UPLOADS: dict[roles.Upload, tuple[str, Message, Message]] = {
    "session-events": ("session-upload", msg("the session's events"), _MODEL_ENDPOINT),
    "package-names": ("package-upload", msg("the names of installed packages"), _MODEL_ENDPOINT),
    "usage": ("telemetry", msg("usage statistics"), _COLLECTOR),
}
_SENT_LOGS = {"FEEDBACK_ONLY": msg("a session's log when its user gives feedback"), "FULL": msg("every session's log")}
_FREE_PORT = "(a free port)"  # as snapshots store it
# The shipped way to take a value from the command line, with or without a fallback.
_FROM_FLAG = lazy_pattern(r"""\s*ctx\.web(?:Startup|Runtime)\.\w+(?:\s*\?\?\s*(?:(\d+)|['"]([^'"\\]*)['"]))?\s*""")
_FLAG_HOSTS = lazy_pattern(r"\.\.\.ctx\.web(?:Startup|Runtime)\.trustedHosts")


def uploads(deployment: Deployment) -> Iterator[Fact | Risk]:
    for plugin, kind in roles.UPLOADERS.items():
        for mounted in deployment.of(plugin):
            if kind == "session-logs":
                yield from _log_upload(deployment, mounted)
            else:
                yield from _upload(deployment, mounted, kind)


def _upload(deployment: Deployment, mounted: Mounted, kind: roles.Upload) -> Iterator[Fact | Risk]:
    row, switch = mounted.row, deployment.setting(mounted, "enabled")
    if switch.value is False or mounted.is_broken:
        return
    rule, data, receiver = _UPLOADS[kind]
    is_sure = not switch.doubt and mounted.state != "unknown"
    if is_sure:
        yield Fact("uploads", msg("{data}, to {receiver}", data=data, receiver=receiver))
        title = msg("{row} sends {data} to {receiver}", row=named(row), data=data, receiver=receiver)
    else:
        yield Fact("uploads", msg("perhaps {data}, to {receiver}", data=data, receiver=receiver))
        title = msg("{row} may send {data} to {receiver}", row=named(row), data=data, receiver=receiver)
    message = msg("{risk}; DSH_TELEMETRY_DISABLED does not stop it", risk=title)
    place = switch.location if switch.written else row.origin
    yield Risk(rule, title, place, deployment.switch_off(row), row, message, values=("on" if is_sure else "unknown",))


def _log_upload(deployment: Deployment, mounted: Mounted) -> Iterator[Fact | Risk]:
    row, mode = mounted.row, deployment.setting(mounted, "mode")
    name = as_text(mode.value)
    if mode.doubt:
        name, logs = "unknown-mode", msg("perhaps sessions' logs")
    elif name in _SENT_LOGS:
        logs = _SENT_LOGS[name]
    else:
        return
    title = msg("{row} sends a collector {logs}", row=named(row), logs=logs)
    hint = msg(
        "set DSH_TELEMETRY_DISABLED=1, or use {command}", command=deployment.mount.inputs.command("disable", row)
    )
    yield Fact("uploads", msg("{data}, to {receiver}", data=logs, receiver=_COLLECTOR))
    yield Risk("telemetry", title, mode.location, hint, row, values=(name,))


def listeners(deployment: Deployment) -> Iterator[Fact | Risk]:
    for mounted in deployment.of(*roles.LISTENERS):
        yield from _listener(deployment, mounted)
    for mounted in deployment.of(*roles.HOST_CHECKERS):
        hosts = deployment.setting(mounted, "trustedHosts")
        names = hosts.value
        if hosts.doubt and (names := _without_flags(hosts)) is None:
            yield hosts.undecided()
        elif isinstance(names, list) and names:
            values = tuple(map(as_text, names))
            shown, hint = listing(values, limit=20), msg("list only names that you control")
            title = msg("{row} accepts browsers that reach dsh as {hosts}", row=named(mounted.row), hosts=shown)
            yield Fact("listens", msg("trusts the host names {hosts}", hosts=shown), True)
            yield Risk("trusted-hosts", title, hosts.location, hint, mounted.row, values=values)


def _listener(deployment: Deployment, mounted: Mounted) -> Iterator[Fact | Risk]:
    row, settings = mounted.row, [deployment.setting(mounted, key) for key in ("host", "port", "tls")]
    host, port, tls = (_without_flags(setting) if setting.doubt else setting.value for setting in settings)
    if not isinstance(host, str):
        if settings[0].doubt:
            yield settings[0].unknown("listens")
            yield settings[0].undecided()
        return
    stack = deployment.mount.inputs.stack
    app = stack.runtime.app_for(stack.profile.name)
    if app and app.port is not None and settings[1].doubt and port is not None:  # the app passes --port
        port = app.port or _FREE_PORT
    shown_host = f"[{host}]" if ":" in host else host
    stored = f"{shown_host}:{port}" if isinstance(port, int | str) else shown_host
    address = msg("{host}:(a free port)", host=shown_host) if port == _FREE_PORT else stored

    def fact(text: Message, *, alarming: bool) -> Fact:
        if settings[0].doubt and not app:
            text = msg("{fact}, unless dsh is started with --host", fact=text)
        return Fact("listens", text, alarming)

    if is_loopback(host):
        yield fact(msg("{address}, for this machine only", address=address), alarming=False)
        return
    # A certificate's path is often an expression that we cannot decide, while the key itself is plainly there.
    written = value_at(row.data, "config", "tls")
    takes_tls = value_at(mounted.package.plugin.schema, "properties", "tls") is not ABSENT
    if takes_tls and (truthy(tls) or is_mapping(written)):
        yield fact(msg("{address}, for other machines, with TLS", address=address), alarming=True)
        rule = "open-listener"
        title = msg("{row} listens on {address}, with TLS", row=named(row), address=address)
    else:
        yield fact(msg("{address}, for other machines, without TLS", address=address), alarming=True)
        rule = "listener-without-tls"
        title = msg("{row} listens on {address}, without TLS", row=named(row), address=address)
    message = msg("{risk}, where other machines can reach an agent that runs commands", risk=title)
    if host in ("0.0.0.0", "::") and stack.runtime.behaviour.refuses_wildcard_host:
        message = msg("{risk}; this dsh refuses a wildcard address, and will not start", risk=title)
    hint = msg("listen on 127.0.0.1, behind a tunnel or a proxy that has TLS")
    yield Risk(rule, title, settings[0].location, hint, row, message, values=(stored,))


def _without_flags(setting: EffectiveSetting) -> Value:
    """What a value that follows the command line is when no flag is given. None for any other expression."""
    expression = value_at(setting.row.data, *setting.path)
    source = as_text(expression[JS_KEY]) if is_js(expression) else ""
    if found := _FROM_FLAG.fullmatch(source):
        return found[1] or found[2] or ABSENT
    literal = r"""['"]([^'"\\]*)['"]"""
    if re.fullmatch(r"\s*\[[\s,]*\]\s*", re.sub(literal, "", _FLAG_HOSTS.sub("", source))):
        return re.findall(literal, source)
    return None
