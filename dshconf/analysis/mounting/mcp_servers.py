"""Explain an MCP server that gave a real boot no tools, in its own last words."""

from __future__ import annotations

import re
from dataclasses import replace

from dshconf.analysis.mounting.boot_report import ObservedRow
from dshconf.analysis.mounting.model import LONGEST_ERROR, Mount, Mounted, Stop, named, stop_at
from dshconf.analysis.secrets.masking import Secrets
from dshconf.analysis.secrets.names import is_secret_place
from dshconf.hints import Hint, Option, phrase
from dshconf.syntax.values import leaves, value_at

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# What Node.js and Python print around an error's message.
_TRACE = re.compile(r"\s|[{}\^]|Node\.js v\d|Traceback \(most|Require stack:|\S+:\d+$|$")
_LAST_LINES = 3


def server_fault(mount: Mount, mounted: Mounted, observed: ObservedRow) -> Stop | None:
    """Report a server that exited, never answered, or could not be used. dsh only logs that."""
    server, row = observed.server, mounted.row
    if not mounted.package.plugin.tool_prefix(mounted.config):
        return None
    is_remote = value_at(mounted.config, "transport") == "streamable-http"
    hint: Hint = (
        "check that it runs at this address" if is_remote else "run its command by hand, and correct what fails"
    )
    said = _last_words(mounted, server.output) if server else ""
    if server and server.waited is not None:
        what = f"gave no answer in {server.waited} s, and dsh waits for it at each start"
        hint = phrase(hint, "; if it is only slow, allow it longer with ", Option("timeout"))
    elif server and (server.signal or server.status is not None):
        what = f"was ended by {server.signal}" if server.signal else f"exited with status {server.status}"
    elif observed.complaints:
        what = f"could not be used: {_masked(mounted, observed.complaints[0].partition('): ')[2])}"
    else:
        return None
    message = f"the MCP server of {named(row)} {what}" + (f"; its last words: {said}" if said else "")
    message = " ".join(mount.secrets.clip(message, LONGEST_ERROR).split())
    stop = stop_at(row, "mcp-server-fails", message, hint, "config", "url" if is_remote else "command")
    return replace(stop, package=stop.location.layer if mount.inputs.is_third_party(stop.location.layer) else None)


def _last_words(mounted: Mounted, output: str) -> str:
    lines = _masked(mounted, _COLOUR.sub("", output)).splitlines()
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
