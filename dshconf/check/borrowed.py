"""Qualify the findings that rest on what is known of another dsh version than the one at hand."""

from __future__ import annotations

from dataclasses import replace

from dshconf.analysis.mounting.model import Mount
from dshconf.check.rule import Section
from dshconf.check.rules import RULES
from dshconf.findings import Finding

_FROM_THE_CATALOG = frozenset(
    {"invalid-config", "misspelt-config-key", "permission-fails", "unusable-tool", "missing-browser-service"}
    | {"duplicate-name", "duplicate-service", "duplicate-tool", "leaked-service", "misplaced-row"}
    | {"bad-model-route", "bad-prompt-variable", "missing-base-bundle"}
    | {rule.id for rule in RULES.values() if rule.section is Section.SERVICES}
)
_FROM_A_BEHAVIOUR = {
    "bad-credentials-file": "credentials",
    "blocked-link": "links_own_packages",
    "launch-only-variable": "home_env_allows",
    "missing-version": "inventory_needs_versions",
    "unreachable-import": "lends_to_links",
    "unusable-provider": "defers_provider_flaws",
}


def qualified(finding: Finding, mount: Mount) -> Finding:
    """Say what a finding borrows. One that involves nothing but dsh's own lines is then only a note."""
    inputs = mount.inputs
    known = inputs.stack.runtime.knowledge
    if known.is_tested or mount.boot:
        return finding
    if finding.rule in _FROM_THE_CATALOG and inputs.catalog.approximate:
        basis = f"going by the catalog of dsh {inputs.catalog.version}"
    elif _FROM_A_BEHAVIOUR.get(finding.rule) in known.assumed or (
        not known.composes_alike and any(finding.location == problem.location for problem in inputs.stack.fatal)
    ):
        basis = f"if this dsh is like {known.closest}"
    else:
        return finding
    places = (finding.location, *(related.location for related in finding.related))
    is_untouched = all(inputs.is_shipped(place) for place in places if place and place.file)
    return replace(
        finding, message=f"{finding.message} ({basis})", severity="note" if is_untouched else finding.severity
    )
