"""Explain an MCP server that gave a real boot no tools, in its own last words."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from dshconf.base.messages import joined, msg
from dshconf.base.patterns import lazy_pattern
from dshconf.base.remedies import Option
from dshconf.mount.error_words import COLOUR
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, Stop, stop_at
from dshconf.secrets.masking import Secrets
from dshconf.secrets.names import is_secret_place
from dshconf.syntax.values import leaves, value_at

if TYPE_CHECKING:
    from dshconf.mount.boot_report import ObservedRow

# What Node.js and Python print around an error's message.
_TRACE = lazy_pattern(r"\s|[{}\^]|Node\.js v\d|Traceback \(most|Require stack:|\S+:\d+$|$")
_LAST_LINES = 3


def server_fault(mount: Mount, mounted: Mounted, observed: ObservedRow) -> Stop | None:
    """Report a server that exited, never answered, or could not be used. dsh only logs that."""
    server, row = observed.server, mounted.row
    if not mounted.tool_prefix:
        return None

    is_remote = value_at(mounted.config, "transport") == "streamable-http"
    hint = msg("run its command by hand, and correct what fails")
    if is_remote:
        hint = msg("check that it runs at this address")
    if server and server.waited is not None:
        message = msg(
            "the MCP server of {row} gave no answer in {seconds} s, and dsh waits for it at each start",
            row=named(row),
            seconds=server.waited,
        )
        hint = joined([hint, msg("if it is only slow, allow it longer with {option}", option=Option("timeout"))], "; ")
    elif server and server.signal:
        message = msg("the MCP server of {row} was ended by {signal}", row=named(row), signal=server.signal)
    elif server and server.status is not None:
        message = msg("the MCP server of {row} exited with status {status}", row=named(row), status=server.status)
    elif observed.complaints:
        error = mount.quote(_masked(mounted, observed.complaints[0].partition("): ")[2]))
        message = msg("the MCP server of {row} could not be used: {error}", row=named(row), error=error)
    else:
        return None
    if server and (said := _last_words(mounted, server.output)):
        message = joined([message, msg("its last words: {output}", output=mount.quote(said))], "; ")
    stop = stop_at(row, "mcp-server-fails", message, hint, "config", "url" if is_remote else "command")
    return replace(stop, package=mount.inputs.third_party_at(stop.location))


def _last_words(mounted: Mounted, output: str) -> str:
    lines = _masked(mounted, COLOUR.sub("", output)).splitlines()
    telling = [line for line in lines if not _TRACE.match(line)] or [line for line in lines if line.strip()]
    return " / ".join(list(dict.fromkeys(line.strip() for line in telling))[-_LAST_LINES:])


def _masked(mounted: Mounted, text: str) -> str:
    """Mask what the row hands its server. Those values are secret by their place, which a server's words lack."""
    secrets = Secrets()
    for path, value in leaves(mounted.config):
        if isinstance(value, str) and is_secret_place(path):
            for part in (value, *value.split()[1:]):  # as in "Bearer TOKEN"
                secrets.remember(part)
    return secrets.scrub(text)
