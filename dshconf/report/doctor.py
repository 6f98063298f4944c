"""What `doctor` found and would do, on one screen."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from dshconf.base import rules
from dshconf.base.findings import RANK, Finding, cause_of
from dshconf.base.messages import Message, joined, listing, msg, plural, say, verbatim
from dshconf.base.remedies import EVERY_PROFILE, LIVE, Command, DshCommand, Option, in_backquotes
from dshconf.home.releases import gets_another_release
from dshconf.home.version_gate import is_waiver
from dshconf.operations.doctor import Examined, works
from dshconf.report.check import verdict_line
from dshconf.report.doctor_result import StepInWords, about, changes_of, headline, notices_of
from dshconf.report.edits import file_diff_text
from dshconf.report.findings import in_brackets, label, next_line
from dshconf.report.folding import joined_findings
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, fit, joint, paragraphs, titled
from dshconf.rescue.doctor.examination import Examination
from dshconf.rescue.doctor.home_search import Treated
from dshconf.rescue.doctor.steps import LOSSES
from dshconf.runtime.desktop_apps import DESKTOP_PROFILE

_MOST_REMEDIES, _MOST_LEFT, _MOST_NOTES = 8, 3, 3
_WIDEST_CAUSE, _WIDEST_FINDING = 115, 300
_WORDS_TO_VERB = 4  # of `plugin --profile NAME add`
_STYLES: dict[str, Style] = {"yes": "green", "no": "red", "unknown": "yellow"}


def diagnosis_text(
    found: Examined, show: Presenter, *, named: str | None, will_ask: bool = False, with_lines: bool = False
) -> list[Line]:
    """With `will_ask`, the plan is about to be put to the user, and so is shown whole. `with_lines` adds its diff."""
    heading = [*_verdicts(found.final, show), _where(found, show)]
    plan = _plan(found, show, whole=will_ask or with_lines, with_causes=with_lines) if found.plan else []
    for write in found.plan.named_writes if found.plan and with_lines else ():
        plan += [[], *file_diff_text(write, show, whole=True)]
    closing = _notes(found, show) + ([] if found.plan or found.has_faults else _offer(found, show))
    if found.plan and not will_ask:
        command = Command("doctor", options=(Option("fix"),), profile=named or EVERY_PROFILE)
        closing.append(next_line(show.hint(msg("`{command}` does this, after asking you", command=command)), ""))
    left = _left(found, show)
    if plan or found.has_faults:
        return paragraphs(heading, plan, left, closing)
    return [*heading, *left, *closing]


def fixed_text(found: Examined, show: Presenter) -> list[Line]:
    """Say what holds after the plan has been written."""
    assert found.plan
    undo = Command("undo", profile=found.plan.selection.profile)
    files = listing(show.path(str(write.file)) for write in found.plan.named_writes)
    done = msg("changed {files}; `{command}` takes all of it back", files=files, command=undo)
    restart = say("Start dsh again, if it is running.")
    return [*_verdicts(found.final, show), [show.hint(done)], [restart], *_offer(found, show)]


def _offer(found: Examined, show: Presenter) -> list[Line]:
    if found.offer is None:
        return []
    profile, note = found.offer
    return [[label("note"), joint(": "), about(profile, show).hint(joined([note.message, note.hint], "; "))]]


def _verdicts(examinations: list[Examination], show: Presenter) -> list[Line]:
    return [[Span(show.text(headline(examinations)), _STYLES[works(examinations)])], *_by_profile(examinations, show)]


def _by_profile(examinations: Iterable[Examination], show: Presenter) -> list[Line]:
    alike: dict[Message, list[Examination]] = {}
    for examination in examinations:
        alike.setdefault(examination.verdict.summary, []).append(examination)
    return [["  ", *verdict_line(", ".join(e.name for e in each), each[0].verdict, show)] for each in alike.values()]


def _where(found: Examined, show: Presenter) -> Line:
    selections = [each.before.inspection.stack.selection for each in found.profiles]
    versions = listing(dict.fromkeys(selection.runtime.version for selection in selections))
    return [Span("  " + show.text(msg("dsh {version}, home {home}", version=versions, home=selections[0].home)), "dim")]


def _plan(found: Examined, show: Presenter, *, whole: bool, with_causes: bool) -> list[Line]:
    changed = [each for each in found.profiles if each.after is not each.before]
    title = say("Remedies, tried in a scratch copy:")
    unproven = [each.name for each in changed if not each.is_proven]
    if unproven and len(unproven) == len(changed):
        title = say("Remedies, UNPROVEN, since no trial has started with them:")
    elif unproven:
        title = say(
            "Remedies, UNPROVEN for {profiles}, where no trial has started with them:", profiles=listing(unproven)
        )
    alike: dict[Hashable, tuple[StepInWords, list[str]]] = {}
    for each in found.profiles:
        for change in (change for step in each.steps for change in changes_of(step)):
            key = (change.what, change.finding.rule, change.finding.row, change.finding.key)
            alike.setdefault(key if change.finding.row else (change.what, change.finding), (change, []))[1].append(
                each.name
            )
    remedies = list(alike.values())
    lines: list[Line] = [[Span(title, "bold")]]
    for number, (change, profiles) in enumerate(remedies, 1):
        has_room = with_causes or len(remedies) <= _MOST_REMEDIES
        names = listing(dict.fromkeys(profiles)) if len(found.profiles) > 1 else None
        if whole or number <= 2 * _MOST_REMEDIES:
            lines += _remedy(number, change, names, about(profiles[0], show), with_cause=has_room)
    if not whole and len(remedies) > 2 * _MOST_REMEDIES:
        lines.append([Span("  " + say("and {count} more", count=len(remedies) - 2 * _MOST_REMEDIES), "dim")])
    lines += [[Span(say("With them:"), "bold")], *_by_profile((each.after for each in changed), show)]
    return [*lines, *_losses(changed, show), *_own_configs(changed, show), *_installs(found.profiles, show)]


def _remedy(
    number: int, change: StepInWords, profiles: Message | None, show: Presenter, *, with_cause: bool
) -> list[Line]:
    finding = change.finding
    what = joined([profiles or "", change.what], ": ")
    first: Line = [f"{number:>3}. ", show.hint(what, finding.location)]
    if not with_cause:
        return [[*first, in_brackets(finding.rule_id)]]
    cause = " ".join(show.text_about(finding.location, cause_of(finding)).split())
    is_users_line = finding.location and not finding.package
    place = in_brackets(show.place(finding.location) if is_users_line else "")
    return [[*first, place], [Span(f"     {fit(cause, _WIDEST_CAUSE)}", "dim")]]


def _losses(changed: Sequence[Treated], show: Presenter) -> list[Line]:
    lost = list(dict.fromkeys(tool for each in changed for tool in each.lost_tools))
    if lost:
        words = plural(
            "{count} tool is lost: {tools}", "{count} tools are lost: {tools}", len(lost), tools=listing(lost, limit=20)
        )
        return [[Span("  " + show.text(words), "yellow")]]
    if all(each.is_proven for each in changed):
        return [["  " + say("No tool that works today is lost.")]]
    return []


def _own_configs(changed: Sequence[Treated], show: Presenter) -> list[Line]:
    """Point at the user's line where a plugin is switched off that may only refuse what they have set."""
    advice = []
    for each in changed:
        users = {layer.name for layer in each.before.inspection.stack.layers if layer.is_users}
        for finding in (step.treatment.finding for step in each.steps if step.treatment.kind in LOSSES):
            mounted, place = each.before.row_of(finding), finding.location
            has_config = mounted and "config" in mounted.row.data and finding.key[:1] == ("config",)
            if finding.rule is rules.FAILED_AT_BOOT and has_config and place and place.layer in users:
                sentence = msg(
                    'Row "{row}" failed with your config, at {place}. If the error is about that, correct it, '
                    "and doctor offers the row back.",
                    row=finding.row,
                    place=show.place(place),
                )
                advice.append(show.text(sentence))
    return [["  " + sentence] for sentence in dict.fromkeys(advice)]


def _installs(profiles: Sequence[Treated], show: Presenter) -> list[Line]:
    """Give the commands of dsh's that go further than a remedy, with one command for all packages of a kind."""
    packages: dict[tuple[tuple[str, ...], bool], list[str]] = {}
    for treatment in (step.treatment for each in profiles for step in each.steps):
        commands = [each for each in treatment.finding.remedies if isinstance(each, DshCommand) and not is_waiver(each)]
        if commands and treatment.kind in ("switch-off", "remove-bundle", "move-aside"):
            start, names = commands[0].arguments[:_WORDS_TO_VERB], commands[0].arguments[_WORDS_TO_VERB:]
            packages.setdefault((start, gets_another_release(commands[0])), []).extend(names)
    return [
        ["  " + show.hint(_install_advice(start, list(dict.fromkeys(names)), is_release=is_release))]
        for (start, is_release), names in packages.items()
    ]


def _install_advice(start: tuple[str, ...], words: list[str], *, is_release: bool) -> Message:
    command, is_removal = DshCommand((*start, *words)), start[-1] == "remove"
    if DESKTOP_PROFILE in start:  # which `dsh plugin` refuses
        plugins = listing(word for word in words if not word.startswith("-"))
        if is_removal:
            return msg("The copy comes back, unless you uninstall {plugins} in the app.", plugins=plugins)
        if is_release:
            return msg("Another release may work: install {plugins} in the app, and run doctor again.", plugins=plugins)
        return msg("To keep what is missing, install it again in the app, and run doctor again.")
    if is_removal:
        return msg("The next install brings the copy back, unless you run `{command}`.", command=command)
    if is_release:
        return msg("Another release may work: run `{command}`, and then doctor again.", command=command)
    return msg("To keep what is missing, install it again: run `{command}`, and then doctor again.", command=command)


def _left(found: Examined, show: Presenter) -> list[Line]:
    """Show what no remedy cures, once for all the profiles that have it."""
    owners: dict[Hashable, tuple[Finding, list[Treated]]] = {}
    for each in found.profiles:
        for finding in joined_findings(
            [f for f in each.after.findings if f.severity != "note" or f.rule.tells_of_loss]
        ):
            owners.setdefault((finding.rule, finding.message), (finding, []))[1].append(each)
    left = sorted(owners.values(), key=lambda item: RANK[item[0].severity])
    most = _MOST_LEFT if found.has_faults else 1
    lines: list[Line] = [[Span(say("Left for you:"), "bold")]] if left else []
    for finding, profiles in left[:most]:
        shown = about(profiles[0].name, show).finding(finding)
        names = titled(", ".join(each.name for each in profiles)) if len(found.profiles) > 1 else ""
        message = fit(" ".join(shown.message.split()), _WIDEST_FINDING)
        lines.append(
            [
                "  ",
                label(finding.severity, shown.rule),
                joint(": ") + names + message,
                in_brackets(show.place(finding.location)),
            ]
        )
        lines += [next_line(shown.hint, "    ")] if shown.hint else []
        if any(each.withholds_remedy_of(finding) for each in profiles):
            lines.append(
                [Span("    " + say("doctor leaves this to you, since it would widen what your files allow"), "dim")]
            )
    if rest := left[most:]:
        more = plural(
            "and {count} more finding, shown by {commands}",
            "and {count} more findings, shown by {commands}",
            len(rest),
            commands=_checks_that_show(profiles for _, profiles in rest),
        )
        lines.append(["  " + show.hint(more)])
    for name in found.ways_back:
        restore = Command("restore", ("last-good",), profile=name)
        lines.append(["  " + show.hint(msg("or go back to the last state that worked: `{command}`", command=restore))])
    return lines


def _checks_that_show(owners: Iterable[list[Treated]]) -> Message:
    """List a `check` for as many profiles as it takes to show some findings, given the profiles that have each."""
    names: list[str] = []
    for profiles in sorted(owners, key=len):
        if not any(each.name in names for each in profiles):
            names.append(profiles[0].name)
    return listing(in_backquotes(Command("check", options=(LIVE,), profile=name)) for name in names)


def _notes(found: Examined, show: Presenter) -> list[Line]:
    """Say what the verdicts do not cover, and last how the trials were sealed."""
    notices = [
        finding for each in found.profiles for finding in each.after.findings if finding.rule is rules.NOT_JUDGED
    ]
    for notice in notices_of(found):
        is_detail = notice.rule.is_trial_detail and works([each.after for each in found.profiles]) == "yes"
        if not is_detail and (notice.rule is not rules.NOT_BOOTED or notice.hint):
            notices.append(notice)
    notices.sort(key=lambda notice: notice.rule is rules.SEALED)
    lines: list[Line] = []
    for notice in list(dict.fromkeys(notices))[:_MOST_NOTES]:
        shown = show.finding(notice)
        words = joined([verbatim(fit(" ".join(shown.message.split()), _WIDEST_FINDING)), verbatim(shown.hint)], "; ")
        lines.append([label("note"), joint(": "), words.render()])
    return lines
