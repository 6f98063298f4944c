"""Make one plan of several edits to a file, each of which sees what the one before it left."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dshconf.editing.plan import Plan, Write, to_text
from dshconf.editing.rows.targets import EditedFile


def after(target: EditedFile, plan: Plan) -> EditedFile:
    """Return an open file as a plan leaves it."""
    return replace(target, inspection=plan.after, text=to_text(plan.writes[0].after or b"")) if plan.writes else target


def chained(summary: str, target: EditedFile, plans: Sequence[Plan]) -> Plan:
    """Join the plans that were made one after another, starting from `target`."""
    before, notices = target.inspection, tuple(dict.fromkeys(notice for plan in plans for notice in plan.notices))
    written = [plan for plan in plans if plan.writes]
    if not written:
        return Plan(summary, before, before, (), notices)
    write = Write(target.file, target.found, written[-1].writes[0].after)
    bases = tuple(base for plan in written for base in plan.bases)
    proved = None if written[1:] else written[0].proved
    return Plan(summary, before, written[-1].after, (write,), notices, target.scaffold, proved=proved, bases=bases)
