"""The answer of `doctor`, as JSON and for the API, and the sentence that sums it up."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from dshconf.base.findings import Finding
from dshconf.base.messages import Message, listing, msg, plural
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import INLINE, Key, result
from dshconf.mount.models import lacking_key
from dshconf.operations import doctor
from dshconf.report import shown
from dshconf.report.check import CheckVerdict, shown_verdict
from dshconf.report.encoding import result_of
from dshconf.report.folding import joined_findings
from dshconf.report.presenter import Presenter
from dshconf.rescue.doctor.examination import Examination, Standing
from dshconf.rescue.doctor.home_search import Treated
from dshconf.rescue.doctor.steps import Kind, Planned


@result()
@dataclass(frozen=True, kw_only=True)
class Health:
    """Whether dsh works with every profile that was examined. Only trials give a "yes"."""

    works: Literal["yes", "no", "unknown"]
    summary: str


@result(finding=INLINE)
@dataclass(frozen=True, kw_only=True)
class DoctorFinding:
    """A finding in one profile."""

    profile: str
    finding: shown.Finding
    remains: bool  # no remedy cures it


@result()
@dataclass(frozen=True, kw_only=True)
class DoctorRemedy:
    """One change that `doctor --fix` makes."""

    profile: str
    kind: Kind
    what: str
    finding: shown.Finding  # what it cures
    files: tuple[str, ...]
    proven: bool  # a trial was made of the profile with all the remedies


@result(lost_tools=Key("lostTools"), after_remedies=Key("afterRemedies"))
@dataclass(frozen=True, kw_only=True)
class ProfileHealth:
    name: str
    runtime: str  # the version of dsh
    found: CheckVerdict  # before any remedy
    after_remedies: CheckVerdict
    lost_tools: tuple[str, ...]  # through the remedies


@result()
@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """What `doctor` found. `verdict` and `findings` are of the files as they now are."""

    verdict: Health
    findings: tuple[DoctorFinding, ...]
    remedies: tuple[DoctorRemedy, ...]
    profiles: tuple[ProfileHealth, ...]
    record: int | None  # the number in the history, if the remedies were written
    notices: tuple[shown.Finding, ...]


class StepInWords(NamedTuple):
    """A step in words. One that mends several faults of a text makes several."""

    what: Message
    finding: Finding


def changes_of(step: Planned) -> list[StepInWords]:
    changes = []
    for fix in step.plan.fixes:
        file = os.path.basename((fix.finding.location and fix.finding.location.file) or "")
        if fix.finding.message == fix.what:  # a step of a migration, which has no finding of its own
            what, finding = msg("correct {file}: {change}", file=file, change=fix.what), step.treatment.finding
        else:
            what, finding = msg("correct {file}; the fix {effect}", file=file, effect=fix.what), fix.finding
        changes.append(StepInWords(what, finding))
    return changes or [StepInWords(step.treatment.what, step.treatment.finding)]


def about(profile: str, show: Presenter) -> Presenter:
    """Make suggested commands name this profile."""
    show.session.profile_name = profile
    return show


def headline(examinations: list[Examination]) -> Message:
    broken = [each.name for each in examinations if each.standing is not Standing.USABLE]
    # They are counted as they are listed: once for all the profiles that have them.
    faults = len({(fault.rule, fault.message) for each in examinations for fault in joined_findings(each.faults)})
    if len(broken) == len(examinations):
        return msg("dsh does not work")
    if broken:
        return plural(
            "dsh does not work with profile {profiles}",
            "dsh does not work with profiles {profiles}",
            len(broken),
            profiles=listing(broken),
        )
    keys = [key for each in examinations if each.works and (key := lacking_key(each.mount))]
    if doctor.works(examinations) == "yes" and keys and not faults:
        return msg(
            "dsh works once it has an API key: set {variables}, or enter one in dsh",
            variables=listing(dict.fromkeys(keys)),
        )
    if doctor.works(examinations) == "yes" and faults:
        return plural("dsh works, but has {count} fault", "dsh works, but has {count} faults", faults)
    if doctor.works(examinations) == "yes" and any(each.mount.not_judged for each in examinations):
        return msg("dsh works, but the trial could not judge all of its plugins")
    if doctor.works(examinations) == "yes":
        return msg("dsh works")
    if faults:
        return plural(
            "whether dsh works is unknown; it has {count} fault",
            "whether dsh works is unknown; it has {count} faults",
            faults,
        )
    return msg("whether dsh works is unknown; no fault was found")


def notices_of(found: doctor.Examined) -> list[Finding]:
    """List what qualifies the verdicts."""
    return list(dict.fromkeys(notice for each in found.profiles for notice in each.after.notices))


@result_of(doctor.Examined)
def diagnosis_of(found: doctor.Examined, show: Presenter) -> Diagnosis:
    faults = [
        DoctorFinding(
            profile=each.name, finding=about(each.name, show).finding(finding), remains=_remains(finding, each)
        )
        for each, final in zip(found.profiles, found.final, strict=True)
        for finding in final.findings
    ]
    offers = [about(found.offer[0], show).finding(found.offer[1])] if found.offer else []
    return Diagnosis(
        verdict=Health(works=found.works, summary=show.text(headline(found.final))),
        findings=tuple(faults),
        remedies=tuple(remedy for each in found.profiles for remedy in _remedies(each, about(each.name, show))),
        profiles=tuple(_health(each, show) for each in found.profiles),
        record=found.record.number if found.record else None,
        notices=(*map(show.finding, notices_of(found)), *offers),
    )


def _remains(finding: Finding, treated: Treated) -> bool:
    return treated.after.has(finding) or (finding.severity == "note" and finding in treated.after.findings)


def _remedies(treated: Treated, show: Presenter) -> Iterator[DoctorRemedy]:
    for step in treated.steps:
        for what, finding in changes_of(step):
            yield DoctorRemedy(
                profile=treated.name,
                kind=step.treatment.kind,
                what=show.text(what),
                finding=show.finding(finding),
                files=tuple(str(write.file) for write in step.plan.named_writes),
                proven=treated.is_proven,
            )


def _health(treated: Treated, show: Presenter) -> ProfileHealth:
    return ProfileHealth(
        name=treated.name,
        runtime=treated.before.inspection.stack.runtime.version,
        found=shown_verdict(treated.before.verdict, show),
        after_remedies=shown_verdict(treated.after.verdict, show),
        lost_tools=tuple(map(show.name, treated.lost_tools)),
    )
