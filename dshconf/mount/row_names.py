"""What a message calls a row."""

from __future__ import annotations

from urllib.parse import unquote

from dshconf.base.messages import Message, msg, quoted
from dshconf.composition.rows import Row

_COMMON_NAMES = ("index", "main", "plugin", "lib", "dist", "build", "src")  # of a plugin's files and folders


def row_label(row: Row) -> str:
    """Return a row's label without a path of this machine.

    A row without an id goes by its plugin, and a local plugin's name holds such a path.
    """
    return row.label.rpartition("/")[2] if not row.id and row.label.startswith("file:") else row.label


def shown_label(row: Row) -> str:
    """Return a row's label for a sentence. A file such as `index.js` comes with the folder that names it."""
    if row.id or not row.label.startswith("file:"):
        return row.label
    parts = unquote(row.label).split("/")
    start = len(parts) - 1
    while start > 0 and parts[start].partition(".")[0] in _COMMON_NAMES and parts[start - 1]:
        start -= 1
    return "/".join(parts[start:])


def row_name(row: Row) -> Message:
    """Name a row in a list of rows."""
    if row.preset:
        return msg('"{row}" of preset "{preset}"', row=shown_label(row), preset=row.preset)
    return quoted([shown_label(row)])


def named(row: Row) -> Message:
    if row.preset:
        return msg('row "{row}" of preset "{preset}"', row=shown_label(row), preset=row.preset)
    return msg('row "{row}"', row=shown_label(row))
