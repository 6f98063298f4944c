"""Hold a deployment against a policy. What cannot be decided fails."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dshconf.analysis.audit.acceptances import covers
from dshconf.analysis.audit.deployment import Deployment
from dshconf.analysis.audit.model import Breach, Risk
from dshconf.analysis.audit.policy_lists import name_violations
from dshconf.analysis.audit.policy_values import missing_row, value_violations
from dshconf.findings import Finding, Related, notice
from dshconf.installation.policy import Policy
from dshconf.messages import EMPTY, msg


def violated(policy: Policy, deployment: Deployment) -> Iterator[Finding | Breach]:
    """Yield what breaks the policy's lists and values. A plain finding is a fault of the policy itself."""
    yield from name_violations(policy, deployment)
    yield from value_violations(policy, deployment)


def rated(policy: Policy, found: Risk | Breach) -> Finding:
    """Return a finding as the policy rates or accepts it."""
    for number, acceptance in enumerate(policy.at().get("accept", ())):
        if covers(acceptance, found):
            return _accepted(policy, found, number)
    return _with_severity(policy, found)


def unused_acceptances(policy: Policy, found: Sequence[Risk | Breach], deployment: Deployment) -> Iterator[Finding]:
    rows = list(deployment.mount.rows)
    for number, acceptance in enumerate(policy.at().get("accept", ())):
        if any(covers(acceptance, each) for each in found):
            continue
        place = policy.location("accept", number)
        # An entry with a fingerprint was not typed, so its row is gone and not misspelt.
        names_row = "row" in acceptance and "fingerprint" not in acceptance
        if names_row and not any(acceptance["row"] in (row.id, row.address) for row in rows):
            yield missing_row(rows, acceptance["row"], None, policy.location("accept", number, "row"))
        else:
            message = msg(
                "the policy accepts a risk of the rule {rule} that this profile does not have", rule=acceptance["rule"]
            )
            yield notice("unused-acceptance", message, msg("remove it, so that it cannot cover a later one"), place)


def _with_severity(policy: Policy, risk: Risk | Breach) -> Finding:
    finding = risk.finding
    if risk.rule.id not in policy.at().get("severity", {}):
        return finding
    severity = policy.at("severity", risk.rule.id)
    remark = msg("the policy rates this as: {severity}", severity=severity)
    related = Related(policy.location("severity", risk.rule.id), remark)
    return replace(finding, severity=severity, related=(*finding.related, related))


def _accepted(policy: Policy, risk: Risk | Breach, number: int) -> Finding:
    reason = " ".join(policy.at("accept", number, "reason").split())
    message = msg("{risk}; accepted: {reason}", risk=risk.title, reason=reason)
    related = (Related(policy.location("accept", number), msg("the policy accepts it here")),)
    return Finding(risk.rule.id, "note", message, EMPTY, risk.finding.location, related, package=risk.package)
