"""Fixes of a row's config. What only a fix needs is imported on use, since every `check` loads this."""

from __future__ import annotations

from dshconf.base.messages import msg
from dshconf.editing.fixes.common_fixers import rename_key
from dshconf.editing.fixes.context import FixContext
from dshconf.mount.key_names import is_same_setting
from dshconf.mount.models import route_fault
from dshconf.syntax.repairs import Mend, Repair
from dshconf.syntax.values import value_at


def correct_key(context: FixContext) -> Repair | None:
    """Give a key of another dsh version or model adapter the name that it has here, or else correct its spelling."""
    from dshconf.editing.plan import foresee, to_bytes
    from dshconf.editing.writes import Write

    finding, meant = context.finding, context.finding.suggestion
    if not meant:
        return None
    if not is_same_setting(str(finding.key[-1]), meant):
        return rename_key(context)
    for path, _ in context.on_line():
        if path[-1] != finding.key[-1] or not context.can_rename(path, meant):
            continue
        text = context.renamed(path, meant)
        after = foresee(context.inspection, [Write(context.file_text.file, None, to_bytes(text))])
        if route_fault(after.mount) and not route_fault(context.inspection.mount):
            return None  # the value did no harm while dsh ignored it
        return Mend(text, msg("renames the key to {key}", key=meant), safe=False)
    return None


def split_arguments(context: FixContext) -> Repair | None:
    """Move the arguments in an MCP server's `command` to the front of its `args`."""
    from dshconf.mount.mcp_commands import split_command

    mount, finding = context.inspection.mount, context.finding
    rows = (m for m in mount.rows.values() if m.row.label == finding.row and m.origin_of("command") == finding.location)
    if not ((mounted := next(rows, None)) and (split := split_command(mounted, mount.inputs))):
        return None
    for path, command in context.on_line():
        if path[-1] != "command" or command != value_at(mounted.config, "command"):
            continue
        if not split.arguments:
            return Mend(context.changed(path, split.program), msg("keeps only the program"), safe=False)
        config = value_at(context.document.value, *path[:-1])
        written = config.get("args") or []
        if not isinstance(written, list):
            return None
        text = context.changed(path[:-1], config | {"command": split.program, "args": [*split.arguments, *written]})
        return Mend(text, msg("splits the command"), safe=False)
    return None
