"""Plan new rows at the end of a patch file, and the removal of a row."""

from __future__ import annotations

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding
from dshconf.base.messages import listing, msg
from dshconf.composition.rows import Row
from dshconf.composition.trace import Inserted
from dshconf.editing.plan import Plan, foresee
from dshconf.editing.rows.edits import Edit, plan_on
from dshconf.editing.rows.objections import edit_there, overrule
from dshconf.editing.rows.restate import full_path, index_in_file, path_in_parent
from dshconf.editing.rows.targets import EditedFile, choose_row
from dshconf.editing.rows.validation import config_faults, value_faults
from dshconf.editing.text.keys import with_value
from dshconf.explain.rows import row_key
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import ABSENT, Mapping, same, value_at


def plan_insert(target: EditedFile, *rows: Mapping, force: bool = False) -> Plan:
    before, names = target.inspection, [data["id"] for data in rows]
    if taken := next((row for row in before.rows if row.id in names and not row.preset), None):
        message = msg('the id "{row}" is taken by a row of {plugin}', row=taken.id, plugin=taken.name)
        raise refusal("duplicate-id", message, msg("choose another name, or change that row"), taken.origin)
    write = target.write_of(target.text_with_rows(*rows))
    after, faults = foresee(before, [write]).strict(), []
    for data in rows:
        row = choose_row(after.rows, data["id"], None)
        if fault := after.packages.find(row.name or "").fault:
            message = msg('row "{row}" would not load: {reason}', row=row.label, reason=fault.reason)
            faults.append(Finding(fault.rule_id, "error", message, fault.hint))
        else:
            faults += value_faults(after, row, data)
            faults += config_faults(after, row, value_at(data, "config"), is_new=True)
    notices = (*before.caveats, *overrule(faults, force=force))
    return Plan(f"insert {listing(names)!s}", before, after, (write,), notices, target.scaffold)


def plan_removal(target: EditedFile, row: Row, *, force: bool = False) -> Plan:
    """Take out a row that this file inserts, with its patches there. A bundle's row is switched off instead."""
    owner = next(layer for layer in target.inspection.stack.layers if layer.name == row.origin.layer)
    if not owner.is_users:
        return plan_on(target, Edit("disable", row_key(row)), force=force)
    if owner is not target.layer:
        message = msg('row "{row}" is inserted by another layer', row=row.label)
        raise refusal("hidden-edit", message, edit_there(owner), row.origin)
    if row.parent:
        return plan_on(target, Edit("unset", row_key(row.parent), path_in_parent(row)), force=force)
    composition, splicer = row.composition, target.splicer
    inserts = (event for event in composition.events if isinstance(event, Inserted))
    insert, number = next((e, n) for e in inserts for n, data in enumerate(e.rows) if data is row.data)
    aimed = (event.patch for event in composition.replacements.get(id(row.data), ()) if event.patch.layer is owner)
    place = index_in_file(composition, insert.patch)
    try:
        for index in sorted({index_in_file(composition, patch) for patch in aimed}, reverse=True):
            splicer = splicer.remove((index,))
        splicer = splicer.remove((place, "insert", number) if insert.rows[1:] else (place,))
        write = target.write_of(splicer.text)
        after = foresee(target.inspection, [write])
        expected = with_value(composition.entries, full_path(row), ABSENT)
        if not after.stack.fatal and same(after.composition.entries, expected):
            return Plan(f"remove {row.label}", target.inspection, after, (write,), tuple(target.inspection.caveats))
    except UnreadableError:
        pass
    message = msg('no edit of this file was found that removes row "{row}" and nothing else', row=row.label)
    raise refusal("cannot-edit", message, msg("remove it by hand; an anchor that it holds may be in use"), row.origin)
