"""`preview --on`: one package on each of several versions of dsh."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import INLINE, UNMASKED, result
from dshconf.boot.trial_install.request import read_request
from dshconf.boot.trial_install.scratch_profile import scratch_profiles
from dshconf.home.version_gate import conflict
from dshconf.operations.plugin_table import PluginTable, columns_of, runtimes_on, todays_runtime
from dshconf.operations.preview import check_previewable, not_run, real_finding, real_words
from dshconf.operations.session import Session, operation
from dshconf.rescue.columns.cells import VersionColumn, against
from dshconf.syntax.values import Value


@result(
    name=UNMASKED,
    version=UNMASKED,
    admits=UNMASKED,
    fails_on=UNMASKED,
    fails_in_part_on=UNMASKED,
    not_judged_on=UNMASKED,
)
class ClaimedRange(NamedTuple):
    """A package, and how its own range holds on the versions of dsh that were asked about."""

    name: str
    version: str | None
    admits: list[str]  # by its engines.dsh, or else its peer ranges, whether or not that dsh has a gate
    fails_on: list[str]  # of those
    fails_in_part_on: list[str]  # of the rest
    not_judged_on: list[str]  # of those


@result(table=INLINE)
class PackageTable(NamedTuple):
    """The answer with --on."""

    package: ClaimedRange
    table: PluginTable

    @property
    def exit_status(self) -> int:
        if self.package.fails_on or self.package.fails_in_part_on:
            return 1
        return 2 if self.package.not_judged_on else 0


@operation
def preview_table(
    session: Session, profile: str, package: str, on: Sequence[str], live: bool, timeout: float
) -> PackageTable:
    """Fetch a package once, and judge it in a scratch copy of the profile for each runtime of `on`, or today's."""
    runtimes = runtimes_on(session, profile, on)
    today = todays_runtime(session, profile, runtimes[0])
    session.require_home(profile, judges_package=True)
    distinct = {runtime.root: runtime for runtime in (*runtimes, *([today] if today else []))}
    reals = [session.inspect(profile, runtime=runtime) for runtime in distinct.values()]
    for real in reals:
        check_previewable(real, live)
    with scratch_profiles([real.stack for real in reals], read_request(package, session.machine)) as scratches:
        name, manifest = scratches[0].request.name, scratches[0].manifest
        session.note(*not_run(scratches[0]))
        for scratch in scratches:
            scratch.install()
            session.note(*scratch.replica.notices)
        found = columns_of(session, [session.register(scratch.inspect()) for scratch in scratches], live, timeout)
        columns = {}
        for root, scratch, column in zip(distinct, scratches, found, strict=True):
            columns[root] = _only(name, column, scratch.replica.outwards)
            session.waiting[:] = [real_finding(waiting, scratch.replica.outwards) for waiting in session.waiting]
    versions = [columns[runtime.root] for runtime in runtimes]
    if today:
        versions = [against(column, columns[today.root]) for column in versions]
    admitted = [columns[each.root] for each in runtimes if not conflict(manifest, each, {}, reads_engines=True)]
    claimed = ClaimedRange(
        name,
        manifest["version"] if isinstance(manifest.get("version"), str) else None,
        [column.runtime for column in admitted],
        [column.runtime for column in admitted if _fails(column)],
        [column.runtime for column in admitted if not _fails(column) and _fails_in_part(column)],
        [column.runtime for column in admitted if not _fails(column) and not _is_judged(column, live)],
    )
    return PackageTable(claimed, PluginTable(profile, live, today.version if today else None, versions))


def _fails(column: VersionColumn) -> bool:
    """Within its own range, only a package that it mounts can be gated. dsh then refuses to install it."""
    return any(cell.has_failed or cell.obstacle or cell.needs_waiver for cell in column.plugins)


def _fails_in_part(column: VersionColumn) -> bool:
    return any(cell.status.fails_in_part and not cell.is_unjudged for cell in column.plugins)


def _is_judged(column: VersionColumn, live: bool) -> bool:
    """Without a boot, the most that can be known is that its files show no fault."""
    wanted = "running" if live else "unknown"
    return any(cell.status.state == wanted and not cell.is_unjudged for cell in column.plugins)


def _only(name: str, column: VersionColumn, outwards: Callable[[Value], Value]) -> VersionColumn:
    """Keep the package's own cell, with the paths that its files would have in the real profile."""
    cells = []
    if cell := column.cell(name):
        status = cell.status._replace(reason=real_words(cell.status.reason, outwards))
        blocked_by = tuple(map(outwards, cell.blocked_by))
        cells.append(cell._replace(status=status, obstacle=real_words(cell.obstacle, outwards), blocked_by=blocked_by))
    return VersionColumn(column.runtime, cells, column.blocked and real_finding(column.blocked, outwards))
