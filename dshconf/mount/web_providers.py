"""Find why `web_search` or `web_fetch`, though it is sent, throws at every call."""

from __future__ import annotations

from dataclasses import replace

from dshconf.base.findings import Related, close_matches, question, sole
from dshconf.base.messages import Message, either, listing, msg, quoted
from dshconf.mount.config_schemas import held_at
from dshconf.mount.registrants import Registrants, registrants
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, Stop
from dshconf.mount.taken_names import KINDS
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, Value, is_js

RULE = "unusable-tool"
TOOLS = {"web_search": "search", "web_fetch": "fetch"}


def call_fault(mount: Mount, tool: str) -> Stop | None:
    """Return why no provider can serve this tool. None also for any other tool, and if only a boot can tell."""
    web = _web_row(mount)
    if tool not in TOOLS or web is None:
        return None
    kind, key = f"{TOOLS[tool]} provider", f"{TOOLS[tool]}Provider"
    (chosen, source), noun = _choice(mount, web, tool), KINDS[kind]
    if is_js(chosen):
        return None
    rows = _rows_by_name(mount, kind)
    others = registrants(mount, kind, None if chosen is ABSENT else chosen)
    if seen := mount.ready:
        usable = {each.name: each.is_usable for each in seen.web_providers if each.kind == kind}
        not_judged = [mounted for mounted in (*others.likely, *others.unlikely) if mounted.not_judged]
        others = Registrants(not_judged, [], others.stopped)
    else:
        usable = {name: _has_key(mount, mounted) for name, mounted in rows.items() if mounted.may_run}
    ready = [name for name, is_usable in usable.items() if is_usable]

    def choose(name: str) -> Message:
        return mount.inputs.command("set", web.row, f"config.{key}", name, place=web.row.origin_of("config"))

    if chosen is ABSENT:
        if len(ready) > 1:
            names, row = quoted(ready), named(web.row)
            message = msg("{names} are each a {kind}, and {row} chooses none", names=names, kind=noun, row=row)
            return web.stop_at(RULE, message, msg("choose one, as with {command}", command=choose(ready[0])), key)
        if usable or others.likely:
            return None
        if gone := next((mounted.stop for mounted in rows.values() if mounted.stop), None):
            return replace(gone, rule_id=RULE)
        return web.stop_at(RULE, msg("no row registers a {kind}", kind=noun), msg("insert one"), key)
    if chosen in usable or others.likely:
        return None
    choice = msg('{source} names the {kind} "{name}"', source=source, kind=noun, name=chosen)
    if (own := rows.get(chosen)) and own.stop:
        return replace(own.stop, rule_id=RULE, related=(*own.stop.related, Related(web.origin_of(key), choice)))
    meant, shipped = close_matches(chosen, usable), mount.inputs.catalog.packages_with_name(kind).get(chosen)
    steps = [msg("insert a row of {plugin}", plugin=shipped)] if shipped else []
    if ready:
        steps.append(msg("choose {names}, as with {command}", names=listing(ready, "or"), command=choose(ready[0])))
    hint = question(meant) or either(steps) or msg("install one")
    stop = web.stop_at(RULE, msg("{choice}, which no row registers", choice=choice), hint, key, related=others.related)
    return replace(stop, suggestion=sole(meant), proviso=others.proviso)


def serving_row(mount: Mount, tool: str) -> Mounted | None:
    """Return the row that answers this tool's calls, if that is certain."""
    web = _web_row(mount)
    if tool not in TOOLS or web is None:
        return None
    kind, chosen = f"{TOOLS[tool]} provider", _choice(mount, web, tool)[0]
    usable = {name: m for name, m in _rows_by_name(mount, kind).items() if m.may_run and _has_key(mount, m)}
    if chosen is ABSENT and len(usable) == 1 and not registrants(mount, kind).likely:
        return next(iter(usable.values()))
    return usable.get(chosen) if isinstance(chosen, str) else None


def _web_row(mount: Mount) -> Mounted | None:
    return next((m for m in mount.scopes[None] if m.row.name == roles.WEB and m.may_run), None)


def _choice(mount: Mount, web: Mounted, tool: str) -> tuple[Value, Message | str]:
    """Return the provider that is chosen for a tool, and the key or the variable that chooses it."""
    key, variable = f"{TOOLS[tool]}Provider", f"DSH_WEB_{TOOLS[tool].upper()}_PROVIDER"
    if (chosen := held_at(web.config, key)) is not ABSENT:
        return chosen, msg("config.{key} of {row}", key=key, row=named(web.row))
    return mount.inputs.decider.target.env.get(variable, ABSENT), variable


def _rows_by_name(mount: Mount, kind: str) -> dict[str, Mounted]:
    """Of two rows with one name, that which runs."""
    return {n.name: m for m in sorted(mount.rows.values(), key=lambda m: m.may_run) for n in m.names if n.kind == kind}


def _has_key(mount: Mount, mounted: Mounted) -> bool:
    if not (variable := roles.SEARCH_KEYS.get(mounted.row.name or "")):
        return True
    key = held_at(mounted.config, "apiKey")
    return bool(mount.inputs.decider.target.env.get(variable) if key is ABSENT else key) and not is_js(key)
