"""Compare with snapshots of format 2 or older, whose audit knew fewer risks."""

from __future__ import annotations

from dshconf.review.audit.model import RiskIdentity

# By rule, with the first of the identity's values where only some of a rule's risks were unknown.
_UNKNOWN = frozenset(
    {"full-access-offered", "wide-workspace", "proxy", "unverified-tls", "preloaded-code"}
    | {"custom-endpoint variable", "custom-endpoint default", "custom-endpoint registry", "custom-endpoint given"}
    | {"undecided .env", "undecided workspace"}
)


def could_record(risk: RiskIdentity) -> bool:
    """Tell whether such a snapshot would hold this risk. If not, that it lacks the risk is no change."""
    return risk.rule not in _UNKNOWN and " ".join((risk.rule, *risk.values[:1])) not in _UNKNOWN
