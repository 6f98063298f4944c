"""Judge each row by itself: whether it is switched on, importable and well configured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dshconf import rules
from dshconf.analysis.config_schemas import Violation, decided_config, violations
from dshconf.analysis.expressions.decide import Decision, expressions_in
from dshconf.analysis.mounting.damaged_state import damaged_rows
from dshconf.analysis.mounting.model import Mounted, MountInputs, State, Stop, named, stop_at
from dshconf.analysis.mounting.row_facts import own_inject, with_facts
from dshconf.analysis.provider_configs import first_flaw
from dshconf.analysis.saved_settings import merged
from dshconf.analysis.switches import own_switch
from dshconf.composition.patches import rejected_option
from dshconf.composition.rows import GROUP_PLUGINS, Row, children_path
from dshconf.findings import Related
from dshconf.hints import ADD_LIVE, phrase
from dshconf.installation.runtime.roles import MCP_CLIENT, MODEL_ROUTER
from dshconf.messages import listing
from dshconf.syntax.values import JS_KEY, KeyPath, as_text, children, dotted, is_js, truthy, value_at

Verdict = tuple[State, Stop]
_MOST_VIOLATIONS = 5


def admit(rows: Sequence[Row], inputs: MountInputs) -> dict[Row, Mounted]:
    """Judge each row by itself. Those that pass are "on" for now; their services are settled afterwards."""
    winners = {row.slot: row for row in rows}
    admitted: dict[Row, Mounted] = {}
    sections = inputs.saved.by_row if inputs.saved else {}
    for row in rows:
        config, package = decided_config(row, inputs.decider), inputs.package(row.name or "")
        if (saved := sections.get(row)) and not is_js(config):
            mounted = replace(with_facts(row, package, merged(config, saved.values)), saved=saved)
        else:
            mounted = with_facts(row, package, config)
        verdicts = (
            _held_back(row, admitted),
            _displaced(row, winners[row.slot], inputs),
            _rejected(row) if inputs.stack.runtime.behaviour.validates_rows else None,
            _switched(row, inputs),
        )
        verdict = next((found for found in verdicts if found and found[0] != "unknown"), None)
        doubt = next(filter(None, verdicts), None)
        verdict = verdict or doubt or _loads(mounted) or _misshapen(row) or _configured(mounted, inputs)
        admitted[row] = replace(mounted, state=verdict[0], stop=verdict[1]) if verdict else mounted
    for row, stop in damaged_rows(admitted, inputs):
        admitted[row] = replace(admitted[row], state="failed", stop=stop)
    _doubt_shared_ids(admitted)
    return admitted


def _held_back(row: Row, admitted: dict[Row, Mounted]) -> Verdict | None:
    if row.parent is None:
        return None
    parent = admitted[row.parent]
    if parent.stop and parent.stop.rule.switch == "disabled" and row.ignores_disabled:
        message = f"{named(row)} is marked as a group, so it may run although a group above it is disabled"
        return "unknown", stop_at(row, "invalid-shape", message, "remove its `group` key", "group")
    if parent.stop:
        return ("unknown" if parent.state == "unknown" else "off"), parent.stop
    if row.parent.name not in GROUP_PLUGINS and not row.parent.defines_preset:
        message = f"{named(row.parent)} is marked as a group, but its plugin does not mount the rows in it"
        return "off", stop_at(row.parent, "not-a-group", message, "give it `name: cordis:group`", "name")
    return None


def _displaced(row: Row, winner: Row, inputs: MountInputs) -> Verdict | None:
    if winner is row:
        return None
    runtime = inputs.stack.runtime
    hint = "give the new row an id of its own; to change the old row, patch it by id without `insert`"
    related = (Related(row.origin, f'"{row.id}" was first used here, for {row.name}'),)
    is_refused = runtime.behaviour.required_rows is None
    message = f'this row reuses the id "{row.id}", and so replaces the row of {row.name} from {row.origin.layer}'
    if is_refused:
        message = f'the id "{row.id}" is used twice, which dsh {runtime.version} refuses'
    stop = Stop("duplicate-id", message, winner.origin, hint, related, other=winner, row=winner)
    return "failed" if is_refused else "off", stop


def _rejected(row: Row) -> Verdict | None:
    if not (found := rejected_option(row.data)):
        return None
    key, form = found
    message = f"dsh rejects {named(row)}, since its `{key}` is not {form}"
    return "failed", stop_at(row, "invalid-shape", message, f"make it {form}", key)


def _switched(row: Row, inputs: MountInputs) -> Verdict | None:
    switch = own_switch(row, inputs.decider)
    if switch.position == "on":
        return None
    place, value = row.origin_of("disabled"), row.data["disabled"]
    enable = phrase("switch it on with ", inputs.command("enable", row, place=place))
    if switch.decision is None:
        spelled = f" by `disabled: {value}`, since any text counts as true" if isinstance(value, str) else ""
        if place.file is None:
            spelled, enable = f" by {place.layer}", f"unset {place.layer}"
        return "off", stop_at(row, "row-disabled", f"{named(row)} is disabled{spelled}", enable, "disabled")
    source = f"`{as_text(value[JS_KEY]).strip()}`"
    if _throws(switch.decision, row, inputs):
        return "failed", _thrown(row, ("disabled",), switch.decision)
    if switch.position != "off":
        message = f"{named(row)} is disabled if {source}, and only a boot can tell: it needs {switch.decision.detail}"
        return "unknown", stop_at(row, "undecided", message, ADD_LIVE, "disabled")
    facts = [f"the platform is {inputs.decider.target.platform}"] if "process.platform" in switch.decision.reads else []
    facts += [
        f"{name} is {'set' if name in inputs.decider.target.env else 'unset'}" for name in switch.decision.variables
    ]
    message = f"{named(row)} is disabled by the condition {source}{f': {listing(facts)}' if facts else ''}"
    hint = "it is meant for another system; you can "
    if switch.decision.variables:
        hint = "set the variable where dsh starts, or "
    return "off", stop_at(row, "condition", message, phrase(hint if facts else "", enable), "disabled")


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
    error = decision.detail.partition(":")[0] if decision.secret and "Error:" in decision.detail else "an error"
    message = f"the expression in {dotted(path)} of {named(row)} throws {error if decision.secret else decision.detail}"
    hint = "correct the expression; in YAML, ` #` starts a comment unless the whole expression is in quotes"
    if decision.variables and "SyntaxError" not in decision.detail:
        hint = f"set {listing(decision.variables)}, or give a fallback with `??`"
    if decision.undefined_name == "require":
        hint = "there is no `require` here; use process.getBuiltinModule()"
    elif decision.undefined_name:
        hint = "correct the name, or quote it if it is meant as text"
    return stop_at(row, "expression-throws", message, hint, *path)


def _loads(mounted: Mounted) -> Verdict | None:
    row, fault = mounted.row, mounted.package.fault
    if not row.name:
        return "failed", stop_at(row, "missing-plugin", f"{named(row)} names no plugin", "give it a `name:`")
    if fault is None:
        return None
    reason = f"cannot be imported: {fault.reason}" if fault.is_sentence else fault.reason
    stop = stop_at(
        row, fault.rule_id, f"the plugin of {named(row)} {reason}", fault.hint, "name", related=fault.related
    )
    return fault.state, stop


def _misshapen(row: Row) -> Verdict | None:
    """The loader throws on a single value here. It takes any list or mapping."""
    for key, form in (("inject", "a list of services, as in `inject: [tools]`"), ("intercept", "a mapping")):
        if truthy(value := row.data.get(key)) and not isinstance(value, list | dict):
            message = f"{key} of {named(row)} is a single value, on which the row fails to start"
            return "failed", stop_at(row, "invalid-shape", message, f"make it {form}", key)
    return None


def _configured(mounted: Mounted, inputs: MountInputs) -> Verdict | None:
    row = mounted.row
    if mounted.package.kind == "group":
        if isinstance(mounted.config, list):
            return None
        message = f"the config of group {named(row)} is not a list of rows"
        return "failed", stop_at(row, "invalid-config", message, "make it a list", "config")
    is_stock = inputs.is_shipped(row.origin_of("config"))
    for path, expression in () if children_path(row.data) else expressions_in(row.data.get("config"), ("config",)):
        decision = inputs.decider.decide(expression)
        if _throws(decision, row, inputs):
            return "failed", _thrown(row, path, decision)
        is_stock = is_stock and not any(name in inputs.stack.selection.inherited for name in decision.variables)
    # The runtime's own configs are valid, and not checking them spares the import of jsonschema.
    found = [] if is_stock else violations(mounted.package.plugin.schema, mounted.config, inputs.valid_configs)
    return ("failed", _invalid(row, found, inputs)) if found else _refused_provider(mounted, inputs)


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
                found.append(Violation((key, name), "type", "text"))
    return _invalid(mounted.row, found, inputs) if found else None


def _refused_provider(mounted: Mounted, inputs: MountInputs) -> Verdict | None:
    if mounted.row.name != MODEL_ROUTER or inputs.stack.runtime.behaviour.defers_provider_flaws:
        return None
    if not (found := first_flaw(mounted.config, inputs.builtin_models)):
        return None
    name, flaw = found
    message = f'provider "{name}" {flaw.problem}, which fails {named(mounted.row)}'
    return "failed", mounted.stop_at("unusable-provider", message, flaw.hint, "providers", name, *flaw.key)


def _invalid(row: Row, found: list[Violation], inputs: MountInputs) -> Stop:
    first = found[0]
    path = ("config", *first.path)
    lost = {dropped.path: dropped for dropped in inputs.row_history.blame(row).dropped}
    related = [
        Related(old.origin, f"{dotted(old.path)} was set here, and the new config drops it")
        for v in found
        if (old := lost.get(("config", *v.path)))
    ]
    message = f"the config of {named(row)} is invalid: {'; '.join(map(str, found[:_MOST_VIOLATIONS]))}"
    hint = phrase("set it with ", inputs.command("set", row, dotted(path), "VALUE", place=row.origin_of(*path)))
    if is_js(expression := value_at(row.data, *path)) and (variables := inputs.decider.decide(expression).variables):
        hint = f"its value comes from {listing(variables)}; correct that"
    return stop_at(row, "invalid-config", message, hint, *path, related=related)


def _doubt_shared_ids(admitted: dict[Row, Mounted]) -> None:
    """A group's rows share one store of ids with the rest of their tree, and the loader mixes two rows of one id."""
    earlier: dict[tuple[str | None, str], Row] = {}
    for row, mounted in admitted.items():
        if not row.id or mounted.stopped_by is rules.DUPLICATE_ID:
            continue
        first = earlier.setdefault((row.preset, row.id), row)
        outer = min(first, row, key=lambda member: sum(1 for _ in member.ancestors()))
        if (
            first is row
            or admitted[outer].state == "off"
            or any(truthy(a.data.get("disabled")) for a in row.ancestors())
        ):
            continue
        message = f'the id "{row.id}" is used both inside and outside a group, and the loader mixes the two rows up'
        related = (Related(first.origin, f'"{row.id}" is also used here, for {first.name}'),)
        stop = Stop("duplicate-id", message, row.origin, "give this row an id of its own", related, other=row, row=row)
        for member in (first, row):
            if admitted[member].state == "on":
                admitted[member] = replace(admitted[member], state="unknown", stop=stop)
