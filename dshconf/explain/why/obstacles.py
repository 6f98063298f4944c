"""Walk the steps for a row that is in the tree."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base import rules
from dshconf.base.findings import Related, close_matches
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, listing, msg
from dshconf.base.remedies import ADD_LIVE
from dshconf.explain.plugins import dead_server
from dshconf.explain.skips import SkipExplainer, skipped_events
from dshconf.explain.why.answer import WhyStep
from dshconf.mount.config_schemas import held_at
from dshconf.mount.mcp_servers import server_fault
from dshconf.mount.observed_rows import culprits_of
from dshconf.mount.possible_clashes import possible_clashes
from dshconf.mount.resolve_services import lack
from dshconf.mount.root_causes import Chain, Tracer
from dshconf.mount.row_names import named
from dshconf.mount.state import ANY, Mount, Mounted, Stop, stop_at, undecided_key
from dshconf.mount.tools import Surface, missing_program
from dshconf.runtime.plugin_facts import PRESET_SCOPE, Need, ToolFacts
from dshconf.syntax.values import Value, as_text, is_js
from dshconf.syntax.writer import to_flow

_USER_LAYERS = {"profile": msg("the profile patch"), "home": msg("the home patch"), "overlay": msg("the overlay")}


@frozen
class Obstacle:
    step: str
    chain: Chain
    certain: bool

    def as_step(self) -> WhyStep:
        first = (*self.chain.links, self.chain.root)[0]
        return WhyStep(self.step, "failed" if self.certain else "unknown", first.message, first.location)


def obstacles(tracer: Tracer, surface: Surface, mounted: Mounted, name: str | None) -> Iterator[Obstacle]:
    """Yield what stands between a row and the model, the nearest first. `name` is the tool that is wanted of it."""
    mount, row = tracer.mount, mounted.row

    def obstacle(stop: Stop, certain: bool = True) -> Obstacle:
        chain = tracer.chain(row, _missed_patch(mount, mounted, stop) or stop)
        start = (*chain.links, chain.root)[0]
        step = (chain.root if chain.root.rule is rules.OTHER_REALM else start).rule.step
        return Obstacle("services" if start.rule is rules.UNDECIDED and start.service else step, chain, certain)

    if mounted.stop:
        yield obstacle(mounted.stop, mounted.state != "unknown")
    if name is None:
        if mounted.state == "on" and (dead := dead_server(mount, mounted, culprits_of(mount))):
            yield obstacle(dead)
        return
    if mounted.not_judged and not mounted.stop:
        yield obstacle(mounted.not_judged, False)
    tool = next((tool for tool in mounted.tools if tool.name == name), None)
    if stop := _turned_off(mount, mounted, name, tool):
        yield obstacle(stop, stop.rule is not rules.UNDECIDED)
    for service in tool.needs if tool else ():
        if ANY in service and mounted.undecided:
            yield obstacle(undecided_key(row, mounted.undecided[0]), False)
        elif not (has := mount.has(row, service)):
            yield obstacle(lack(row, Need(service, "fails"), has is None, name), has is False)
    if surface.doubt:
        yield obstacle(surface.doubt, False)
    if (holder := surface.exclusive) and name not in surface.names:
        sent = listing(surface.names)
        message = msg('config.mode of {row} is ptc, so the model is sent only "{tool}"', row=named(holder), tool=sent)
        command = mount.inputs.command("set", holder, "config.mode", "native", place=holder.origin_of("config", "mode"))
        hint = msg('it can call "{tool}" from code; to send it too, run {command}', tool=name, command=command)
        yield obstacle(stop_at(holder, "switched-off", message, hint, "config", "mode"))


def _turned_off(mount: Mount, mounted: Mounted, name: str, tool: ToolFacts | None) -> Stop | None:
    row, inputs = mounted.row, mount.inputs
    was_seen = mount.ready and not mounted.not_judged
    if tool is None and (prefix := mounted.tool_prefix):
        if was_seen:
            names = [tool.name for tool in mounted.tools if tool.name.startswith(prefix)]
            message = msg("the MCP server of {row} listed no tools in a real boot", row=named(row))
            if names:
                message = msg("the MCP server of {row} lists only {tools}", row=named(row), tools=listing(names))
            stop = stop_at(row, "missing-command", message, msg("run the server by hand"), "config")
            culprits = culprits_of(mount)
            if culprits and row in culprits.seen and not names:
                stop = server_fault(mount, mounted, culprits.seen[row]) or stop
        else:
            message = msg("only the MCP server of {row} knows its tools", row=named(row))
            stop = stop_at(row, "undecided", message, ADD_LIVE)
        return missing_program(mount, mounted) or stop
    if tool is None and name in mounted.package.possible_tools:
        if was_seen:
            message = msg('{row} did not register "{tool}" in a real boot', row=named(row), tool=name)
            return stop_at(row, "switched-off", message, msg("see its plugin's options"), "config")
        message = msg('the source of {row} registers "{tool}" only in some cases', row=named(row), tool=name)
        return stop_at(row, "undecided", message, ADD_LIVE)
    if tool is None:
        renamed = next((tool for tool in mounted.tools if tool.named_by), None)
        if renamed is None:  # a boot has decided the name, and the row registered another
            return None
        if undecided := mounted.doubt_about(renamed):
            return undecided_key(row, undecided)
        key = f"config.{renamed.named_by}"
        hint = msg("use that name, or run {command}", command=inputs.command("set", row, key, name))
        message = msg('{key} of {row} names the tool "{tool}"', key=key, row=named(row), tool=renamed.name)
        return stop_at(row, "switched-off", message, hint, "config", renamed.named_by or "")
    if tool.off_by in (None, *mounted.undecided) and (undecided := mounted.doubt_about(tool)):
        return undecided_key(row, undecided)
    if not tool.off_by:
        return None
    key, place = f"config.{tool.off_by}", row.origin_of("config", tool.off_by)
    setting = _setting(key, named(row), held_at(mounted.config, tool.off_by))
    message = msg('{setting}, so "{tool}" is not registered', setting=setting, tool=name)
    command = inputs.command("set", row, key, as_text(tool.on_values[0]), place=place)
    return stop_at(row, "switched-off", message, msg("run {command}", command=command), "config", tool.off_by)


def _setting(key: str, row: Message, value: Value) -> Message:
    if is_js(value):
        return msg("{key} of {row} was decided in a real boot", key=key, row=row)
    if isinstance(value, str | bool | int):
        return msg("{key} of {row} is {setting}", key=key, row=row, setting=to_flow(value))
    return msg("{key} of {row} is not set", key=key, row=row)


def _missed_patch(mount: Mount, mounted: Mounted, stop: Stop) -> Stop | None:
    """If the runtime leaves a row off and the user's patch for it missed, the patch is what to mend."""
    row = mounted.row
    key = stop.rule.switch
    if not (key and row.id and mount.inputs.is_shipped(stop.location)):
        return None
    ids = {other.id for other in mount.rows if other.id}
    for event in skipped_events(row.composition):
        target, patch = as_text(event.patch.data.get("id")), event.patch.data
        aimed = target == row.id or (target not in ids and row.id in close_matches(target, ids, 1))
        if aimed and key in patch and patch[key] is not True:
            skip = SkipExplainer(row.composition, mount.rows, mount.inputs).explain(event)
            # Where the id is not the fault, the command that edits the row is the shorter way.
            hint = skip.hint if target != row.id and not row.preset else stop.hint
            return Stop(skip.rule_id, skip.message, event.patch.location, hint, (Related(stop.location, stop.message),))
    return None


def passed_steps(mount: Mount, surface: Surface, mounted: Mounted, name: str | None) -> list[WhyStep]:
    """List the steps that hold for a row, for the obstacles to override."""
    row = mounted.row
    layer = next((layer for layer in mount.inputs.stack.layers if layer.name == row.origin.layer), None)
    inserted = msg("bundle {bundle} is loaded, and inserts {plugin}", bundle=row.origin.layer, plugin=row.name)
    if layer and layer.is_users:
        inserted = msg("{layer} inserts {plugin}", layer=_USER_LAYERS[layer.kind], plugin=row.name)
    tool = next((tool for tool in mounted.tools if tool.name == name), None)
    needs = [need.service for need in mounted.certain_needs] + list(tool.needs if tool else ())
    needs = [service for service in dict.fromkeys(needs) if service != PRESET_SCOPE]
    steps = [
        WhyStep("bundle", "passed", inserted, row.origin),
        WhyStep("row", "passed", msg("no layer disables or replaces {row}", row=named(row))),
    ]
    if mounted.state == "off" and mounted.stop and mounted.stop.rule is not rules.CONDITION:
        return steps
    if all(mount.has(row, service) for service in needs):
        provided = msg("provided: {services}", services=listing(needs)) if needs else msg("it needs none")
        steps.append(WhyStep("services", "passed", provided))
    if surface.preset is None:
        steps.append(WhyStep("preset", "passed", msg("this profile has no presets")))
    elif row.preset == surface.preset:
        steps.append(WhyStep("preset", "passed", msg('preset "{name}" has the row', name=surface.preset)))
    elif row.preset is None:
        inherited = msg('preset "{name}" sees every enabled host row', name=surface.preset)
        steps.append(WhyStep("preset", "passed", inherited))
    if mounted.state != "waiting":
        steps.append(WhyStep("conditions", "passed", msg("no condition or config key turns it off")))
    if clash := next((clash for clash in possible_clashes(mount) if row in (clash.earlier, clash.later)), None):
        steps.append(WhyStep("name", "unknown", clash.message, clash.later.origin))
    elif mounted.state == "on":
        steps.append(WhyStep("name", "passed", msg("no other row takes its name or its services")))
    return steps
