"""`upgrade`: what another dsh version would break or change."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from dshconf.base import rules
from dshconf.base.findings import Finding, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, either, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import LIVE, Command, Option, Remedy
from dshconf.base.results import INLINE, NOT_IN_JSON, Key, result
from dshconf.check.verdict import ProfileVerdict
from dshconf.explain.plugins import plugin_names, plugin_of, plugins
from dshconf.home.releases import release_step
from dshconf.home.version_gate import FILE_NAME, is_waiver, read_exemptions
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
from dshconf.review.comparison.upgrade import LITERAL_SECRET, Side, needs_migration, secret_places, upgrade_findings
from dshconf.runtime.semver import order
from dshconf.syntax.limits import BOOT_SECONDS

if TYPE_CHECKING:
    from dshconf.rescue.columns.way_there import WayThere


@result()
class UpgradeOutcome(NamedTuple):
    """How the profile fares on the new dsh."""

    verdict: ProfileVerdict
    lost_plugins: list[str]  # no fault of them is known today, and there they fail or are not loaded
    lost_tools: list[str]  # in any preset; without a boot, only those that the files show


@result()
class UpgradeSteps(NamedTuple):
    """The commands to run with the new dsh, and how the profile fares after them."""

    untried: list[str]  # without a boot, the gated plugins whose source shows no fault
    trial: Message | None  # the command that tries those
    repair: Message | None  # what has to be mended before dsh takes a waiver
    waivers: list[Message]  # for the gated plugins that ran in a trial boot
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
    columns, steps, waivers = list[VersionColumn](), None, list[Remedy]()
    trial = None if live else Command("upgrade", options=(Option("to", session.options.upgrade_to), LIVE))
    if any(plugin_names(side.mount, side.inspection.installed) for side in (old, new)):
        columns, way = _with_plugins(session, old, new, live, timeout)
        steps, waivers = _steps(old, new, columns, way, trial), way.waivers
        if names := listing(way.without_page):
            message = msg("these plugins get no waiver, since no browser loaded the page: {plugins}", plugins=names)
            hint = msg("install Chrome or Chromium, or name a browser in DSHCONF_BROWSER, and run this again")
            session.note(notice("not-booted", message, hint))
    findings = [_without_untried_waiver(finding, after, waivers, trial) for finding in findings]
    return Upgrade(
        profile,
        old.version,
        new.version,
        findings,
        _comparison(old, new),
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


def _comparison(old: Side, new: Side) -> Compared:
    found = compare_profiles(old.inspection, new.inspection, (old.mount, new.mount))
    if secret_places(old) != secret_places(new):
        return found
    changes = [each for each in found.summary_changes if (each.subject, each.name) != ("risk", LITERAL_SECRET)]
    return found._replace(summary_changes=changes)


def _with_plugins(
    session: Session, old: _JudgedSide, new: _JudgedSide, live: bool, timeout: float
) -> tuple[list[VersionColumn], WayThere]:
    from dshconf.rescue.columns.search import column_of
    from dshconf.rescue.columns.way_there import way_there

    inquiries = [column_of(side.inspection, side.mount) for side in (old, new)]
    today, column = inquire(session, new.inspection, inquiries, live, timeout)
    columns = [today, against(column, today)]
    [way] = inquire(session, new.inspection, [way_there(new.inspection, new.mount, column, today)], live, timeout)
    return columns, way


def _steps(
    old: _JudgedSide, new: _JudgedSide, columns: Sequence[VersionColumn], way: WayThere, trial: Command | None
) -> UpgradeSteps | None:
    """`trial` is the command that boots, if this run did not."""
    untried = way.untried if trial else []
    if not (untried or way.waivers or way.removals):
        return None
    outcome = _outcome(old, way.inspection, way.mount, judge(way.inspection, way.mount).verdict, columns)
    return UpgradeSteps(
        untried=untried,
        trial=_spelt(trial) if trial and untried else None,
        repair=_repair(new.inspection) if way.waivers else None,
        waivers=list(map(_spelt, way.waivers)),
        removals=list(map(_spelt, way.removals)),
        outcome=outcome,
    )


def _without_untried_waiver(
    finding: Finding, after: Inspection, waivers: Sequence[Remedy], trial: Command | None
) -> Finding:
    """`check` also names a waiver that no trial has run yet. Here only one that a trial has passed is offered."""
    if all(remedy in waivers for remedy in finding.remedies if is_waiver(remedy)):
        return finding
    release = release_step(after.stack.profile, after.stack.runtime, finding.package) if finding.package else EMPTY
    tried = msg("see with `{command}` whether it runs once the gate is waived", command=trial) if trial else EMPTY
    return replace(finding, hint=either([tried, release]))


def _repair(inspection: Inspection) -> Message | None:
    stack = inspection.stack
    if not read_exemptions(stack.profile.directory, stack.texts)[1]:
        return None
    return msg(
        "First mend or delete {file}: dsh takes no waiver while it has a fault.",
        file=stack.profile.directory / FILE_NAME,
    )


def _spelt(command: Remedy) -> Message:
    return Message("{command}", {"command": command})


def _outcome(
    old: _JudgedSide, inspection: Inspection, mount: Mount, verdict: ProfileVerdict, columns: Sequence[VersionColumn]
) -> UpgradeOutcome:
    lost_plugins, failing = [], set()
    if columns:
        today, column = columns
        failing = {cell.name for cell in today.plugins if cell.status.state == "failed"}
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
    return UpgradeOutcome(verdict, lost_plugins, sorted(_tools(old.mount, failing) - _tools(mount) - undecided))


def _tools(mount: Mount, failing: Collection[str] = ()) -> set[str]:
    """A mount whose dsh did not start may still have the tools of plugins that are known to be `failing`."""
    by_row = tools_by_row(mount)
    return {tool for row in by_row if not (row and plugin_of(mount, row) in failing) for tool in by_row[row]}


def _migration(session: Session, old: _JudgedSide, new: _JudgedSide, findings: Sequence[Finding]) -> Command | None:
    if (order(old.version) or ()) >= (order(new.version) or ()):
        return None
    exact = (Option("from", session.options.runtime),) if session.options.runtime and needs_migration(findings) else ()
    return Command("migrate", options=(*exact, Option("dry-run")))
