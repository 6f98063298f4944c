"""What leaves the machine unasked, and who can reach dsh."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.analysis.audit.addresses import is_loopback
from dshconf.analysis.audit.deployment import Deployment, Setting
from dshconf.analysis.audit.model import Fact, Risk
from dshconf.analysis.mounting.model import Mounted, named
from dshconf.hints import phrase
from dshconf.installation.runtime import roles
from dshconf.messages import listing
from dshconf.syntax.values import ABSENT, JS_KEY, Value, as_text, is_js, is_mapping, truthy, value_at

# For each kind of upload that `enabled` switches: its rule, what is sent, and where.
_UPLOADS: dict[roles.Upload, tuple[str, str, str]] = {
    "session-events": ("session-upload", "the session's events", "to the model endpoint"),
    "package-names": ("package-upload", "the names of installed packages", "to the model endpoint"),
    "usage": ("telemetry", "usage statistics", "to a collector"),
}
_TELEMETRY_MODES = {"FEEDBACK_ONLY": "a session's log when its user gives feedback", "FULL": "every session's log"}
# The shipped way to take a value from the command line, with or without a fallback.
_FROM_FLAG = re.compile(r"""\s*ctx\.web(?:Startup|Runtime)\.\w+(?:\s*\?\?\s*(?:(\d+)|['"]([^'"\\]*)['"]))?\s*""")
_FLAG_HOSTS = re.compile(r"\.\.\.ctx\.web(?:Startup|Runtime)\.trustedHosts")


def uploads(deployment: Deployment) -> Iterator[Fact | Risk]:
    for plugin, kind in roles.UPLOADERS.items():
        for mounted in deployment.of(plugin):
            yield from (
                _log_upload(deployment, mounted) if kind == "session-logs" else _upload(deployment, mounted, kind)
            )


def _upload(deployment: Deployment, mounted: Mounted, kind: roles.Upload) -> Iterator[Fact | Risk]:
    row, switch = mounted.row, deployment.setting(mounted, "enabled")
    if switch.value is False or mounted.is_broken:
        return
    (rule, what, where), unsure = _UPLOADS[kind], switch.doubt or mounted.state == "unknown"
    title = f"{named(row)} {'may send' if unsure else 'sends'} {what} {where}"
    hint = phrase("switch it off with ", deployment.mount.inputs.command("disable", row))
    place = switch.location if switch.written else row.origin
    yield Fact("uploads", f"{'perhaps ' if unsure else ''}{what}, {where}")
    yield Risk(
        rule,
        title,
        place,
        hint,
        row,
        "; DSH_TELEMETRY_DISABLED does not stop it",
        values=("unknown" if unsure else "on",),
    )


def _log_upload(deployment: Deployment, mounted: Mounted) -> Iterator[Fact | Risk]:
    row, mode = mounted.row, deployment.setting(mounted, "mode")
    if sent := "perhaps sessions' logs" if mode.doubt else _TELEMETRY_MODES.get(as_text(mode.value)):
        hint = phrase("set DSH_TELEMETRY_DISABLED=1, or use ", deployment.mount.inputs.command("disable", row))
        yield Fact("uploads", f"{sent}, to a collector")
        yield Risk(
            "telemetry",
            f"{named(row)} sends a collector {sent}",
            mode.location,
            hint,
            row,
            values=("unknown-mode" if mode.doubt else as_text(mode.value),),
        )


def listeners(deployment: Deployment) -> Iterator[Fact | Risk]:
    for mounted in deployment.of(*roles.LISTENERS):
        yield from _listener(deployment, mounted)
    for mounted in deployment.of(*roles.HOST_CHECKERS):
        hosts = deployment.setting(mounted, "trustedHosts")
        names = hosts.value
        if hosts.doubt and (names := _without_flags(hosts)) is None:
            yield hosts.undecided()
        elif isinstance(names, list) and names:
            shown = listing(map(as_text, names), limit=20)
            title = f"{named(mounted.row)} accepts browsers that reach dsh as {shown}"
            yield Fact("listens", f"trusts the host names {shown}", True)
            yield Risk(
                "trusted-hosts",
                title,
                hosts.location,
                "list only names that you control",
                mounted.row,
                values=tuple(map(as_text, names)),
            )


def _listener(deployment: Deployment, mounted: Mounted) -> Iterator[Fact | Risk]:
    row, settings = mounted.row, [deployment.setting(mounted, key) for key in ("host", "port", "tls")]
    host, port, tls = (_without_flags(setting) if setting.doubt else setting.value for setting in settings)
    if not isinstance(host, str):
        if settings[0].doubt:
            yield Fact("listens", f"unknown: {settings[0].doubt}", True)
            yield settings[0].undecided()
        return
    stack = deployment.mount.inputs.stack
    app = stack.runtime.app_for(stack.profile.name)
    if app and app.port is not None and settings[1].doubt and port is not None:  # the app passes --port
        port = app.port or "(a free port)"
    address = f"[{host}]" if ":" in host else host
    address += f":{port}" if isinstance(port, int | str) else ""
    flag = ", unless dsh is started with --host" if settings[0].doubt and not app else ""
    if is_loopback(host):
        yield Fact("listens", f"{address}, for this machine only{flag}")
        return
    # A certificate's path is often an expression that we cannot decide, while the key itself is plainly there.
    written = value_at(row.data, "config", "tls")
    secure = truthy(tls) or is_mapping(written)
    secure = secure and value_at(mounted.package.plugin.schema, "properties", "tls") is not ABSENT
    title = f"{named(row)} listens on {address}, {'with' if secure else 'without'} TLS"
    detail = ", where other machines can reach an agent that runs commands"
    if host in ("0.0.0.0", "::") and stack.runtime.behaviour.refuses_wildcard_host:
        detail = "; this dsh refuses a wildcard address, and will not start"
    hint = "listen on 127.0.0.1, behind a tunnel or a proxy that has TLS"
    yield Fact("listens", f"{address}, for other machines, {'with' if secure else 'without'} TLS{flag}", True)
    yield Risk(
        "open-listener" if secure else "listener-without-tls",
        title,
        settings[0].location,
        hint,
        row,
        detail,
        values=(address,),
    )


def _without_flags(setting: Setting) -> Value:
    """What a value that follows the command line is when no flag is given. None for any other expression."""
    expression = value_at(setting.row.data, *setting.path)
    source = as_text(expression[JS_KEY]) if is_js(expression) else ""
    if found := _FROM_FLAG.fullmatch(source):
        return found[1] or found[2] or ABSENT
    literal = r"""['"]([^'"\\]*)['"]"""
    if re.fullmatch(r"\s*\[[\s,]*\]\s*", re.sub(literal, "", _FLAG_HOSTS.sub("", source))):
        return re.findall(literal, source)
    return None
