"""Let each of several edits to a file see what the one before it left."""

from __future__ import annotations

from dataclasses import replace

from dshconf.editing.plan import Plan, to_text
from dshconf.editing.rows.targets import EditedFile


def after(target: EditedFile, plan: Plan) -> EditedFile:
    """Return an open file as a plan leaves it."""
    for write in plan.writes:
        if write.file == target.file:
            return replace(target, inspection=plan.after, text=to_text(write.after or b""))
    return target
