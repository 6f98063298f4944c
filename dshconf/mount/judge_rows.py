"""Judge each row by itself: whether it is switched on, importable and well configured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Location, Related
from dshconf.base.messages import all_of, joined, listing, msg
from dshconf.base.remedies import ADD_LIVE, VALUE, Command, Option, no_remedy
from dshconf.composition.patches import rejected_option
from dshconf.composition.rows import GROUP_PLUGINS, Row, children_path
from dshconf.home.profiles import DOCTOR_COMMENT
from dshconf.mount.config_schemas import Violation, decided_config, violations
from dshconf.mount.copied_packages import blame_copy
from dshconf.mount.damaged_state import damaged_rows
from dshconf.mount.expressions.decide import Decision, expressions_in
from dshconf.mount.key_names import renamed_key
from dshconf.mount.plugin_advice import another_release, plugin_advice
from dshconf.mount.provider_configs import first_flaw
from dshconf.mount.row_facts import own_inject, with_facts
from dshconf.mount.row_names import named
from dshconf.mount.saved_settings import merged
from dshconf.mount.state import Mount, Mounted, MountInputs, State, Stop, stop_at
from dshconf.mount.switches import own_switch
from dshconf.runtime.roles import MCP_CLIENT, MODEL_ROUTER
from dshconf.syntax.document import split_lines
from dshconf.syntax.values import JS_KEY, KeyPath, as_text, children, dotted, is_js, truthy, value_at

Verdict = tuple[State, Stop]
_MOST_VIOLATIONS = 5
_USUAL_SHAPES = {
    "inject": msg("make it a list of services, as in `inject: [tools]`"),
    "intercept": msg("make it a mapping"),
}


def judge_rows(rows: Sequence[Row], inputs: MountInputs) -> dict[Row, Mounted]:
    """Judge each row by itself. Those that pass are "on" for now; their services are resolved afterwards."""
    winners = {row.slot: row for row in rows}
    judged: dict[Row, Mounted] = {}
    sections = inputs.saved.by_row if inputs.saved else {}
    for row in rows:
        config, package = decided_config(row, inputs.decider), inputs.package(row.name or "")
        if (saved := sections.get(row)) and not is_js(config):
            mounted = replace(with_facts(row, package, merged(config, saved.values)), saved=saved)
        else:
            mounted = with_facts(row, package, config)
        verdicts = (
            _held_back(row, judged),
            _displaced(row, winners[row.slot], inputs),
            _rejected(row) if inputs.stack.runtime.behaviour.validates_rows else None,
            _switched(row, inputs),
        )
        verdict = next((found for found in verdicts if found and found[0] != "unknown"), None)
        doubt = next(filter(None, verdicts), None)
        verdict = verdict or doubt or _loads(mounted) or _misshapen(row) or _configured(mounted, inputs)
        judged[row] = replace(mounted, state=verdict[0], stop=verdict[1]) if verdict else mounted
    for row, stop in damaged_rows(judged, inputs):
        judged[row] = replace(judged[row], state="failed", stop=stop)
    _doubt_shared_ids(judged)
    _advise_on_plugins(judged, inputs)
    return judged


def _advise_on_plugins(judged: dict[Row, Mounted], inputs: MountInputs) -> None:
    """Complete the hint of each plugin that cannot be loaded. How to do without it depends on the other rows."""
    so_far = Mount(inputs, dict(judged), set(), set())
    for row, mounted in so_far.rows.items():
        stop, fault = mounted.stop, mounted.package.fault
        if not (stop and fault and stop.row is row):
            continue
        owner = so_far.owner(row)
        if stop.rule is rules.ROW_DISABLED and owner and mounted.package.source_fault and not fault.copy:
            message = msg(
                "{fault}, and would not run if it were on: {doom}", fault=stop.message, doom=fault.in_row(named(row))
            )
            hint = msg("before you switch it on, {repair}", repair=fault.hint or another_release(so_far, row, owner))
            judged[row] = replace(mounted, stop=replace(stop, message=message, hint=no_remedy(hint)))
        elif stop.rule is not fault.rule:
            continue
        elif fault.copy and (blamed := blame_copy(so_far, row, fault.copy, stop.message, stop.related)):
            judged[row] = replace(mounted, stop=blamed)
        elif mounted.package.kind in ("installed", "local") or owner:
            stop = replace(stop, hint=plugin_advice(so_far, row, stop.hint))
            judged[row] = replace(mounted, stop=stop)


def _held_back(row: Row, judged: dict[Row, Mounted]) -> Verdict | None:
    if row.parent is None:
        return None
    parent = judged[row.parent]
    if parent.stop and parent.stop.rule.switch == "disabled" and row.ignores_disabled:
        message = msg("{row} is marked as a group, so it may run although a group above it is disabled", row=named(row))
        return "unknown", stop_at(row, "invalid-shape", message, msg("remove its `group` key"), "group")
    if parent.stop:
        return ("unknown" if parent.state == "unknown" else "off"), parent.stop
    if row.parent.name not in GROUP_PLUGINS and not row.parent.defines_preset:
        message = msg("{row} is marked as a group, but its plugin does not mount the rows in it", row=named(row.parent))
        return "off", stop_at(row.parent, "not-a-group", message, msg("give it `name: cordis:group`"), "name")
    return None


def _displaced(row: Row, winner: Row, inputs: MountInputs) -> Verdict | None:
    if winner is row:
        return None
    runtime = inputs.stack.runtime
    hint = msg("give the new row an id of its own; to change the old row, patch it by id without `insert`")
    related = (Related(row.origin, msg('"{id}" was first used here, for {plugin}', id=row.id, plugin=row.name)),)
    is_refused = runtime.behaviour.required_rows is None
    if is_refused:
        message = msg('the id "{id}" is used twice, which dsh {version} refuses', id=row.id, version=runtime.version)
    else:
        message = msg(
            'this row reuses the id "{id}", and so replaces the row of {plugin} from {layer}',
            id=row.id,
            plugin=row.name,
            layer=row.origin.layer,
        )
    stop = Stop("duplicate-id", message, winner.origin, hint, related, other=winner, row=winner)
    return "failed" if is_refused else "off", stop


def _rejected(row: Row) -> Verdict | None:
    if not (found := rejected_option(row.data)):
        return None
    key, form = found
    message = msg("dsh rejects {row}, since its `{key}` is not {form}", row=named(row), key=key, form=form)
    return "failed", stop_at(row, "invalid-shape", message, msg("make it {form}", form=form), key)


def _switched(row: Row, inputs: MountInputs) -> Verdict | None:
    switch = own_switch(row, inputs.decider)
    if switch.position == "on":
        return None
    if switch.decision is None:
        return "off", _disabled(row, inputs)
    if _throws(switch.decision, row, inputs):
        return "failed", _thrown(row, ("disabled",), switch.decision)
    condition = as_text(row.data["disabled"][JS_KEY]).strip()
    if switch.position == "off":
        return "off", _disabled_by(condition, switch.decision, row, inputs)
    message = msg(
        "{row} is disabled if `{condition}`, and only a boot can tell: it needs {need}",
        row=named(row),
        condition=condition,
        need=switch.decision.needs or switch.decision.error,
    )
    return "unknown", stop_at(row, "undecided", message, ADD_LIVE, "disabled")


def _disabled(row: Row, inputs: MountInputs) -> Stop:
    place, value = row.origin_of("disabled"), row.data["disabled"]
    message = msg("{row} is disabled", row=named(row))
    hint = msg("switch it on with {command}", command=inputs.command("enable", row, place=place))
    if place.file is None:
        message = msg("{row} is disabled by {variable}", row=named(row), variable=place.layer)
        hint = msg("unset {variable}", variable=place.layer)
    elif isinstance(value, str):
        message = msg(
            "{row} is disabled by `disabled: {text}`, since any text counts as true", row=named(row), text=value
        )
    elif _is_marked_by_doctor(place, inputs):
        step = msg(
            "doctor switched it off for a fault; once its plugin is updated, `{command}` tries it and switches it on",
            command=Command("doctor", options=(Option("fix"),), profile=inputs.stack.profile.name),
        )
        hint = no_remedy(step)
    return stop_at(row, "row-disabled", message, hint, "disabled")


def _is_marked_by_doctor(place: Location, inputs: MountInputs) -> bool:
    text, mark = inputs.stack.texts.seen.get(place.file or "", ""), f"{DOCTOR_COMMENT}disabled "
    if not place.line or mark not in text:
        return False
    return mark in split_lines(text)[place.line - 1]


def _disabled_by(condition: str, decision: Decision, row: Row, inputs: MountInputs) -> Stop:
    target, command = inputs.decider.target, inputs.command("enable", row, place=row.origin_of("disabled"))
    facts, hint = [], msg("switch it on with {command}", command=command)
    if "process.platform" in decision.reads:
        facts.append(msg("the platform is {platform}", platform=target.platform))
        hint = msg("it is meant for another system; you can switch it on with {command}", command=command)
    for name in decision.variables:
        facts.append(msg("{name} is set", name=name) if name in target.env else msg("{name} is unset", name=name))
        hint = msg("set the variable where dsh starts, or switch it on with {command}", command=command)
    message = msg("{row} is disabled by the condition `{condition}`", row=named(row), condition=condition)
    return stop_at(row, "condition", joined([message, all_of(facts)], ": "), hint, "disabled")


def _throws(decision: Decision, row: Row, inputs: MountInputs) -> bool:
    """A bare name that we do not know may be a service."""
    name = decision.undefined_name
    if name and (name in own_inject(row) or name in inputs.catalog.launcher_services):
        return False
    if name and (inputs.catalog.packages_with_service(name) or inputs.package(row.name or "").may_provide(name)):
        return False
    needed = name and any(need.service == name for need in inputs.package(row.name or "").plugin.needs())
    return decision.outcome == "error" and not needed


def _thrown(row: Row, path: KeyPath, decision: Decision) -> Stop:
    error = decision.error
    if decision.secret:  # only the class of the error is safe to show
        error = error.partition(":")[0] if "Error:" in error else ""
    message = msg(
        "the expression in {key} of {row} throws {error}",
        key=dotted(path),
        row=named(row),
        error=error or msg("an error"),
    )
    if decision.undefined_name == "require":
        hint = msg("there is no `require` here; use process.getBuiltinModule()")
    elif decision.undefined_name:
        hint = msg("correct the name, or quote it if it is meant as text")
    elif decision.variables and "SyntaxError" not in decision.error:
        hint = msg("set {variables}, or give a fallback with `??`", variables=listing(decision.variables))
    else:
        hint = msg("correct the expression; in YAML, ` #` starts a comment unless the whole expression is in quotes")
    return stop_at(row, "expression-throws", message, hint, *path)


def _loads(mounted: Mounted) -> Verdict | None:
    row, fault = mounted.row, mounted.package.fault
    if not row.name:
        message = msg("{row} names no plugin", row=named(row))
        return "failed", stop_at(row, "missing-plugin", message, msg("give it a `name:`"))
    if fault is None:
        return None
    stop = stop_at(row, fault.rule_id, fault.in_row(named(row)), fault.hint, "name", related=fault.related)
    return fault.state, stop


def _misshapen(row: Row) -> Verdict | None:
    """The loader throws on a single value here. It takes any list or mapping."""
    for key, hint in _USUAL_SHAPES.items():
        if truthy(value := row.data.get(key)) and not isinstance(value, list | dict):
            message = msg("{key} of {row} is a single value, on which the row fails to start", key=key, row=named(row))
            return "failed", stop_at(row, "invalid-shape", message, hint, key)
    return None


def _configured(mounted: Mounted, inputs: MountInputs) -> Verdict | None:
    row = mounted.row
    if mounted.package.kind == "group":
        if isinstance(mounted.config, list):
            return None
        message = msg("the config of group {row} is not a list of rows", row=named(row))
        return "failed", stop_at(row, "invalid-config", message, msg("make it a list"), "config")
    is_stock = inputs.is_shipped(row.origin_of("config"))
    for path, expression in () if children_path(row.data) else expressions_in(row.data.get("config"), ("config",)):
        decision = inputs.decider.decide(expression)
        if _throws(decision, row, inputs):
            return "failed", _thrown(row, path, decision)
        is_stock = is_stock and not any(name in inputs.stack.selection.inherited for name in decision.variables)
    # The runtime's own configs are valid.
    found = [] if is_stock else violations(mounted.package.plugin.schema, mounted.config)
    if not found:
        return _refused_provider(mounted, inputs)
    return "failed", _at_renamed_key(_invalid(row, found, inputs), mounted)


def empty_mcp_value(mounted: Mounted, inputs: MountInputs) -> Stop | None:
    """Return the fault of an MCP row with an argument, a variable or a header that has no value.

    The mount keeps such a row on, so that a review on a machine without the secrets still counts its tools.
    """
    if mounted.row.name != MCP_CLIENT:
        return None
    keys = ["args", "env"]
    if value_at(mounted.config, "transport") == "streamable-http":
        keys = ["headers"]
    found = []
    for key in keys:
        for name, value in children(value_at(mounted.config, key)):
            if value is None:
                found.append(Violation((key, name), "type", msg("text")))
    return _invalid(mounted.row, found, inputs) if found else None


def _refused_provider(mounted: Mounted, inputs: MountInputs) -> Verdict | None:
    if mounted.row.name != MODEL_ROUTER or inputs.stack.runtime.behaviour.defers_provider_flaws:
        return None
    if not (found := first_flaw(mounted.config, inputs.builtin_models)):
        return None
    name, flaw = found
    message = msg("{flaw}, which fails {row}", flaw=flaw.message, row=named(mounted.row))
    return "failed", mounted.stop_at("unusable-provider", message, flaw.hint, "providers", name, *flaw.key)


def _invalid(row: Row, found: list[Violation], inputs: MountInputs) -> Stop:
    first = found[0]
    path = ("config", *first.path)
    lost = {dropped.path: dropped for dropped in inputs.row_history.blame(row).dropped}
    related = [
        Related(old.origin, msg("{key} was set here, and the new config drops it", key=dotted(old.path)))
        for v in found
        if (old := lost.get(("config", *v.path)))
    ]
    faults = joined((violation.message for violation in found[:_MOST_VIOLATIONS]), "; ")
    message = msg("the config of {row} is invalid: {faults}", row=named(row), faults=faults)
    command = inputs.command("set", row, dotted(path), VALUE, place=row.origin_of(*path))
    hint = msg("set it with {command}", command=command)
    if is_js(expression := value_at(row.data, *path)) and (variables := inputs.decider.decide(expression).variables):
        hint = msg("its value comes from {variables}; correct that", variables=listing(variables))
    return stop_at(row, "invalid-config", message, hint, *path, related=related)


def _at_renamed_key(stop: Stop, mounted: Mounted) -> Stop:
    """Move the fault of a missing key to the line that has it under another version's name, if one does."""
    row = mounted.row
    for key, _ in children(mounted.config):
        advice = renamed_key(row.name, mounted.package.plugin.schema, mounted.config, (key,))
        if advice and stop.key == ("config", advice.name):
            place = row.origin_of("config", key)
            return replace(stop, location=place, key=("config", key), hint=advice.hint, suggestion=advice.name)
    return stop


def _doubt_shared_ids(judged: dict[Row, Mounted]) -> None:
    """A group's rows share one store of ids with the rest of their tree, and the loader mixes two rows of one id."""
    earlier: dict[tuple[str | None, str], Row] = {}
    for row, mounted in judged.items():
        if not row.id or mounted.stopped_by is rules.DUPLICATE_ID:
            continue
        first = earlier.setdefault((row.preset, row.id), row)
        outer = min(first, row, key=lambda member: sum(1 for _ in member.ancestors()))
        is_in_disabled_group = any(truthy(above.data.get("disabled")) for above in row.ancestors())
        if first is row or judged[outer].state == "off" or is_in_disabled_group:
            continue
        message = msg(
            'the id "{id}" is used both inside and outside a group, and the loader mixes the two rows up', id=row.id
        )
        hint = msg("give this row an id of its own")
        related = (Related(first.origin, msg('"{id}" is also used here, for {plugin}', id=row.id, plugin=first.name)),)
        stop = Stop("duplicate-id", message, row.origin, hint, related, other=row, row=row)
        for member in (first, row):
            if judged[member].state == "on":
                judged[member] = replace(judged[member], state="unknown", stop=stop)
