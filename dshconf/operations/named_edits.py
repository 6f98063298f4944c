"""The edits of presets, tools and MCP servers by their names."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from dshconf.base import rules
from dshconf.base.errors import DshconfError
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command, Option
from dshconf.editing.mcp.clients import ClientServer
from dshconf.editing.plan import Plan
from dshconf.editing.rows.targets import EditedFile, open_layer
from dshconf.operations.edit import Written, write
from dshconf.operations.session import Profile, Session, operation
from dshconf.syntax.values import Mapping

Planner = Callable[[EditedFile, bool], Plan]  # of an open file, and whether to overrule objections


class Destination(NamedTuple):
    """Which patch file to change, and whether in spite of objections."""

    layer: str = "profile"
    force: bool = False
    dry_run: bool = False


@operation
def edit_by_name(session: Session, profile: Profile, planner: Planner, to: Destination) -> Written:
    """Write what one of the planners below works out."""
    return write(session, profile, lambda chosen: planner(open_layer(chosen, to.layer), to.force), to.dry_run)


def preset_copy(source: str, name: str) -> Planner:
    from dshconf.editing.rows.presets import plan_preset_copy

    return lambda target, force: plan_preset_copy(target, source, name, force=force)


def preset_default(name: str) -> Planner:
    from dshconf.editing.rows.presets import plan_preset_default

    return lambda target, force: plan_preset_default(target, name, force=force)


def preset_remove(name: str) -> Planner:
    from dshconf.editing.rows.presets import plan_preset_remove

    return lambda target, force: plan_preset_remove(target, name, force=force)


def tool_switch(action: Literal["enable", "disable"], tool: str, preset: str | None) -> Planner:
    """Plan from today's files. Who owned the tool in an earlier boot is only named, in a refusal."""
    from dshconf.boot.earlier_boots.tool_owners import former_owner
    from dshconf.editing.rows.tool_switches import plan_tool_off, plan_tool_on
    from dshconf.explain.why.former_owner import owner_line

    planner = plan_tool_on if action == "enable" else plan_tool_off

    def plan(target: EditedFile, force: bool) -> Plan:
        try:
            return planner(target, tool, preset, force=force)
        except DshconfError as error:
            cause = error.findings[0]
            if cause.rule not in (rules.UNDECIDED, rules.UNKNOWN_TOOL):
                raise
            if cause.rule is rules.UNDECIDED:
                ask = Command("why", (tool,), (Option("live"),))
                hint = msg("find its row with `{command}`, and name that row instead", command=ask)
                cause = replace(cause, hint=hint)
            if owner := former_owner(target.inspection.stack, tool):
                cause = replace(cause, related=(*cause.related, owner_line(tool, owner, target.inspection.mount)))
            raise DshconfError(cause, *error.findings[1:]) from None

    return plan


def mcp_add(session: Session, name: str, fields: Mapping, *, as_given: bool = False) -> Planner:
    """Add one server, given in the fields of the usual JSON."""
    return _adding(session, [ClientServer(name, fields)], "add", as_given)


def mcp_rivals(name: str) -> tuple[str, str]:
    """Return the name and the id that a new server gets, which no other row may have."""
    from dshconf.editing.mcp.servers import row_id_of, short_name

    return short_name(name), row_id_of(short_name(name))


def mcp_import(session: Session, file: str, client: str | None = None) -> Planner:
    """Add the servers of another client's file. `client` names its form; by default the file itself tells."""
    from dshconf.editing.mcp.files import read_servers

    servers, notices = read_servers(session.machine.expand(file), session.machine, client)
    planner = _adding(session, servers, "import", False)

    def plan(target: EditedFile, force: bool) -> Plan:
        planned = planner(target, force)
        return replace(planned, notices=(*notices, *planned.notices))

    return plan


def _adding(session: Session, servers: list[ClientServer], verb: str, as_given: bool) -> Planner:
    from dshconf.editing.mcp.servers import plan_servers

    session.secrets.learn([server.fields for server in servers])
    return lambda target, force: plan_servers(target, servers, verb, as_given=as_given, force=force)


def mcp_remove(name: str, *, deletes_secrets: bool = False) -> Planner:
    from dshconf.editing.mcp.servers import plan_server_removal

    return lambda target, force: plan_server_removal(target, name, force=force, deletes_secrets=deletes_secrets)
