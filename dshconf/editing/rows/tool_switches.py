"""Plan `disable --tool` and `enable --tool`: the smallest edit that takes a tool from the model, or gives it back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import Message, listing, msg, plural, quoted
from dshconf.base.remedies import Command, Option, add_preset
from dshconf.editing.plan import Plan, chain
from dshconf.editing.rows.edits import Edit, edit_of, plan_on
from dshconf.editing.rows.objections import overrule
from dshconf.editing.rows.targets import EditedFile
from dshconf.explain.rows import row_key
from dshconf.explain.why.answer import Answer
from dshconf.explain.why.lookup import why
from dshconf.inspection import Inspection
from dshconf.mount.config_schemas import schema_at
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted
from dshconf.mount.tools import choose_preset, is_registered, surface, surfaces
from dshconf.syntax.values import Value

_MOST_STEPS = 4  # such as a group, its row, a config key and a provider


def plan_tool_off(target: EditedFile, tool: str, preset: str | None, *, force: bool = False) -> Plan:
    """Switch a tool off in a preset, by default the default one."""
    mount = target.inspection.mount
    chosen = choose_preset(mount, preset)
    owners = _owners(mount, tool, chosen)
    if not owners:
        answer = _ask(target.inspection, tool, chosen)
        if answer.cause and (answer.available is None or answer.cause.rule is rules.UNKNOWN_TOOL):
            raise DshconfError(replace(answer.cause, severity="error"))
    objections = []
    for owner in owners:
        if preset and not owner.row.preset and mount.sessions[1:]:
            message = msg(
                '"{tool}" comes from the host\'s {row}, so every preset would lose it', tool=tool, row=named(owner.row)
            )
            objections.append(Finding("side-effect", "error", message, msg("leave the preset out"), owner.row.origin))
    notices, plans, current = [*overrule(objections, force=force)], [], target
    for owner in owners:
        plans.append(plan_on(current, _way_off(owner, tool), force=force))
        current = current.after(plans[-1])
        if owner.package.hides_tools or owner.tool_prefix:
            message = msg("{row} has no switch for one tool, so any others that it has go too", row=named(owner.row))
            notices.append(notice("other-tools", message))
    plan = _finished(chain(_summary("disable", tool, preset), target.inspection, plans), tool, chosen, notices, force)
    if gained := [name for change in plan.effect.tools for name in change.gained]:
        message = plural(
            'without "{tool}", the model is sent {count} tool that it did not have',
            'without "{tool}", the model is sent {count} tools that it did not have',
            len(gained),
            tool=tool,
        )
        overrule([Finding("side-effect", "error", message, msg("choose another preset"))], force=force)
    having = [name for name, found in surfaces(plan.after.mount).items() if tool in found.names]
    if chosen in having:
        hint = msg("see where it comes from with `{command}`", command=Command("why", (tool,)))
        raise refusal("cannot-edit", msg('no switch was found that takes "{tool}" away', tool=tool), hint)
    if others_having := [name for name in having if name and not preset]:
        message = msg(
            'this is about the default preset, "{preset}"; "{tool}" stays in {others}',
            preset=chosen,
            tool=tool,
            others=quoted(others_having),
        )
        return replace(plan, notices=(*plan.notices, notice("row-in-preset", message, add_preset(others_having))))
    return plan


def plan_tool_on(target: EditedFile, tool: str, preset: str | None, *, force: bool = False) -> Plan:
    """Undo, one after another, the causes that `why` finds for a missing tool."""
    chosen = choose_preset(target.inspection.mount, preset)
    plans: list[Plan] = []
    current, answer = target, _ask(target.inspection, tool, chosen)
    while answer.available is False and answer.cause:
        step = _step_on(current, answer, force) if len(plans) < _MOST_STEPS else None
        if not (step and step.writes):
            raise DshconfError(replace(answer.cause, severity="error"))
        plans.append(step)
        current = current.after(step)
        answer = _ask(current.inspection, tool, chosen)
    doubt = [answer.cause] if answer.cause else []
    if doubt and answer.available is None and not plans:
        raise DshconfError(replace(doubt[0], severity="error"))
    return _finished(chain(_summary("enable", tool, preset), target.inspection, plans), tool, chosen, doubt, force)


def _summary(action: str, tool: str, preset: str | None) -> str:
    return f"{action} --tool {tool}" + (f" --preset {preset}" if preset else "")


def _ask(inspection: Inspection, tool: str, preset: str | None) -> Answer:
    answer = why(inspection.mount, inspection.why_context, tool, preset)
    if answer.kind != "tool":
        command, option = Command("tools"), Option("tool")
        hint = msg("`{command}` lists the tools; a row is named without {option}", command=command, option=option)
        raise refusal("unknown-tool", _is_no_tool(tool, answer.kind), hint)
    return answer


def _is_no_tool(name: str, kind: str) -> Message:
    return {
        "row": msg('"{name}" is a row, and no tool', name=name),
        "package": msg('"{name}" is a package, and no tool', name=name),
        "skill": msg('"{name}" is a skill, and no tool', name=name),
        "provider": msg('"{name}" is a provider, and no tool', name=name),
        "model": msg('"{name}" is a model, and no tool', name=name),
    }[kind]


def _finished(plan: Plan, tool: str, preset: str | None, notices: list[Finding], force: bool) -> Plan:
    """Object if the preset stops working, and name the tools that come or go with the one that was asked for."""
    overrule(plan.effect.blockers, force=force)  # if forced, they are told as for any edit
    for change in (change for change in plan.effect.tools if change.preset == preset):
        if gained := [name for name in change.gained if name != tool]:
            notices.append(notice("other-tools", msg("the model also gains {tools}", tools=listing(gained, limit=20))))
        if lost := [name for name in change.lost if name != tool]:
            notices.append(notice("other-tools", msg("the model also loses {tools}", tools=listing(lost, limit=20))))
    return replace(plan, notices=(*plan.notices, *notices))


def _owners(mount: Mount, tool: str, preset: str | None) -> list[Mounted]:
    """List the rows that give a session the tool, or may."""

    def has_it(mounted: Mounted) -> bool:
        if known := [each for each in mounted.tools if each.name == tool]:
            return any(not each.via and is_registered(mount, mounted, each) is not False for each in known)
        prefix = mounted.tool_prefix
        may_have = tool in mounted.package.possible_tools or bool(prefix and tool.startswith(prefix))
        return may_have and mounted.may_run

    found = surface(mount, preset)
    sent = {each.row for each in (*found.tools, *found.withheld) if each.name == tool}
    return [mounted for mounted in mount.session_rows(preset) if mounted.row in sent or has_it(mounted)]


def _way_off(owner: Mounted, tool: str) -> Edit:
    """Choose between the row and its config switches, by how many other tools change."""

    def names(config: Value) -> set[str]:
        return {each.name for each in owner.package.plugin.tools(config) if not each.off_by}

    now, key = names(owner.config), row_key(owner.row)
    # A row that provides a service takes other rows down with it.
    ways = [(len(now) + 100 * bool(owner.provides), Edit("disable", key))]
    for name, value in _switch_positions(owner):
        if tool not in (then := names({**(owner.config if isinstance(owner.config, dict) else {}), name: value})):
            ways.append((len(now ^ then), Edit("set", key, ("config", name), value)))
    return min(ways, key=lambda way: way[0])[1]


def _switch_positions(owner: Mounted) -> Iterator[tuple[str, Value]]:
    plugin = owner.package.plugin
    for key in plugin.switches():
        schema = schema_at(plugin.schema, (key,)) or {}
        booleans = (False, True) if schema.get("type") == "boolean" else ()
        for value in schema.get("enum", booleans):
            yield key, value


def _step_on(target: EditedFile, answer: Answer, force: bool) -> Plan | None:
    """Plan the first remedy of the cause of a missing tool, if it is a mere switch."""
    cause = answer.cause
    if cause and cause.rule is rules.NOT_IN_PRESET:
        return _add_to_preset(target, answer, force)
    if not (cause and cause.rule.switch and cause.remedies):
        return None
    edit = edit_of(cause.remedies[0], target.inspection.stack.selection)
    if edit is None or edit.action == "disable":
        return None
    if edit.action == "enable":
        return plan_on(target, edit, force=force)
    inherited = plan_on(target, Edit("inherit", edit.row, edit.key, preset=edit.preset), force=force)
    left = _ask(inherited.after, answer.subject, answer.preset).cause
    if inherited.writes and not (left and (left.row, left.key) == (cause.row, cause.key)):
        return inherited  # it leaves less in the file
    return plan_on(target, edit, force=force)


def _add_to_preset(target: EditedFile, answer: Answer, force: bool) -> Plan | None:
    """Copy the tool's row from a preset that has it. One inside a group needs its neighbours, and is left alone."""
    mount = target.inspection.mount
    holder = next((row for row in mount.rows if row.defines_preset == answer.preset), None)
    owners = (owner.row for other in mount.sessions for owner in _owners(mount, answer.subject, other))
    row = next((row for row in owners if row.parent and row.parent.defines_preset), None)
    if not (holder and row) or any(child.id == row.id for child in holder.children):
        return None
    edit = Edit("set", row_key(holder), ("config", "plugins", len(holder.children)), row.data)
    return plan_on(target, edit, force=force)
