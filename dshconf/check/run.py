"""Run every rule, and make one list in which one cause gives one finding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import chain

from dshconf.base.findings import RANK, Finding, Location, Related
from dshconf.base.messages import msg
from dshconf.check.accepted import accepts
from dshconf.check.check_rule import Section
from dshconf.check.context import CheckContext, Packer
from dshconf.check.rules import MODULES, RULES
from dshconf.check.slips import slips_and_effects, without_echoes
from dshconf.check.verdict import fails_turns
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount
from dshconf.mount.taken_rows import taken_by_failure

_MOST_RELATED = 40
_COSTLY = (Section.PACKAGES, Section.BROWSER, Section.SERVICES, Section.TURNS)  # something does not run


def check(inspection: Inspection, mount: Mount | None = None) -> list[Finding]:
    """Return the findings that no comment accepts, by default those of the worked-out mount."""
    return [finding for finding in review(inspection, mount) if not accepts(inspection, finding)]


def review(inspection: Inspection, mount: Mount | None = None, pack: Packer | None = None) -> list[Finding]:
    """Return every finding, accepted or not: by severity, then by harm, then by layer and line."""
    context = CheckContext(inspection, mount or inspection.mount, pack)
    found = chain(context.load_problems, *(module.check(context) for module in MODULES if hasattr(module, "check")))
    fatal = {problem for problem in inspection.boot_errors if not problem.rule.is_limit}
    findings = [finding for finding in dict.fromkeys(found) if finding.rule_id in RULES]
    findings = [replace(finding, is_fatal=True) if finding in fatal else finding for finding in findings]
    stack = context.stack
    files = [str(stack.profile.manifest_file), *(file for layer in stack.layers for file in layer.files)]
    order: dict[str | None, int] = {file: number for number, file in reversed(list(enumerate(files)))}

    def rank(finding: Finding) -> tuple[int, int, int, int]:
        place = finding.location or Location(None, None)
        return RANK[finding.severity], _harm(finding), order.get(place.file, 0), place.line or 0

    findings = _under_slips(context, _fold(without_echoes(context, findings)))
    findings = _under_takers(context.mount, findings)
    folded = [_qualified(finding, context.mount) for finding in findings]
    return sorted(_with_packages(folded, context.mount), key=rank)


def _harm(finding: Finding) -> int:
    """Rank the findings of one severity, the worst lowest: no start, no turn, a lost row or tool, and the rest."""
    if finding.is_fatal:
        return 0
    if fails_turns(finding):
        return 1
    rule = finding.rule
    loses_something = rule.loses_row or rule.loses_tools or rule.harms_others or rule.is_unintended or rule.is_clash
    if loses_something or RULES[finding.rule_id].section in _COSTLY:
        return 2
    return 3


def _fold(findings: list[Finding]) -> list[Finding]:
    """Put each finding that follows from another one among the related places of that one."""
    kept: list[Finding] = []
    near: dict[tuple[Location | None, str | None], list[int]] = defaultdict(list)  # by line and row
    sweeping: dict[Callable[[Finding, Finding], bool], list[int]] = defaultdict(list)  # findings that explain others
    turn = {name: (rule.consequence, not rule.explains, n) for n, (name, rule) in enumerate(RULES.items())}
    for finding in sorted(findings, key=lambda finding: turn[finding.rule_id]):
        rule, neighbours = RULES[finding.rule_id], near[finding.location, finding.row]
        causes = [n for n in neighbours[:20] if rule.consequence and kept[n].rule is not finding.rule]
        causes += [n for explains, found in sweeping.items() for n in found[:20] if explains(kept[n], finding)]
        if causes:
            kept[causes[0]] = _absorb(kept[causes[0]], finding)
            continue
        if finding.row and finding.severity != "note":
            neighbours.append(len(kept))
        if rule.explains:
            sweeping[rule.explains].append(len(kept))
        kept.append(finding)
    return kept


def _under_slips(context: CheckContext, findings: list[Finding]) -> list[Finding]:
    kept = {finding: finding for finding in findings}
    for slip, effects in slips_and_effects(context, findings):
        for effect in effects:
            if effect in kept:
                kept[slip] = _absorb(kept[slip], kept.pop(effect))
    return list(kept.values())


def _under_takers(mount: Mount, findings: list[Finding]) -> list[Finding]:
    """Put what follows from a line with which a bundle makes room for its plugin under the failure of that plugin."""
    kept = {finding: finding for finding in findings}
    for row, mounted in mount.rows.items():
        places = {place for taken in taken_by_failure(mount, mounted) for place in taken.lines}
        if not (places and mounted.stop):
            continue
        cause = next((each for each in kept if (each.row, each.location) == (row.label, mounted.stop.location)), None)
        for effect in list(kept):
            if cause and effect is not cause and effect.location in places:
                kept[cause] = _absorb(kept[cause], kept.pop(effect))
    return list(kept.values())


def _absorb(cause: Finding, effect: Finding) -> Finding:
    related = (Related(effect.location or Location(None, None), effect.message), *effect.related[:3])
    severity = min(cause.severity, effect.severity, key=RANK.__getitem__)
    cause = replace(cause, severity=severity, is_fatal=cause.is_fatal or effect.is_fatal)
    cause = replace(cause, kills_page=cause.kills_page or effect.kills_page)
    cause = replace(cause, fails_turns=cause.fails_turns or fails_turns(effect))
    if len(cause.related) >= _MOST_RELATED:
        return cause
    return replace(cause, related=(*cause.related, *related))


def _qualified(finding: Finding, mount: Mount) -> Finding:
    """Say if a finding rests on another dsh version. One that involves only dsh's own lines is then a note."""
    inputs, rule = mount.inputs, RULES[finding.rule_id]
    known = inputs.stack.runtime.knowledge
    if known.is_tested or mount.boot:
        return finding
    if rule.from_catalog and inputs.catalog.approximate:
        basis = msg("going by the catalog of dsh {version}", version=inputs.catalog.version)
    elif rule.from_behaviour in known.assumed or (
        not known.composes_alike and any(finding.location == problem.location for problem in inputs.stack.fatal)
    ):
        basis = msg("if this dsh is like {version}", version=known.closest)
    else:
        return finding
    places = (finding.location, *(related.location for related in finding.related))
    is_untouched = all(inputs.is_shipped(place) for place in places if place and place.file)
    message = msg("{fault} ({basis})", fault=finding.message, basis=basis)
    return replace(finding, message=message, severity="note" if is_untouched else finding.severity)


def _with_packages(findings: list[Finding], mount: Mount) -> list[Finding]:
    """Name the third-party package of each finding that is in a bundle's file, or about its plugin's row."""
    owners = {row.label: owner for row in mount.rows if (owner := mount.owner(row))} if findings else {}

    def package(finding: Finding) -> str | None:
        return mount.inputs.third_party_at(finding.location) or owners.get(finding.row or "")

    return [finding if finding.package else replace(finding, package=package(finding)) for finding in findings]
