"""`migrate`: bring what an older dsh left into the form that this one reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import INLINE, UNMASKED, Key, result
from dshconf.editing.consent import Agrees
from dshconf.editing.migration.plan import Answers, Migration, plan_migration
from dshconf.editing.plan import Plan
from dshconf.home.profiles import SETTINGS_FILE
from dshconf.home.stack import Selection, load_stack
from dshconf.inspection import Inspection
from dshconf.mount.tools import choose_preset, surface
from dshconf.operations.check import judge
from dshconf.operations.edit import Written, carry_out
from dshconf.operations.session import Session, operation
from dshconf.review.audit.model import Risk
from dshconf.review.audit.run import audit
from dshconf.runtime.discovery import release_named
from dshconf.runtime.files import Texts
from dshconf.runtime.older_versions import Former

Choose = Callable[[Finding, Sequence[str]], str | None]  # asks the user to settle a finding with one of some choices


@result(version=UNMASKED, preset=UNMASKED, unknown_rows=Key("unknown"))
class Agent(NamedTuple):
    """What a new session gets, as far as that is known without a boot."""

    version: str
    preset: str | None
    tools: list[str]
    unknown_rows: list[str]
    risks: list[Risk]


@result(written=INLINE)
class Migrated(NamedTuple):
    written: Written
    before: Agent
    after: Agent
    left: list[Finding]  # to do by hand


@operation
def migrate(
    session: Session,
    profile: str,
    source: str | None = None,
    parents: Iterable[tuple[str, str]] = (),
    *,
    choose: Choose | None = None,
    agrees: Agrees | None = None,
    dry_run: bool = False,
) -> Migrated:
    """Migrate a profile's patches, and the home's old presets and settings.

    `source` is the old runtime or its version, and `parents` pairs preset folders with the presets that they copy.
    `choose` is asked for what these leave open, and `agrees` for each part that widens what the old files allowed.
    """
    answers = Answers(None, None, dict(parents))
    if source and (version := _tested_version(session, profile, source)):
        answers = answers._replace(version=version)
    elif source:
        answers = answers._replace(old=_on_old_runtime(session, profile, source))
    session.secrets.learn([file.sections for file in session.inspect(profile).home.old_settings()])
    if choose:
        answers = _asked(session.selection(profile), answers, choose)
    migrations: list[Migration] = []  # it is planned again if another writer gets in between

    def planner(selection: Selection) -> Plan:
        migrations.append(plan_migration(selection, answers, agrees))
        return migrations[-1].plan

    written = carry_out(session, profile, planner, dry_run)
    plan, left = written.plan, migrations[-1].left
    session.note(*plan.notices)  # what stops a preset is among the things left to do
    # Once the copied plugins are in their place, their imports can be judged there.
    after = session.inspect(profile) if written.record and plan.after.stack.selection.arriving else plan.after
    told = {finding.location.file for finding in (*left, *plan.undecided) if finding.location}
    told -= {layer.name for layer in after.stack.layers}  # a patch file can have other faults too
    for finding in judge(after).findings:
        is_told = finding.location and finding.location.file in told
        # A key that a restated config leaves out is the user's choice, which the merge has kept.
        if finding.severity != "note" and finding.rule is not rules.DROPPED_CONFIG_KEYS and not is_told:
            left.append(finding)
    before = answers.old if answers.old and plan.writes else plan.before
    return Migrated(written, _agent(before), _agent(after), left)


def _tested_version(session: Session, profile: str, source: str) -> str | None:
    """Return the older tested version of this name, which may lack its `-rc` part."""
    names = {source, release_named(source, session.machine)}
    for version in Former(session.runtime(profile)).versions:
        if names & {version, version.partition("-")[0]}:
            return version
    return None


def _asked(selection: Selection, answers: Answers, choose: Choose) -> Answers:
    """Ask one question at a time, since an answer may settle others."""
    passed_over: set[str | None] = set()
    while True:
        questions = [each for each in plan_migration(selection, answers).questions if each.preset not in passed_over]
        if not questions:
            return answers
        question = questions[0]
        choice = choose(question.finding, question.choices)
        if choice is None:
            passed_over.add(question.preset)
        elif question.preset:
            answers = answers._replace(parents=answers.parents | {question.preset: choice})
        else:
            answers = answers._replace(version=choice)


def _on_old_runtime(session: Session, profile: str, source: str) -> Inspection:
    """Read the profile as the old dsh did, which still had the settings that the new one has renamed."""
    runtime = session.named_runtime(source, "--from")
    selection, texts = replace(session.selection(profile), runtime=runtime), Texts()
    home = session.inspect(profile).home
    for file in home.old_settings()[:1]:
        texts.seen[str(selection.home / SETTINGS_FILE)] = home.stack.texts.seen.get(str(file.path), "")
    return session.register(Inspection(load_stack(selection, texts)))


def _agent(inspection: Inspection) -> Agent:
    mount = inspection.mount
    found = surface(mount, choose_preset(mount, None))
    unknown = list(dict.fromkeys(each.row.label for each in found.unknown))
    risks = [risk for risk in audit(mount).risks if risk.severity != "note"]
    return Agent(inspection.stack.runtime.version, found.preset, found.names, unknown, risks)
