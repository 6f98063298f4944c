"""`preview`: what installing a package would change."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from dshconf.base import rules
from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location, Related, notice
from dshconf.base.messages import Message, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Blank, Command, DshCommand, Option
from dshconf.base.results import INLINE, NOT_IN_JSON, UNMASKED, result
from dshconf.boot.trial_install.failed_add import add_command, add_failures, needs_preparing
from dshconf.boot.trial_install.registration import refusals
from dshconf.boot.trial_install.request import read_request
from dshconf.boot.trial_install.scratch_profile import ScratchProfile, scratch_profiles
from dshconf.composition.diff import TreeChange
from dshconf.composition.diff import diff as diff_rows
from dshconf.composition.rows import Row
from dshconf.inspection import Inspection
from dshconf.mount.unverified import Unverified
from dshconf.operations.check import judge
from dshconf.operations.diff import Compared
from dshconf.operations.mounting import mount_of
from dshconf.operations.session import Session, operation
from dshconf.review.audit.run import audit, worst_first
from dshconf.review.comparison.new_findings import new_findings
from dshconf.review.snapshots.summary import summarize
from dshconf.review.snapshots.summary_diff import Summary, diff_summaries
from dshconf.runtime.files import Texts
from dshconf.syntax.values import Value, value_at

_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")


@result(name=UNMASKED, version=UNMASKED, old_version=UNMASKED)
class PreviewedPackage(NamedTuple):
    name: str
    version: str | None
    old_version: str | None  # that of the installed package which it would replace
    refused: bool  # dsh would not install it, so nothing changes


@result(
    comparison=INLINE,
    profile=NOT_IN_JSON,
    command=NOT_IN_JSON,
    needs_preparing=NOT_IN_JSON,
    needs_packing=NOT_IN_JSON,
    live=NOT_IN_JSON,
)
class Preview(NamedTuple):
    """What a package would do to a profile."""

    package: PreviewedPackage
    findings: Sequence[Finding]  # those that the profile does not have yet
    resolved: Sequence[Finding]  # those that it would no longer have
    unverified: Sequence[Unverified]  # of the rows that it adds, changes or runs
    comparison: Compared
    profile: str
    command: DshCommand  # installs it
    needs_preparing: bool  # the command works only after a step that a finding names
    needs_packing: bool  # the command names an archive that `pnpm pack` has to make
    live: bool


class _Side(NamedTuple):
    summary: Summary
    findings: list[Finding]
    unverified: list[Unverified]


@operation
def preview(session: Session, profile: str, package: str, live: bool, timeout: float) -> Preview:
    """Install a package in a scratch copy of a profile, and compare the copy before and after."""
    session.require_home(profile)
    real = session.inspect(profile, thorough=True)
    stack = real.stack
    check_previewable(real, live)
    with scratch_profiles([stack], read_request(package, session.machine)) as (scratch,):
        name, outwards = scratch.request.name, scratch.replica.outwards
        before = session.register(scratch.inspect())
        replaced = before.stack.texts.optional_manifest(scratch.directory / "node_modules" / name / "package.json")
        old = _side(session, before, live, timeout)
        scratch.install()
        after = session.register(scratch.inspect())
        session.note(*stack.runtime_notices, *scratch.replica.notices, *not_run(scratch))
        refused = list(refusals(after, name))
        new = old if refused else _side(session, after, live, timeout)
        changes = [] if refused else diff_rows(before.rows, after.rows)
        # Another version of the package is other code, so a fault of it is new even if the old one had its like.
        is_same_version = replaced.get("version") == scratch.manifest.get("version")
        known = [finding for finding in old.findings if is_same_version or finding.package != name]
        # What is not judged about the package, or about the whole boot, stays open though it was before too.
        known = [
            finding
            for finding in known
            if finding.rule is not rules.NOT_JUDGED or (finding.row and finding.package != name)
        ]
        # Adding an unlisted package again does not list it, which is news to one who expects that.
        known = [finding for finding in known if finding.rule is not rules.UNLISTED_BUNDLE or finding.package != name]
        touched = {change.row for change in changes}
        doubts = [u for u in new.unverified if not refused and (u.row in touched or _belongs(u, name))]
        version, old_version = _text(scratch.manifest.get("version")), _text(replaced.get("version"))
        findings = [*add_failures(scratch), *(refused or worst_first(new_findings(known, new.findings)))]
        found = Preview(
            PreviewedPackage(name, version, old_version, bool(refused)),
            [real_finding(f, outwards) for f in findings],
            [real_finding(f, outwards) for f in new_findings(new.findings, old.findings)],
            [Unverified(_real_row(row, outwards), real_words(reason, outwards)) for row, reason in doubts],
            Compared(diff_summaries(old.summary, new.summary), _real_changes(changes, outwards)),
            profile,
            add_command(scratch),
            needs_preparing(scratch.fetched),
            scratch.request.kind == "unpacked",
            live,
        )
    session.waiting[:] = [real_finding(waiting, outwards) for waiting in session.waiting]
    # Excerpts are of the files as they would be, under the names that they would have.
    texts = Texts({outwards(file): text for file, text in after.stack.texts.seen.items()})
    session.inspections.append(Inspection(replace(stack, texts=texts)))
    return found


def check_previewable(real: Inspection, live: bool) -> None:
    # A bundle may be broken, since the package may be its mended version.
    if fatal := replace(real.stack, layers=tuple(layer for layer in real.stack.layers if not layer.bundle)).fatal:
        raise DshconfError(*fatal)
    if live:
        from dshconf.boot.probe import check_platform

        check_platform(real)


def _side(session: Session, inspection: Inspection, live: bool, timeout: float) -> _Side:
    """Judge the copy as it stands. Its boot is not stored as the profile's last one."""
    mount = mount_of(session, inspection, live, timeout, remember=False, page=True)
    checked = judge(inspection, mount)
    # Lesser risks come with any plugin, and are among the changes.
    risks = audit(mount).risks
    grave = [risk.finding for risk in risks if risk.severity == "error" and risk.rule is not rules.DOES_NOT_START]
    return _Side(summarize(inspection, mount), [*checked.findings, *grave], checked.unverified)


def _belongs(unverified: Unverified, name: str) -> bool:
    return unverified.row.origin.layer == name or f"{unverified.row.name}/".startswith(f"{name}/")


def not_run(scratch: ScratchProfile) -> Iterator[Finding]:
    request, manifest = scratch.request, scratch.manifest
    scripts = [script for script in _INSTALL_SCRIPTS if isinstance(value_at(manifest, "scripts", script), str)]
    if scripts and request.kind != "link":  # pnpm runs none of a linked package
        message = msg(
            "{package} has scripts that preview did not run: {scripts}", package=request.name, scripts=listing(scripts)
        )
        yield notice("scripts-not-run", message, msg("what they would build or download is missing here"))
    if others := dict.fromkeys(build.name for build in scratch.fetched.builds if build.name != request.name):
        message = msg("preview did not run the build scripts of {packages}", packages=listing(others))
        yield notice("scripts-not-run", message, msg("what they would build or download is missing here"))
    if os.path.exists(hooks := scratch.real.profile.directory / ".pnpmfile.cjs"):
        message = msg("preview did not run {file}, which may change what pnpm installs", file=hooks)
        yield notice("scripts-not-run", message)


def real_finding(finding: Finding, outwards: Callable[[Value], Value]) -> Finding:
    related = (Related(_real_place(place, outwards), real_words(text, outwards)) for place, text in finding.related)
    return replace(
        finding,
        message=real_words(finding.message, outwards),
        hint=real_words(finding.hint, outwards),
        location=finding.location and _real_place(finding.location, outwards),
        related=tuple(related),
    )


def real_words(argument: object, outwards: Callable[[Value], Value]) -> Value:
    """Name the original wherever a message, or one of its arguments, has the path of a copy."""
    if isinstance(argument, Message):
        return argument.with_values(partial(real_words, outwards=outwards))
    if isinstance(argument, Command):
        words = tuple(word if isinstance(word, Blank) else outwards(word) for word in argument.arguments)
        options = tuple(Option(name, outwards(value)) for name, value in argument.options)
        return argument._replace(arguments=words, options=options)
    if isinstance(argument, DshCommand):
        return argument._replace(arguments=tuple(map(outwards, argument.arguments)))
    return outwards(str(argument) if isinstance(argument, PurePath) else argument)


def _real_changes(changes: Sequence[TreeChange], outwards: Callable[[Value], Value]) -> list[TreeChange]:
    rows = {change.row: _real_row(change.row, outwards) for change in changes}
    return [
        TreeChange(c.kind, rows[c.row], c.path, outwards(c.old), outwards(c.new), _real_place(c.origin, outwards))
        for c in changes
    ]


def _real_row(row: Row, outwards: Callable[[Value], Value]) -> Row:
    return replace(row, name=outwards(row.name), origin=_real_place(row.origin, outwards))


def _real_place(place: Location, outwards: Callable[[Value], Value]) -> Location:
    return Location(outwards(place.layer), outwards(place.file), place.line)


def _text(value: Value) -> str | None:
    return value if isinstance(value, str) else None
