"""The names that a shell can offer for an argument. It reads files, and runs no plugin code."""

from __future__ import annotations

from collections.abc import Iterable

from dshconf.editing.profiles.templates import templates
from dshconf.operations.profiles import names_of_profiles
from dshconf.operations.session import Session


def known_names(session: Session, kind: str, profile: str, preset: str | None) -> Iterable[str]:
    """List every profile or source of a new one, or every row, preset or tool of `profile`."""
    if kind in ("profile", "source"):
        return [*names_of_profiles(session), *(templates() if kind == "source" else ())]
    inspection = session.inspect(profile)
    if kind == "row":
        return (row.id for row in inspection.rows if row.id and preset in (None, row.preset))
    if kind == "preset":
        return (row.preset for row in inspection.rows if row.preset)
    return [*inspection.catalog.tool_names(), *(tool.name for m in inspection.mount.rows.values() for tool in m.tools)]
