"""`plugins --on`: each plugin of a profile on each of several versions of dsh."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TypeVar

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import INLINE, NOT_IN_JSON, UNMASKED, result
from dshconf.explain.plugins import PluginStatus
from dshconf.inspection import Inspection
from dshconf.operations.mounting import watching
from dshconf.operations.session import Session, operation
from dshconf.rescue.columns.cells import VersionColumn, against
from dshconf.rescue.columns.looks import Inquiry, SideBySide, by_files
from dshconf.rescue.columns.search import column_of
from dshconf.runtime.installation import Runtime

T = TypeVar("T")


@result(profile=NOT_IN_JSON, today=UNMASKED)
class PluginTable(NamedTuple):
    """Plugins against versions of dsh."""

    profile: str
    live: bool
    today: str | None  # the version of dsh against which tools are gained and lost; null if none is installed
    versions: list[VersionColumn]  # in the order given

    @property
    def exit_status(self) -> int:
        cells = [cell for column in self.versions for cell in column.plugins]
        if any(cell.has_failed or cell.obstacle for cell in cells):
            return 1
        if any(column.blocked and column.blocked.severity == "error" for column in self.versions):
            return 1
        return 2 if any(column.blocked for column in self.versions) or any(cell.is_unjudged for cell in cells) else 0


@result(table=INLINE)
class PluginsOnVersions(NamedTuple):
    """The answer with --on. It has the fields of the one without, too."""

    table: PluginTable
    plugins: list[PluginStatus]  # as in the first of the versions
    blocked: Finding | None  # as in the first of the versions


@operation
def plugin_table(session: Session, profile: str, on: Sequence[str], live: bool, timeout: float) -> PluginsOnVersions:
    """Judge the plugins on each runtime of `on`, or without any on today's."""
    runtimes = runtimes_on(session, profile, on)
    today = todays_runtime(session, profile, runtimes[0])
    session.require_home(profile)
    distinct = {runtime.root: runtime for runtime in (*runtimes, *([today] if today else []))}
    inspections = [session.inspect(profile, runtime=runtime) for runtime in distinct.values()]
    columns = dict(zip(distinct, columns_of(session, inspections, live, timeout), strict=True))
    versions = [columns[runtime.root] for runtime in runtimes]
    if today:
        versions = [against(column, columns[today.root]) for column in versions]
    table = PluginTable(profile, live, today.version if today else None, versions)
    return PluginsOnVersions(table, [cell.status for cell in versions[0].plugins], versions[0].blocked)


def runtimes_on(session: Session, profile: str, on: Sequence[str]) -> list[Runtime]:
    """Find each dsh that --on names. Commas part several, unless they are in the name of a path that exists."""
    names: list[str] = []
    for given in on:
        parts = [part.strip() for part in re.split("[,\N{FULLWIDTH COMMA}]", given) if part.strip()]
        names += [given] if len(parts) < 2 or os.path.lexists(session.machine.expand(given)) else parts
    return [session.named_runtime(name, "--on") for name in names] or [session.runtime(profile)]


def todays_runtime(session: Session, profile: str, stand_in: Runtime) -> Runtime | None:
    """A machine without any dsh of its own, as in CI, has only those that --on names."""
    try:
        return session.runtime(profile)
    except DshconfError:
        if session.options.runtime or session.machine.environ.get("DSHCONF_RUNTIME", "").strip():
            raise
    session.runtimes.update({False: stand_in, True: stand_in})
    return None


def columns_of(session: Session, inspections: Sequence[Inspection], live: bool, timeout: float) -> list[VersionColumn]:
    """Make a column of each inspection. With `live`, their trials run side by side."""
    for inspection in inspections:
        session.note(*inspection.stack.runtime_notices, *(() if live else inspection.catalog.notices))
    return inquire(session, inspections[0], [column_of(each) for each in inspections], live, timeout)


def inquire(
    session: Session, about: Inspection, inquiries: Sequence[Inquiry[T]], live: bool, timeout: float
) -> list[T]:
    if not live:
        return [by_files(inquiry) for inquiry in inquiries]
    session.tell()
    with watching(session, about) as on_progress:
        trials = SideBySide(inquiries, timeout, page=True, on_progress=on_progress)
        answers = trials.run()
    session.note(*trials.notices)
    return answers
