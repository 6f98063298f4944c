"""A policy's lists: the bundles, packages and tools that must, may or must not be there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from dshconf import rules
from dshconf.analysis.audit.deployment import Deployment
from dshconf.analysis.audit.model import Breach
from dshconf.analysis.audit.policy_names import Names, package_names
from dshconf.analysis.explain import preset_ids
from dshconf.analysis.mounting.blockers import undecided_default
from dshconf.analysis.mounting.model import named, row_label, row_name
from dshconf.analysis.tools import Surface, choose_preset, surface
from dshconf.composition.rows import GROUP_PLUGINS, Row
from dshconf.findings import Finding, Location, Related, counted, did_you_mean
from dshconf.hints import ADD_LIVE, Command, Hint, Option, joined, phrase
from dshconf.installation.policy import Policy
from dshconf.installation.runtime import roles
from dshconf.messages import listing
from dshconf.syntax.values import KeyPath, dotted

_ONLY_READ = "the tool was only read in its source"


@dataclass(frozen=True)
class _Present:
    name: str  # one that ends in * stands for names that only a boot can list
    location: Location | None
    row: Row | None = None
    doubt: str | None = None
    works: bool = True
    package: str | None = None  # a second name that it goes by
    removal: Hint = ""  # the command that takes it away
    is_only_read: bool = False  # in a plugin's source, which proves nothing about a boot

    def fits(self, pattern: str) -> bool:
        """For an open-ended name: whether it could."""
        if not self.name.endswith("*"):
            return any(fnmatchcase(name, pattern) for name in (self.name, self.package) if name)
        start, fixed = self.name[:-1], re.split(r"[*?\[]", pattern)[0]
        return fixed.startswith(start) or (fixed != pattern and start.startswith(fixed))

    def within(self, pattern: str) -> bool:
        """For an open-ended name: whether every name that it stands for fits."""
        if not self.name.endswith("*"):
            return self.fits(pattern)
        return pattern.endswith("*") and fnmatchcase(self.name[:-1], pattern)


class _Doubt(NamedTuple):
    question: str
    item: _Present
    place: Location  # in the policy
    demand: str  # the pattern, or "" for a list of what is allowed


def name_violations(policy: Policy, deployment: Deployment) -> Iterator[Finding | Breach]:
    found = list(_violations(policy, deployment))
    yield from (item for item in found if not isinstance(item, _Doubt))
    if doubts := [item for item in found if isinstance(item, _Doubt)]:
        yield _undecided(doubts, deployment.mount.boot is not None)


def _violations(policy: Policy, deployment: Deployment) -> Iterator[Finding | Breach | _Doubt]:
    sections, known = policy.at(), Names(deployment.mount)
    if "bundles" in sections:
        bundles = list(_bundles(deployment))
        yield from _check(policy, ("bundles",), "bundle", bundles, bundles, known)
    if "packages" in sections:
        packages = list(_packages(deployment))
        yield from _check(policy, ("packages",), "package", packages, packages, known)
    if "tools" not in sections:
        return
    tools = {preset: list(_tools(deployment, found)) for preset, found in deployment.surfaces.items()}
    everywhere = list(dict.fromkeys(tool for found in tools.values() for tool in found))
    default = tools.get(choose_preset(deployment.mount, None), [])
    if undecided_default(deployment.mount):
        default = list(_tools(deployment, surface(deployment.mount, None)))
    yield from _check(policy, ("tools",), "tool", everywhere, default, known)
    for preset in sections["tools"].get("presets", ()):
        path = ("tools", "presets", preset)
        if preset in tools:
            yield from _check(policy, path, "tool", tools[preset], tools[preset], known)
        else:
            hint = did_you_mean(preset, preset_ids(list(deployment.mount.rows))) or "remove it from the policy"
            message = f'the policy names the preset "{preset}", which this profile does not have'
            yield Finding("policy-mismatch", "error", message, hint, policy.location(*path))


def _bundles(deployment: Deployment) -> Iterator[_Present]:
    """A skipped bundle still counts against a policy, since it loads as soon as it can."""
    for layer in deployment.mount.inputs.stack.layers:
        if layer.bundle:
            removal = phrase(Command("bundle remove", (layer.name,)))
            yield _Present(layer.name, layer.bundle.listed_at, works=layer.status == "loaded", removal=removal)


def _packages(deployment: Deployment) -> Iterator[_Present]:
    for mounted in deployment.enabled:
        row, name = mounted.row, mounted.row.name
        if name in roles.INCLUDE_PLUGINS:
            yield _Present("*", row.origin, row, "it includes rows from a file")
        elif name and name not in GROUP_PLUGINS:
            doubt = mounted.stop.message if mounted.stop and mounted.stop.rule is rules.UNDECIDED else None
            plugin, package = package_names(name)
            removal = deployment.mount.inputs.command("disable", row) if row.id else ""
            yield _Present(plugin, row.origin_of("name"), row, doubt, mounted.state == "on", package, removal)


def _tools(deployment: Deployment, found: Surface) -> Iterator[_Present]:
    """A tool that is withheld for run_code counts: the model calls it from there."""
    preset = found.preset
    for name, row in (*found.tools, *found.withheld):
        options = (Option("tool", name), *([Option("preset", row.preset)] if row and row.preset else []))
        removal = phrase(Command("disable", options=options)) if row else ""
        is_only_read = row is not None and deployment.mount.rows[row].source == "source"
        place = row.origin if row else None
        yield _Present(name, place, row, works=not found.blocked, removal=removal, is_only_read=is_only_read)
    within = {tool.name for tool in found.withheld}
    for row, reason, names in found.unknown:
        yield from (_Present(name, row.origin, row, reason) for name in names if name not in (*within, "*"))
    for mounted in (m for m in deployment.enabled if m.row.preset in (None, preset)):
        if unlisted := deployment.unlisted_tools(mounted):
            yield _Present(unlisted[0], mounted.row.origin, mounted.row, unlisted[1])


def _check(
    policy: Policy, path: KeyPath, noun: str, present: Sequence[_Present], usable: Sequence[_Present], names: Names
) -> Iterator[Finding | Breach | _Doubt]:
    lists = policy.at(*path)
    known = [*names.of(noun), *(item.name for item in present if not item.name.endswith("*"))]
    for number, pattern in enumerate(lists.get("require", ())):
        fitting, place = [item for item in usable if item.fits(pattern)], policy.location(*path, "require", number)
        fitting = [replace(item, doubt=_ONLY_READ) if item.is_only_read else item for item in fitting]
        if any(item.works and not item.doubt for item in fitting):
            continue
        if doubtful := [item for item in fitting if item.doubt]:
            yield from (_Doubt(f'the required {noun} "{pattern}" is there', item, place, pattern) for item in doubtful)
        else:
            message = (
                f'the policy requires the {noun} "{pattern}", which {"does not work" if fitting else "is missing"}'
            )
            guess = "" if pattern in known else did_you_mean(pattern, known)
            ask = Command("why", (pattern,)) if noun == "tool" and pattern in known else Command("check")
            hint = guess or phrase("ask ", ask, ", or change the policy")
            yield Breach(Finding(f"required-{noun}", "error", message, hint, place), values=(dotted(path), pattern))
    for number, pattern in enumerate(lists.get("forbid", ())):
        fitting, place = [item for item in present if item.fits(pattern)], policy.location(*path, "forbid", number)
        is_known = any(fnmatchcase(name, pattern) for name in known)
        mismatch = None if is_known else names.mismatch(noun, pattern, place)
        if mismatch and (mismatch.severity == "error" or not fitting):
            yield mismatch
        else:
            question = f'the forbidden {noun} "{pattern}" is absent'
            yield from (_unwanted(noun, item, question, "forbids", place, pattern) for item in fitting)
    for item in present if "allow" in lists else ():
        if not any(item.within(pattern) for pattern in (*lists["allow"], *lists.get("require", ()))):
            yield _unwanted(
                noun, item, f"only allowed {noun}s are there", "does not allow", policy.location(*path, "allow"), ""
            )


def _unwanted(noun: str, item: _Present, question: str, verb: str, place: Location, demand: str) -> Breach | _Doubt:
    if item.doubt:
        return _Doubt(question, item, place, demand)
    source = f" of {named(item.row)}" if item.row else ""
    message, related = f'the policy {verb} the {noun} "{item.name}"{source}', (Related(place, "the policy"),)
    hint = phrase(joined(" with ", ["remove it", item.removal]), ", or change the policy")
    finding = Finding(f"forbidden-{noun}", "error", message, hint, item.location or place, related, subject=item.name)
    return Breach(finding, item.row, (item.name,), package=None if noun == "tool" else item.package or item.name)


def _undecided(doubts: Sequence[_Doubt], is_booted: bool) -> Breach:
    """Make one finding of all that only a boot could tell, with the rows that leave it open."""
    rows = {row_name(row): doubt.item for doubt in doubts if (row := doubt.item.row)}
    questions = listing(dict.fromkeys(doubt.question for doubt in doubts), limit=4)
    names = listing(rows, limit=40)
    message = f"it cannot be decided whether {questions}, because of {counted(len(rows), 'row')}: {names}"
    related = (Related(item.location, f"row {name}: {item.doubt}") for name, item in rows.items() if item.location)
    lines = (Related(place, "the policy") for place in dict.fromkeys(doubt.place for doubt in doubts))
    hint: Hint = "disable the row, or let the policy allow whatever it may bring"
    hint = hint if is_booted else joined("; or ", [ADD_LIVE, hint])
    finding = Finding("policy-undecided", "error", message, hint, doubts[0].place, (*related, *list(lines)[1:]))
    open_questions = set()
    for doubt in doubts:
        row = doubt.item.row
        open_questions.add(f"{doubt.demand} {doubt.item.name} {row and row_label(row)} {row and row.preset}")
    return Breach(finding, values=tuple(sorted(open_questions)))
