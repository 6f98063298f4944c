"""Audit a mounted profile: gather its facts and risks, and apply a policy, which fails what cannot be decided."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from dshconf.base.findings import RANK, WILL_NOT_START, Finding
from dshconf.base.messages import joined, msg
from dshconf.home.profiles import SETTINGS_FILE
from dshconf.mount.blockers import boot_blockers
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount
from dshconf.review.audit.access import access
from dshconf.review.audit.deployment import Deployment
from dshconf.review.audit.endpoints import endpoints
from dshconf.review.audit.exposure import listeners, uploads
from dshconf.review.audit.literal_secrets import literal_secrets
from dshconf.review.audit.model import TOPICS, Audit, Breach, Fact, Risk
from dshconf.review.audit.node_variables import surroundings
from dshconf.review.audit.plugin_tools import plugin_tools
from dshconf.review.audit.third_party_code import foreign_code
from dshconf.review.audit.variables import variables

if TYPE_CHECKING:
    from dshconf.review.audit.policy_file import Policy

_NOTHING = {
    "sandbox": msg("none is configured"),
    "approvals": msg("none: nobody is ever asked"),
    "tools": msg("only dsh's own"),
    "listens": msg("nowhere"),
    "code": msg("only dsh's own"),
}


def audit(mount: Mount, policy: Policy | None = None) -> Audit:
    deployment = Deployment(mount)
    parts = (access, plugin_tools, endpoints, uploads, listeners, foreign_code, literal_secrets, surroundings, _gaps)
    found = [item for part in parts for item in part(deployment)]
    violations: list[Finding | Breach] = []  # a plain finding is a fault of the policy itself
    if policy:
        from dshconf.review.audit.policy_lists import name_violations
        from dshconf.review.audit.policy_ratings import rated, unused_acceptances
        from dshconf.review.audit.policy_values import value_violations

        violations = [*name_violations(policy, deployment), *value_violations(policy, deployment)]
    found += variables(deployment)  # last, since it looks at what the others have asked for
    facts = list(dict.fromkeys(item for item in found if isinstance(item, Fact)))
    risks = tuple(dict.fromkeys(item for item in found if isinstance(item, Risk)))
    summary: list[Fact] = []
    for topic in TOPICS:
        summary += [fact for fact in facts if fact.topic == topic] or [Fact(topic, _NOTHING.get(topic, msg("none")))]
    findings: list[Finding] = []
    failing: list[Risk | Breach] = []
    judged: list[Finding | Breach | Risk] = [*violations, *risks]
    for item in judged:
        if isinstance(item, Finding):
            findings.append(item)
            continue
        findings.append(rated(policy, item) if policy else item.finding)
        if findings[-1].severity != "note":
            failing.append(item)
    if policy:
        findings += unused_acceptances(policy, [item for item in judged if not isinstance(item, Finding)], deployment)
    findings += [stop.finding("note") for stop in mount.not_judged]
    return Audit(tuple(summary), risks, worst_first(findings), tuple(failing))


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(dict.fromkeys(findings), key=lambda finding: RANK[finding.severity]))


def _gaps(deployment: Deployment) -> Iterator[Risk]:
    for row, stop in boot_blockers(deployment.mount):
        title = msg("dsh will not start without {row}", row=named(row)) if row else WILL_NOT_START
        message = joined([title, stop.message], ": ")
        yield Risk("does-not-start", title, stop.location, stop.hint, row, message, values=() if row else ("boot",))
    if (saved := deployment.mount.inputs.saved) and saved.file.document is None:
        title = msg("{file} cannot be read, and it can set endpoints and permissions", file=SETTINGS_FILE)
        yield Risk("undecided", title, saved.file.location(), msg("correct or remove the file"), values=("settings",))
