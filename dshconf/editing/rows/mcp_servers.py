"""Plan `mcp add`, `mcp import` and `mcp remove`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dshconf.analysis.config_schemas import known_keys
from dshconf.analysis.tools import missing_program
from dshconf.composition.rows import Row
from dshconf.editing.plan import Plan
from dshconf.editing.rows.insert import plan_insert, plan_removal
from dshconf.editing.rows.mcp_fields import translate
from dshconf.editing.rows.objections import overrule
from dshconf.editing.rows.targets import EditedFile
from dshconf.editing.rows.variable_references import References, Variable
from dshconf.errors import refusal
from dshconf.findings import Finding, did_you_mean, listing, notice, quoted
from dshconf.hints import Command, phrase
from dshconf.inspection import Inspection
from dshconf.installation.mcp_files import Server
from dshconf.installation.runtime.roles import MCP_CLIENT
from dshconf.syntax.values import Mapping, as_text, dotted, same, value_at

_LONGEST_NAME = 32


def plan_servers(
    target: EditedFile, servers: Sequence[Server], verb: str, *, as_given: bool = False, force: bool = False
) -> Plan:
    """Insert a row for each server that the profile does not have yet. Its secrets become variables.

    `as_given` is for a caller who sees no warning: secrets stay, and a field that would be left out is refused.
    """
    before = target.inspection
    existing, own_keys = _servers(before), known_keys(before.packages.find(MCP_CLIENT).plugin.schema) or {}
    names = {server.name: _usable_name(server) for server in servers}
    others = (row for row in before.rows if _server_name(row) not in names.values())
    references = References({name for row in others for name in re.findall(r"env\.(\w+)", str(row.data.get("config")))})
    rows: dict[str, Mapping] = {}
    notices: list[Finding] = []
    for server in servers:
        name = names[server.name]
        config, is_off, ignored = translate(server, name, own_keys)
        config = config if as_given else references.rewrite(config)
        if name in rows or (name in existing and not same(existing[name].data.get("config"), config)):
            hint = phrase("give it another name, or first run ", Command("mcp remove", (name,)))
            place = existing[name].origin if name in existing else server.place()
            raise refusal("duplicate-name", f'there is another MCP server "{name}" already', hint, place)
        if name != server.name:
            notices.append(notice("mcp-name", f'dsh allows no server to be called "{server.name}", so it is "{name}"'))
        if ignored:
            message = f'dsh has nothing like {quoted(ignored)} of "{server.name}", so that is left out'
            finding = Finding("ignored-field", "warning", message, "", server.place(ignored[0]))
            notices += overrule([finding], force=force or not as_given)
        if name not in existing:
            switch = {"disabled": True} if is_off else {}
            rows[name] = {"id": f"mcp-{name}", "name": MCP_CLIENT, **switch, "config": config}
    plan = plan_insert(target, *rows.values(), force=force) if rows else Plan("", before, before)
    notices += _to_set(references.variables, before)
    for name, row in _servers(plan.after).items():
        mount = plan.after.mount
        if name in rows and mount.rows[row].may_run and (stop := missing_program(mount, mount.rows[row])):
            notices.append(replace(stop.finding(), location=None))
    return replace(plan, summary=f"mcp {verb} {listing(names.values())}", notices=(*plan.notices, *notices))


def plan_server_removal(target: EditedFile, name: str, *, force: bool = False) -> Plan:
    """Remove a server by its name, or by the id of its row."""
    servers = _servers(target.inspection)
    row = servers.get(name) or next((row for row in servers.values() if row.id == name), None)
    if row is None:
        hint = did_you_mean(name, servers) or (f"its servers are {listing(servers)}" if servers else "it has none")
        raise refusal("unknown-row", f'this profile has no MCP server "{name}"', hint)
    return replace(plan_removal(target, row, force=force), summary=f"mcp remove {name}")


def _server_name(row: Row) -> str | None:
    return as_text(value_at(row.data, "config", "serverName")) if row.name == MCP_CLIENT else None


def _servers(inspection: Inspection) -> dict[str, Row]:
    return {name: row for row in inspection.rows if (name := _server_name(row))}


def _usable_name(server: Server) -> str:
    """The name is part of each tool's, so dsh takes only a short one of letters, digits, `_` and `-`."""
    if name := re.sub(r"[^\w-]+", "-", server.name, flags=re.ASCII).strip("-")[-_LONGEST_NAME:]:
        return name
    message = f'"{server.name}" cannot be the name of an MCP server'
    raise refusal("bad-mcp-server", message, "give it one of Latin letters, digits and dashes", server.place())


def _to_set(variables: Sequence[Variable], inspection: Inspection) -> Iterator[Finding]:
    for name, server, path, is_secret in {variable.name: variable for variable in variables}.values():
        where = f'{dotted(path)} of "{server}"'
        message = (
            f"the secret in {where} is not written: it is read from {name}" if is_secret else f"{where} reads {name}"
        )
        if inspection.environment.values.get(name):
            yield notice("set-variable", f"{message}, which is set")
        else:
            hint = f"set {name} in $DSH_HOME/.env, or in dsh's environment"
            yield Finding("set-variable", "warning", message, hint, subject=name)
