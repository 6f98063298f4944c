"""Plan a new row at the end of a patch file."""

from __future__ import annotations

from dshconf.editing.plan import Plan, Write, foresee, to_bytes
from dshconf.editing.rows.objections import overrule
from dshconf.editing.rows.targets import EditedFile, choose_row
from dshconf.editing.rows.validation import config_faults, value_faults
from dshconf.editing.text.splices import Splicer
from dshconf.errors import refusal
from dshconf.findings import Finding
from dshconf.syntax.values import Mapping, value_at


def plan_insert(target: EditedFile, data: Mapping, *, force: bool = False) -> Plan:
    before, name = target.inspection, data["id"]
    if taken := next((row for row in before.rows if row.id == name and not row.preset), None):
        message = f'the id "{name}" is taken by a row of {taken.name}'
        raise refusal("duplicate-id", message, "choose another id, or change that row with set()", taken.origin)
    text = Splicer.of(target.text, target.file.name).append({"insert": [data]}).text
    write = Write(target.file, target.found, to_bytes(text))
    after = foresee(before, [write]).strict()
    row = choose_row(after.rows, name, None)
    if fault := after.mount.inputs.package(row.name or "").fault:
        faults = [Finding(fault.rule, "error", f'row "{row.label}" would not load: {fault.reason}', fault.hint)]
    else:
        faults = [*value_faults(after, row, data), *config_faults(after, row, value_at(data, "config"), is_new=True)]
    return Plan(f"insert {name}", before, after, (write,), overrule(faults, force=force), target.scaffold)
