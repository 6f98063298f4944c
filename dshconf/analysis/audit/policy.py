"""Hold a deployment against a policy. What cannot be decided fails."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dshconf.analysis.audit.deployment import Deployment
from dshconf.analysis.audit.model import Risk
from dshconf.analysis.audit.policy_lists import name_violations
from dshconf.analysis.audit.policy_values import missing_row, value_violations
from dshconf.findings import Finding, Related, notice
from dshconf.installation.policy import Policy
from dshconf.syntax.values import Mapping


def violated(policy: Policy, deployment: Deployment) -> Iterator[Finding]:
    """Yield what breaks the policy's lists and values."""
    yield from name_violations(policy, deployment)
    yield from value_violations(policy, deployment)


def rated(policy: Policy, risks: Sequence[Risk], deployment: Deployment) -> Iterator[Finding]:
    """Yield each risk as the policy rates or accepts it, and the acceptances that cover none."""
    acceptances: list[Mapping] = policy.at().get("accept", [])
    for risk in risks:
        number = next((n for n, acceptance in enumerate(acceptances) if _covers(acceptance, risk)), None)
        yield _rated(policy, risk) if number is None else _accepted(policy, risk, number)
    rows = list(deployment.mount.rows)
    for number, acceptance in enumerate(acceptances):
        if any(_covers(acceptance, risk) for risk in risks):
            continue
        place = policy.location("accept", number)
        if "row" in acceptance and not any(acceptance["row"] in (row.id, row.address) for row in rows):
            yield missing_row(rows, acceptance["row"], None, policy.location("accept", number, "row"))
        else:
            message = f"the policy accepts a risk of the rule {acceptance['rule']} that this profile does not have"
            yield notice("unused-acceptance", message, "remove it, so that it cannot cover a later one", place)


def _covers(acceptance: Mapping, risk: Risk) -> bool:
    row = risk.row
    facts = {
        "rule": (risk.rule,),
        "row": (row.id, row.address) if row else (),
        "preset": (row.preset,) if row else (),
        "package": (risk.package, row and row.name),
    }
    return all(acceptance[key] in held for key, held in facts.items() if key in acceptance)


def _rated(policy: Policy, risk: Risk) -> Finding:
    finding = risk.finding
    if risk.rule not in policy.at().get("severity", {}):
        return finding
    severity = policy.at("severity", risk.rule)
    related = Related(policy.location("severity", risk.rule), f"the policy rates this as: {severity}")
    return replace(finding, severity=severity, related=(*finding.related, related))


def _accepted(policy: Policy, risk: Risk, number: int) -> Finding:
    message = f"{risk.title}; accepted: {' '.join(policy.at('accept', number, 'reason').split())}"
    related = (Related(policy.location("accept", number), "the policy accepts it here"),)
    return Finding(risk.rule, "note", message, "", risk.location, related, package=risk.package)
