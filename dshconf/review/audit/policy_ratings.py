"""How a policy accepts and rates what the audit found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dshconf.base.findings import Finding, Related, notice
from dshconf.base.messages import EMPTY, msg
from dshconf.review.audit.acceptances import covers
from dshconf.review.audit.deployment import Deployment
from dshconf.review.audit.model import Breach, Risk
from dshconf.review.audit.policy_file import Policy
from dshconf.review.audit.policy_values import missing_row


def rated(policy: Policy, found: Risk | Breach) -> Finding:
    """Return a finding as the policy accepts or rates it."""
    finding, rule_id = found.finding, found.rule.id
    for number, acceptance in enumerate(policy.at().get("accept", ())):
        if covers(acceptance, found):
            reason = " ".join(acceptance["reason"].split())
            message = msg("{risk}; accepted: {reason}", risk=found.title, reason=reason)
            related = Related(policy.location("accept", number), msg("the policy accepts it here"))
            return Finding(rule_id, "note", message, EMPTY, finding.location, (related,), package=found.package)
    if rule_id not in policy.at().get("severity", {}):
        return finding
    severity = policy.at("severity", rule_id)
    remark = msg("the policy rates this as: {severity}", severity=severity)
    related = Related(policy.location("severity", rule_id), remark)
    return replace(finding, severity=severity, related=(*finding.related, related))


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
