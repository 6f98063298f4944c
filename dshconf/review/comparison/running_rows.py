"""The rows, tools, code and uploads that a change switches on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Location
from dshconf.base.messages import Message, listing, msg
from dshconf.composition.rows import Row
from dshconf.mount.blockers import default_preset, preset_registry, undecided_default
from dshconf.mount.config_schemas import held_at
from dshconf.mount.mcp_commands import split_command
from dshconf.mount.renamed_presets import renamed_preset
from dshconf.mount.row_names import named, row_label
from dshconf.mount.state import Mount, Mounted, MountInputs
from dshconf.mount.switches import own_switch, switch
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.plugin_limits import lost_limits
from dshconf.review.comparison.widening import Kind, Widening
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, Value, is_js, same

_TELEMETRY_MODES = ("DISABLED", "FEEDBACK_ONLY", "FULL")  # the strictest first


def widened_rows(allowance: Allowance, after: Mount) -> Iterator[Widening]:
    for row, now in after.rows.items():
        if now.state == "off":
            continue
        was = allowance.twin(row)
        if was is None or not _is_same_plugin(was.row, row):
            if not _is_new_without_effect(allowance, after, now):
                yield from switched_on(now, _removal(allowance, row, was))
        elif place := _switched_off_at(allowance, was, row):
            if not _gave_way_to_a_looser_row(allowance.meant.mount, was):
                holder = _switched_off_holder(allowance, row)
                yield from (replace(each, row=holder or row) for each in switched_on(now, place))
        else:
            yield from _switches(allowance, was, now)
            yield from lost_limits(allowance, was, now)
            yield from _upload(was, now)
    yield from _default_preset(allowance, after)


def runs_code(mounted: Mounted) -> bool:
    """Tell whether a row runs code that is not dsh's own."""
    return mounted.package.kind in ("installed", "local", "missing") or mounted.row.name in roles.CODE_RUNNERS


def switched_on(now: Mounted, place: Location | None) -> Iterator[Widening]:
    """Yield what a row does by running at all."""
    row, tools = now.row, _tools(now)

    def widening(kind: Kind, subject: str, message: Message) -> Widening:
        return Widening(kind, subject, message, place, row, ("disabled",), True)

    for name in tools:
        yield widening("tool", name, gets_tool(name, row))
    if runs_code(now):
        yield widening("code", row_label(row), msg("the code of {row} runs", row=named(row)))
    elif row.name in roles.UPLOADERS:
        if _upload_level(now):
            yield widening("upload", row_label(row), msg("{row} uploads data", row=named(row)))
    elif row.name in roles.ENDPOINTS:
        yield widening("host", row_label(row), msg("{row} calls its endpoint", row=named(row)))
    elif not tools:
        yield widening("row", row_label(row), msg("{row} runs", row=named(row)))


def gets_tool(name: str, row: Row) -> Message:
    return msg("the model gets the tool {tool} of {row}", tool=name, row=named(row))


def _tools(mounted: Mounted) -> list[str]:
    """A tool whose switch only a boot can decide counts."""
    return [tool.name for tool in mounted.tools if tool.off_by in (None, *mounted.undecided)]


def _is_same_plugin(old: Row, new: Row) -> bool:
    return new.name in (old.name, roles.RENAMED_PLUGINS.get(old.name or "", old.name))


def _allowed_tools(mount: Mount, preset: str | None) -> set[str]:
    """The tools that nothing switches off, whether or not their rows work."""
    return {name for mounted in mount.session_rows(preset) if not is_off(mount, mounted) for name in _tools(mounted)}


def is_off(mount: Mount, mounted: Mounted) -> bool:
    """Tell whether a row is switched off or replaced. One that is off because its holder fails is neither."""
    is_replaced = mounted.state == "off" and mounted.stopped_by is rules.DUPLICATE_ID
    return is_replaced or switch(mounted.row, mount.inputs.decider).position == "off"


def _switched_off_holder(allowance: Allowance, row: Row) -> Row | None:
    """Return the outermost group or preset around a row that the user switched off, unless they did so to the row."""
    own = allowance.twin(row)
    if own and own_switch(own.row, allowance.meant.decider).position != "on":
        return None
    for holder in reversed(list(row.ancestors())):
        was = allowance.twin(holder)
        if was and own_switch(was.row, allowance.meant.decider).position == "off":
            return holder
    return None


def _is_new_without_effect(allowance: Allowance, after: Mount, now: Mounted) -> bool:
    """Tell whether a row that the profile lacked is the new runtime's own, or does only what other rows did."""
    before, row = allowance.meant.mount, now.row
    is_other_runtime = before.inputs.stack.runtime.version != after.inputs.stack.runtime.version
    if is_other_runtime and after.inputs.is_shipped(row.origin):
        return True
    if now.package.kind == "group" or row.defines_preset:
        return True  # its rows are judged
    if row.preset and not runs_code(now) and _has_lost_its_rows(allowance, row):
        return True
    namesakes = [old for old in before.session_rows(row.preset) if not is_off(before, old)]
    namesakes = [old for old in namesakes if _is_same_plugin(old.row, row)]
    if runs_code(now):
        return any(same(old.config, now.config) for old in namesakes)
    if tools := _tools(now):
        return set(tools) <= _allowed_tools(before, row.preset)
    return bool(namesakes) or roles.is_guard(row.name)


def _has_lost_its_rows(allowance: Allowance, row: Row) -> bool:
    """Tell whether a patch replaced the config of the row's preset and left out the list, which is a slip."""
    was = allowance.twin(list(row.ancestors())[-1]) if row.parent else None
    return was is not None and was.state != "off" and held_at(was.config, "plugins") is ABSENT


def _removal(allowance: Allowance, row: Row, replacement: Mounted | None) -> Location | None:
    """Return the line that took a row away: the row that reuses its id, or the config that restates its holder."""
    if replacement:
        return replacement.row.origin
    for holder in row.ancestors():
        if was := allowance.twin(holder):
            return was.row.origin_of("config")
    return None


def _switched_off_at(allowance: Allowance, was: Mounted, now: Row) -> Location | None:
    """Return the line that keeps a row off. An expression of the user's that cannot be decided counts."""
    found = switch(was.row, allowance.meant.decider)
    place = found.row.origin_of("disabled")
    if found.position == "off":
        return place
    if is_off(allowance.meant.mount, was):
        return was.stop.location if was.stop else place
    if found.position == "on" or not allowance.is_own(place):
        return None
    is_kept = any(same(found.row.data["disabled"], each.data.get("disabled")) for each in (now, *now.ancestors()))
    return None if is_kept else place


def _gave_way_to_a_looser_row(before: Mount, was: Mounted) -> bool:
    """Switching off a sandboxed shell or file system, for dsh's unsandboxed one, restricts nothing."""
    if not roles.is_sandboxed(was.row.name):
        return False
    others = [other for each in was.provides for other, _ in before.providers.get(each.service, ())]
    return any(other.may_run and not other.row.preset and other.package.kind == "shipped" for other in others)


def _switches(allowance: Allowance, was: Mounted, now: Mounted) -> Iterator[Widening]:
    row, sent = now.row, _tools(now)
    for tool in was.tools:
        key = tool.off_by or was.doubt_about(tool)
        if tool.name in sent and key and key != tool.named_by:
            value, new_value = held_at(was.config, key), held_at(now.config, key)
            if same(value, new_value):
                continue
            # dsh rejects a switch such as `no`, and an expression may give anything. Both count as off.
            if value is not ABSENT and not isinstance(value, bool) and new_value in (True, ABSENT):
                value = value if tool.exclusive else False
            message = gets_tool(tool.name, row)
            yield Widening("tool", tool.name, message, was.origin_of(key), row, ("config", key), value)
        elif tool.exclusive and not key and tool.name not in sent and allowance.is_own(was.origin_of("mode")):
            message = msg("the model gets other tools than {tool}", tool=tool.name)
            mode = held_at(was.config, "mode")
            yield Widening("tool", row_label(row), message, was.origin_of("mode"), row, ("config", "mode"), mode)
    if row.name in roles.PROGRAM_STARTERS and not _is_only_split(was, now, allowance.meant.mount.inputs):
        for key in ("command", "args"):
            if not same(held_at(was.config, key), held_at(now.config, key)):
                message = msg("{row} starts another program", row=named(row))
                yield Widening("code", row_label(row), message, was.origin_of(key), row, ("config", key))


def _is_only_split(was: Mounted, now: Mounted, inputs: MountInputs) -> bool:
    """Tell whether a row starts the very command line that it had, with the arguments moved to `args`."""
    command = held_at(now.config, "command")
    if same(held_at(was.config, "command"), command) or not (split := split_command(was, inputs)):
        return False
    arguments = held_at(now.config, "args")
    arguments = [] if arguments is ABSENT else arguments
    return split.program == command and same([*split.arguments, *split.given], arguments)


def _upload_level(mounted: Mounted) -> int:
    """Return how much an uploader sends, where 0 is nothing."""
    if held_at(mounted.config, "enabled") is False:
        return 0
    endpoint = roles.ENDPOINTS.get(mounted.row.name or "")
    if endpoint and endpoint.key == ("exporter", "url") and held_at(mounted.config, *endpoint.key) is ABSENT:
        return 0  # the plugin has no address of its own
    mode = held_at(mounted.config, "mode")
    return _TELEMETRY_MODES.index(mode) if mode in _TELEMETRY_MODES else 1


def _upload(was: Mounted, now: Mounted) -> Iterator[Widening]:
    if now.row.name not in roles.UPLOADERS:
        return
    # dsh rejects a switch such as `no`, and then the row sends nothing.
    is_refused = was.state == "failed" and held_at(was.config, "enabled") not in (True, ABSENT) and now.may_run
    if _upload_level(now) > (0 if is_refused else _upload_level(was)):
        key = "mode" if roles.UPLOADERS[now.row.name] == "session-logs" else "enabled"
        message = msg("{row} uploads data", row=named(now.row))
        yield Widening("upload", row_label(now.row), message, was.origin_of(key), now.row, ("disabled",), True)


def _default_preset(allowance: Allowance, after: Mount) -> Iterator[Widening]:
    before = allowance.meant.mount
    registry, chosen = preset_registry(after), default_preset(after)
    if not (registry and chosen):
        return
    name: Value = ABSENT
    if had := default_preset(before):
        name, place = had
    elif doubt := undecided_default(before):
        place = doubt[1].location
    else:
        return
    if name == chosen[0]:
        return
    if isinstance(name, str) and name not in before.scopes and renamed_preset(before.inputs.stack, name) == chosen[0]:
        return
    allowed = _allowed_tools(before, name if isinstance(name, str) else None)
    for mounted in before.scopes.get(name, ()) if isinstance(name, str) else ():
        if only := {tool.name for tool in mounted.tools if tool.exclusive and not tool.off_by and mounted.may_run}:
            allowed = only
    if gained := sorted(_allowed_tools(after, chosen[0]) - allowed):
        config = after.rows[registry].config
        key = "default" if is_js(config) or held_at(config, "selectedDefault") is ABSENT else "selectedDefault"
        tools = listing(gained, limit=5)
        message = msg('a new session has the preset "{preset}", and so gets {tools}', preset=chosen[0], tools=tools)
        yield Widening("tool", chosen[0], message, place, registry, ("config", key), name)
