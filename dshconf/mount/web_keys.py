"""Find a web tool that goes to DeepSeek without a key, while the chat goes elsewhere and so works."""

from __future__ import annotations

from dataclasses import replace

from dshconf.base.findings import Related
from dshconf.base.messages import msg
from dshconf.base.remedies import Command, Option, no_remedy
from dshconf.mount import models
from dshconf.mount.config_schemas import held_at
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, Stop
from dshconf.mount.web_providers import serving_row
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT

RULE = "missing-search-key"


def missing_key(mount: Mount, tool: str) -> Stop | None:
    """It has a `proviso` if the chat's key is not here either, since dsh may then be started elsewhere."""
    server, route = serving_row(mount, tool), models.chosen_route(mount)
    if not (server and route and isinstance(route.provider, str)) or route.provider == roles.ACCOUNT_PROVIDER:
        return None
    variable = _lacking_variable(mount, server)
    chat = models.providers(mount).get(route.provider)
    chat_key = chat.key_variable if chat else None
    if variable is None or variable == chat_key or models.route_fault(mount):
        return None
    places = [route.chooser.origin_of("provider"), server.origin_of("apiKeyEnv")]
    if chat and not chat.is_defined:
        places = [chat.adapter.origin_of("apiKeyEnv"), *reversed(places)]
    place = next((each for each in places if not mount.inputs.is_shipped(each)), places[0])
    message = msg(
        "{tool} goes to DeepSeek whichever provider has the chat, and {variable} is neither set here nor stored",
        tool=tool,
        variable=variable,
    )
    hint = msg("set {variable}, for example in the home's `.env`", variable=variable)
    if mount.sessions == [None]:  # else each preset has the tool
        switch_off = Command("disable", options=(Option("tool", tool),))
        hint = no_remedy(msg("{set}, or do without the tool: `{command}`", set=hint, command=switch_off))
    related = (Related(server.row.origin, msg("{row} needs the key", row=named(server.row))),)
    stop = Stop(RULE, message, place, hint, related)
    if chat_key and not models.has_value(mount, chat_key):
        return replace(stop, proviso=msg("it is set where dsh runs"))
    return stop


def _lacking_variable(mount: Mount, server: Mounted) -> str | None:
    if server.row.name not in roles.DEEPSEEK_WEB or held_at(server.config, "apiKey") not in (ABSENT, ""):
        return None
    if models.has_foreign_key_store(mount):
        return None
    variable = held_at(server.config, "apiKeyEnv")
    if variable is ABSENT:
        variable = roles.DEFAULT_KEY
    return variable if isinstance(variable, str) and not models.has_value(mount, variable) else None
