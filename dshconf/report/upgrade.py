"""The answer of `upgrade`: the verdict, the plugins and the commands on one screen, and then the rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from dshconf.base.findings import Finding
from dshconf.base.messages import Message, joined, listing, msg, plural, say
from dshconf.base.remedies import Command, Option
from dshconf.report import comparison  # noqa: F401  # it says how the changes become JSON
from dshconf.report.check import verdict_line
from dshconf.report.diff import changes_text, diff_summary
from dshconf.report.findings import finding_text, label, tally
from dshconf.report.folding import folded_text
from dshconf.report.markdown import code, document, findings_markdown, prose
from dshconf.report.plugin_table import grid_markdown, grid_text, reason_of, reasons_markdown, reasons_text
from dshconf.report.presenter import Presenter
from dshconf.report.summary_diff import changes_markdown, summary_changes_markdown, summary_changes_text
from dshconf.report.terminal import Line, Span, aside, joint, paragraphs, shorten, titled

if TYPE_CHECKING:
    from dshconf.operations.upgrade import Upgrade, UpgradeOutcome

_MOST_FINDINGS, _MOST_NAMES, _LONGEST_FINDING = 4, 4, 160


def upgrade_text(found: Upgrade, show: Presenter, *, rows: bool) -> list[Line]:
    title = say(
        "{profile} from dsh {old} to {new}", profile=found.profile, old=found.old_version, new=found.new_version
    )
    summary_changes, changes = found.comparison.summary_changes, found.comparison.changes
    steps: list[Line] = []
    for sentence, commands in _steps(found):
        steps += [[show.text(sentence)], *([Span(f"  {show.hint(command)}", "cyan")] for command in commands)]
    rest: list[list[Line]] = []
    if rows:
        rest = [
            reasons_text(found.versions, show),
            [[Span(tally(found.findings), "bold")]],
            folded_text(found.findings, show),
            summary_changes_text(summary_changes, show),
            [[diff_summary(changes)]],
            changes_text(changes, show),
        ]
    closing = [] if rows else [_left_out(found)]
    return paragraphs(
        [verdict_line(title, found.outcome.verdict, show)],
        [] if rows else _chief_findings(found, show),
        [[show.text(joined([_losses_as_it_is(found), *_gained_risks(found)], " "))]],
        grid_text(found.versions, show, with_causes=not rows),
        steps,
        *rest,
        [[show.hint(sentence)] for sentence in (*closing, *_pointers(found))],
    )


def upgrade_markdown(found: Upgrade, show: Presenter) -> str:
    summary_changes, changes = found.comparison.summary_changes, found.comparison.changes
    profile, old, new = map(prose, (found.profile, found.old_version, found.new_version))
    title = say("Upgrade of {profile} from dsh {old} to {new}", profile=profile, old=old, new=new)
    verdict = msg("On the new version, {verdict}.", verdict=found.outcome.verdict.summary)
    steps = [
        [prose(show.text(sentence)), *(f"- {code(show.hint(command))}" for command in commands)]
        for sentence, commands in _steps(found)
    ]
    return document(
        titled(title, tally(found.findings)),
        *([prose(show.text(sentence))] for sentence in (verdict, _losses_as_it_is(found))),
        grid_markdown(found.versions, show),
        reasons_markdown(found.versions, show),
        *steps,
        [f"#### {tally(found.findings)}"] if found.findings else [],
        findings_markdown(found.findings, show),
        *([prose(show.hint(sentence))] for sentence in _pointers(found)),
        [f"#### {diff_summary(changes)}"],
        summary_changes_markdown(summary_changes, show),
        block=changes_markdown(changes, show),
    )


def _chief_findings(found: Upgrade, show: Presenter) -> list[Line]:
    """Show the worst findings that the table does not. One that stops dsh comes with its line and its next step."""
    cells = [cell for column in found.versions[-1:] for cell in column.plugins]
    in_table = {cell.name for cell in cells if reason_of(cell) or cell.needs_waiver}
    faults = [finding for finding in found.findings if finding.severity != "note"]
    chief = [finding for finding in faults if finding.package not in in_table][:_MOST_FINDINGS]
    if chief and chief[0].is_fatal:
        return [*finding_text(chief[0], show, 0), *(_one_line(finding, show) for finding in chief[1:])]
    return [_one_line(finding, show) for finding in chief]


def _one_line(finding: Finding, show: Presenter) -> Line:
    shown = show.finding(finding)
    place = show.place(shown.location)
    message = shorten(shown.message, _LONGEST_FINDING)
    return [
        label(finding.severity, finding.rule_id),
        joint(": ") + message,
        Span(" " + aside(place) if place else "", "dim"),
    ]


def _losses(outcome: UpgradeOutcome) -> Message:
    parts = []
    if plugins := outcome.lost_plugins:
        parts.append(plural("{count} plugin ({names})", "{count} plugins ({names})", len(plugins), names=_few(plugins)))
    if tools := outcome.lost_tools:
        parts.append(plural("{count} tool ({names})", "{count} tools ({names})", len(tools), names=_few(tools)))
    if outcome.verdict.basis == "boot":
        return msg("it loses {losses}", losses=listing(parts)) if parts else msg("it loses no plugin and no tool")
    if parts:
        return msg("it loses at least {losses}", losses=listing(parts))
    return msg("its files show no loss of a plugin or a tool")


def _few(names: Sequence[str]) -> Message:
    return listing(names, limit=_MOST_NAMES)


def _losses_as_it_is(found: Upgrade) -> Message:
    if found.outcome.verdict.starts == "no":
        return msg("As the profile is, nothing in it runs on the new dsh.")
    return msg("As the profile is, {losses}.", losses=_losses(found.outcome))


def _gained_risks(found: Upgrade) -> Iterator[Message]:
    """Even a risk that is only a note, such as a new upload, belongs on the first screen."""
    changes = found.comparison.summary_changes
    if names := sorted({change.name for change in changes if (change.subject, change.kind) == ("risk", "added")}):
        yield plural("It gains the risk {names}.", "It gains the risks {names}.", len(names), names=_few(names))


def _steps(found: Upgrade) -> Iterator[tuple[Message, list[Message]]]:
    """Yield sentences, each with the commands that it introduces."""
    if not (steps := found.steps):
        return
    version = found.new_version
    if steps.trial:
        sentence = plural(
            "{count} gated plugin may run with a waiver, or may stop dsh. "
            "This tries it, and gives the waiver if it runs:",
            "{count} gated plugins may run with a waiver, or may stop dsh. "
            "This tries them, and gives the waivers of those that run:",
            len(steps.untried),
        )
        yield sentence, [steps.trial]
    if steps.removals:
        yield msg("Do without the plugins that stop dsh {version}:", version=version), steps.removals
    if steps.repair:
        yield steps.repair, []
    if steps.waivers:
        sentence = msg("With dsh {version}, waive the gate for those that ran in a trial boot:", version=version)
        yield sentence, steps.waivers
    if not (steps.removals or steps.waivers):
        return
    outcome = steps.outcome
    clauses = [outcome.verdict.summary, *([] if outcome.verdict.starts == "no" else [_losses(outcome)])]
    yield msg("After that, {outcome}.", outcome=joined(clauses, "; ")), []


def _left_out(found: Upgrade) -> Message:
    return msg(
        "In all: {findings}; {changes}. {option} lists them.",
        findings=tally(found.findings),
        changes=diff_summary(found.comparison.changes),
        option=Option("rows"),
    )


def needed_migration(found: Upgrade) -> Message | None:
    if not (found.migration and found.needs_migration):
        return None
    return msg("The home needs to be brought up to the new dsh. See how with `{command}`.", command=found.migration)


def _pointers(found: Upgrade) -> Iterator[Message]:
    if needed := needed_migration(found):
        yield needed
    elif found.migration:
        yield msg("After the upgrade, `{command}` shows what is out of date.", command=found.migration)
    yield msg("If dsh does not work afterwards, run `{command}`.", command=Command("doctor"))
