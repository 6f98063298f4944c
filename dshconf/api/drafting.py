"""An overlay that exists only in memory, changed by the same proved edits as a file on disk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from dshconf.analysis.configs import unknown_keys, violations
from dshconf.analysis.expressions.decide import expressions_in
from dshconf.composition.rows import Row
from dshconf.editing.edits import rewrite
from dshconf.editing.keys import parse_key, with_value
from dshconf.editing.plan import Write, foresee, to_bytes, to_text
from dshconf.editing.splices import Draft
from dshconf.editing.targets import Target, choose_row
from dshconf.editing.templates import own_schema
from dshconf.editing.validation import config_faults
from dshconf.errors import DshconfError, refusal
from dshconf.findings import Finding, close_matches, listing, quoted
from dshconf.inspection import Inspection
from dshconf.installation.files import Texts
from dshconf.installation.stack import load_stack
from dshconf.syntax.values import KeyPath, Mapping, Value, children, dotted, is_js, same, value_at

_EMPTY = "[]\n"


@dataclass(frozen=True)
class Assign:
    row: str
    key: str | KeyPath
    value: Value
    preset: str | None = None
    force: bool = False


@dataclass(frozen=True)
class Insert:
    data: Mapping
    force: bool = False


Request = Assign | Insert


def draft_overlay(below: Inspection, requests: Iterable[Request] = ()) -> Target:
    """A new last overlay. The same requests give other patches on another stack, since they restate what it holds."""
    stack = below.strict().stack
    names = (stack.runtime.machine.cwd / f"<overlay {number}>" for number in count(1))
    file = next(name for name in names if name not in stack.selection.overlays)
    selection = replace(stack.selection, overlays=(*stack.selection.overlays, file))
    inspection = Inspection(load_stack(selection, Texts(stack.texts.seen | {str(file): _EMPTY})))
    position = next(n for n, layer in enumerate(inspection.stack.layers) if layer.name == str(file))
    target = Target(inspection, position, file, None, _EMPTY)
    for request in requests:
        target = carry_out(target, request)
    return target


def carry_out(target: Target, request: Request) -> Target:
    write, after, faults = _assign(target, request) if isinstance(request, Assign) else _insert(target, request)
    if not request.force and (objections := list(faults)):
        raise DshconfError(*map(_with_way_on, objections))
    return replace(target, inspection=after, text=to_text(write.after or b""))


_Outcome = tuple[Write, Inspection, Iterable[Finding]]


def _assign(target: Target, request: Assign) -> _Outcome:
    before = target.inspection
    row = choose_row(target.through(before).rows, request.row, request.preset)
    if row.preset and before.stack.runtime.rules.presets == "folders":
        message = f"on dsh {before.stack.runtime.version} a preset is a folder, which no overlay reaches"
        raise refusal("cannot-edit", message, "edit a copy of the folder in the home's .agent-presets/", row.origin)
    data = with_value(row.data, parse_key(request.key, row.data), request.value)
    if same(data, row.data):
        return Write(target.file, None, to_bytes(target.text)), before, ()
    return *rewrite(target, row, data), _faults(before, row, data, request.value)


def _insert(target: Target, request: Insert) -> _Outcome:
    name = request.data["id"]
    if taken := next((row for row in target.inspection.rows if row.id == name and not row.preset), None):
        message = f'the id "{name}" is taken by a row of {taken.name}'
        raise refusal("duplicate-id", message, "choose another id, or change that row with set()", taken.origin)
    write = Write(target.file, None, to_bytes(Draft.of(target.text).append({"insert": [request.data]}).text))
    after = foresee(target.inspection, [write]).strict()
    return write, after, _insertion_faults(after, choose_row(after.rows, name, None))


def _insertion_faults(inspection: Inspection, row: Row) -> Iterator[Finding]:
    package = inspection.mount.world.package(row.name or "")
    if fault := package.fault:
        yield Finding(fault.rule, "error", f'row "{row.label}" would not load: {fault.reason}', fault.hint)
        return
    blank = replace(row, data={})
    yield from _faults(inspection, blank, row.data, row.data)
    # Those count only what is new, and a row without a config already lacks its required keys.
    lacking = violations(schema := _schema(inspection, row), None)
    yield from (_invalid(row, str(v)) for v in violations(schema, row.data.get("config")) if v in lacking)


def _schema(inspection: Inspection, row: Row) -> Mapping | None:
    return inspection.mount.world.package(row.name or "").plugin.schema or own_schema(row.name)


def _faults(inspection: Inspection, row: Row, data: Mapping, written: Value) -> Iterator[Finding]:
    for _, expression in expressions_in(written):
        decision = inspection.decider.decide(expression)
        # With variables it may be their values that fail to parse, and those can still change.
        if decision.outcome == "error" and decision.detail.startswith("SyntaxError") and not decision.variables:
            message = f'an expression for row "{row.label}" throws {decision.detail}'
            yield Finding("expression-throws", "error", message, "correct it")
    old, config = value_at(row.data, "config"), value_at(data, "config")
    if same(old, config):
        return
    if inspection.mount.world.package(row.name or "").plugin.schema:
        yield from config_faults(inspection, row, config)
        return
    schema = own_schema(row.name)
    known = violations(schema, old)
    yield from (_invalid(row, str(found)) for found in violations(schema, config) if found not in known)
    # Without a schema, a new key that resembles one of the row's is still likely to be a slip.
    names = [str(key) for key, _ in children(value_at(schema, "properties") if schema else old)]
    strange = {path[0] for path, _ in unknown_keys(schema, config)}
    for key in config if isinstance(config, dict) and not is_js(config) else ():
        is_new = key not in names and key not in dict(children(old))
        if is_new and ((meant := close_matches(key, names)) or key in strange):
            hint = f"did you mean {quoted(meant, 'or')}?" if meant else f"its keys are {listing(names)}"
            yield Finding("unknown-config-key", "error", f'row "{row.label}" has no {dotted(("config", key))}', hint)


def _invalid(row: Row, violation: str) -> Finding:
    return Finding("invalid-config", "error", f'{violation}, or row "{row.label}" fails at boot')


def _with_way_on(objection: Finding) -> Finding:
    joint = " If not, " if objection.hint.endswith("?") else "; " if objection.hint else ""
    return replace(objection, severity="error", hint=f"{objection.hint}{joint}force=True takes it anyway")


def drafted_texts(inspection: Inspection, on_disk: Iterable[Path]) -> dict[Path, str]:
    """The overlays of a stack that exist only in memory."""
    stack = inspection.stack
    return {file: stack.texts.seen[str(file)] for file in stack.selection.overlays if file not in on_disk}
