"""`upgrade`: what another dsh version would break or change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg
from dshconf.base.remedies import Command, Option, Remedy
from dshconf.base.results import INLINE, NOT_IN_JSON, Key, result
from dshconf.check.verdict import ProfileVerdict
from dshconf.explain.plugins import plugin_names, plugins
from dshconf.home.version_gate import FILE_NAME, read_exemptions
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount
from dshconf.mount.tools import surfaces, tools_by_row
from dshconf.operations.check import judge
from dshconf.operations.diff import Compared, compare_profiles
from dshconf.operations.mounting import mount_of
from dshconf.operations.plugin_table import inquire
from dshconf.operations.session import Session, operation
from dshconf.rescue.columns.cells import VersionColumn, against
from dshconf.review.audit.run import audit
from dshconf.review.comparison.upgrade import Side, needs_migration, upgrade_findings
from dshconf.runtime.semver import order
from dshconf.syntax.limits import BOOT_SECONDS


@result()
class UpgradeOutcome(NamedTuple):
    """How the profile fares on the new dsh."""

    verdict: ProfileVerdict
    lost_plugins: list[str]  # no fault of them is known today, and there they fail or are not loaded
    lost_tools: list[str]  # in any preset; without a boot, only those that the files show


@result()
class UpgradeSteps(NamedTuple):
    """The commands to run with the new dsh, and how the profile fares after them."""

    repair: Message | None  # what has to be mended by hand before dsh takes a waiver
    waivers: list[Message]  # for the gated plugins that passed; the verdict's basis says whether a boot showed that
    removals: list[Message]  # of the plugins with which dsh would not start, or no turn or page would work
    outcome: UpgradeOutcome


@result(
    profile=NOT_IN_JSON,
    old_version=Key("from", is_masked=False),
    new_version=Key("to", is_masked=False),
    comparison=INLINE,
    starts_on_neither=NOT_IN_JSON,
    migration=NOT_IN_JSON,
    needs_migration=NOT_IN_JSON,
)
class Upgrade(NamedTuple):
    """What a move between two versions does to a profile."""

    profile: str
    old_version: str
    new_version: str
    findings: Sequence[Finding]
    comparison: Compared
    starts_on_neither: bool
    outcome: UpgradeOutcome  # if the profile stays as it is
    versions: list[VersionColumn]  # the plugins on the old dsh and on the new; empty for a profile without any
    steps: UpgradeSteps | None  # null if none would help
    migration: Command | None  # None for a move to an older dsh
    needs_migration: bool


@frozen(eq=False)
class _JudgedSide(Side):
    verdict: ProfileVerdict


@operation
def upgrade(session: Session, profile: str, live: bool = False, timeout: float = BOOT_SECONDS) -> Upgrade:
    """Compare a profile on its runtime with the same one on `Options.upgrade_to`."""
    session.require_home(profile)
    before = session.inspect(profile)
    target = session.named_runtime(session.options.upgrade_to or "", "--to")
    after = session.inspect(profile, runtime=target)
    old, new = (
        _side(side, mount_of(session, side, live, timeout, remember=False, page=True)) for side in (before, after)
    )
    findings = [finding for finding in upgrade_findings(old, new) if finding.rule is not rules.NOT_JUDGED]
    # Such a row is open on the new dsh, whatever the old one showed.
    findings += [stop.finding("note") for stop in new.mount.not_judged]
    session.note(*before.boot_errors)
    session.note(*before.stack.runtime_notices, *after.stack.runtime_notices)
    columns, steps = list[VersionColumn](), None
    if any(plugin_names(side.mount, side.inspection.installed) for side in (old, new)):
        columns, steps = _with_plugins(session, old, new, live, timeout)
    return Upgrade(
        profile,
        old.version,
        new.version,
        findings,
        compare_profiles(before, after, (old.mount, new.mount)),
        starts_on_neither=bool(before.boot_errors and after.boot_errors),
        outcome=_outcome(old, after, new.mount, new.verdict, columns),
        versions=columns,
        steps=steps,
        migration=_migration(session, old, new, findings),
        needs_migration=needs_migration(findings),
    )


def _side(inspection: Inspection, mount: Mount) -> _JudgedSide:
    checked = judge(inspection, mount)
    return _JudgedSide(inspection, mount, checked.findings, audit(mount).risks, checked.verdict)


def _with_plugins(
    session: Session, old: _JudgedSide, new: _JudgedSide, live: bool, timeout: float
) -> tuple[list[VersionColumn], UpgradeSteps | None]:
    from dshconf.rescue.columns.search import column_of
    from dshconf.rescue.columns.way_there import way_there

    inquiries = [column_of(side.inspection, side.mount) for side in (old, new)]
    today, column = inquire(session, new.inspection, inquiries, live, timeout)
    columns = [today, against(column, today)]
    [way] = inquire(session, new.inspection, [way_there(new.inspection, new.mount, column, today)], live, timeout)
    if not (way.waivers or way.removals):
        return columns, None
    outcome = _outcome(old, way.inspection, way.mount, judge(way.inspection, way.mount).verdict, columns)
    repair = _repair(new.inspection) if way.waivers else None
    return columns, UpgradeSteps(repair, _spelt(way.waivers), _spelt(way.removals), outcome)


def _repair(inspection: Inspection) -> Message | None:
    stack = inspection.stack
    if not read_exemptions(stack.profile.directory, stack.texts)[1]:
        return None
    return msg(
        "First mend or delete {file}: dsh takes no waiver while it has a fault.",
        file=stack.profile.directory / FILE_NAME,
    )


def _spelt(commands: Sequence[Remedy]) -> list[Message]:
    return [Message("{command}", {"command": command}) for command in commands]


def _outcome(
    old: _JudgedSide, inspection: Inspection, mount: Mount, verdict: ProfileVerdict, columns: Sequence[VersionColumn]
) -> UpgradeOutcome:
    lost_plugins = []
    if columns:
        today, column = columns
        there = {status.name: status.state for status in plugins(mount, inspection.installed, ())}
        for before in today.plugins:
            cell = column.cell(before.name)  # none if the new dsh ships it
            if not cell or before.needs_waiver or before.status.state in ("failed", "off"):
                continue
            if before.obstacle and cell.obstacle and not cell.needs_waiver:  # it is hindered today as well
                continue
            if cell.has_failed or there.get(cell.name, "off") in ("failed", "off"):
                lost_plugins.append(cell.name)
    undecided = {tool for surface in surfaces(mount).values() for row in surface.unknown for tool in row.tools}
    return UpgradeOutcome(verdict, lost_plugins, sorted(_tools(old.mount) - _tools(mount) - undecided))


def _tools(mount: Mount) -> set[str]:
    return {tool for tools in tools_by_row(mount).values() for tool in tools}


def _migration(session: Session, old: _JudgedSide, new: _JudgedSide, findings: Sequence[Finding]) -> Command | None:
    if (order(old.version) or ()) >= (order(new.version) or ()):
        return None
    exact = (Option("from", session.options.runtime),) if session.options.runtime and needs_migration(findings) else ()
    return Command("migrate", options=(*exact, Option("dry-run")))
