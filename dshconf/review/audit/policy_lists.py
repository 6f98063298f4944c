"""A policy's lists: the bundles, packages and tools that must, may or must not be there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Literal

from dshconf.base import rules
from dshconf.base.findings import Finding, Location, Related, did_you_mean
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, joined, listing, msg, plural
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import ADD_LIVE, Command, Option, in_backquotes
from dshconf.composition.rows import GROUP_PLUGINS, Row, preset_ids
from dshconf.mount.blockers import undecided_default
from dshconf.mount.row_names import named, row_label, row_name
from dshconf.mount.tools import Surface, choose_preset, surface
from dshconf.review.audit.deployment import Deployment
from dshconf.review.audit.model import Breach
from dshconf.review.audit.policy_file import Policy
from dshconf.review.audit.policy_names import THE_POLICY, KnownNames, Noun, named_item, package_names, policy_fault
from dshconf.runtime import roles
from dshconf.syntax.values import KeyPath, dotted

_ONLY_READ = msg("the tool was only read in its source")


@frozen
class _Present:
    name: str  # one that ends in * stands for names that only a boot can list
    location: Location | None
    row: Row | None = None
    doubt: Message | None = None
    works: bool = True
    package: str | None = None  # a second name that it goes by
    removal: Message = EMPTY  # the command that takes it away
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


class _Demand(NamedTuple):
    noun: Noun
    kind: Literal["require", "forbid", "allow"]
    pattern: str  # empty for a list of what is allowed
    place: Location  # in the policy

    @property
    def statement(self) -> Message:
        """What is true if it is met. Only a package or a tool can be in doubt."""
        statements = {
            ("package", "require"): msg('the required package "{name}" is there', name=self.pattern),
            ("package", "forbid"): msg('the forbidden package "{name}" is absent', name=self.pattern),
            ("package", "allow"): msg("only allowed packages are there"),
            ("tool", "require"): msg('the required tool "{name}" is there', name=self.pattern),
            ("tool", "forbid"): msg('the forbidden tool "{name}" is absent', name=self.pattern),
            ("tool", "allow"): msg("only allowed tools are there"),
        }
        return statements[self.noun, self.kind]


class _Doubt(NamedTuple):
    demand: _Demand
    item: _Present


def name_violations(policy: Policy, deployment: Deployment) -> Iterator[Finding | Breach]:
    found = list(_violations(policy, deployment))
    yield from (item for item in found if not isinstance(item, _Doubt))
    if doubts := [item for item in found if isinstance(item, _Doubt)]:
        yield _undecided(doubts, deployment.mount.boot is not None)


def _violations(policy: Policy, deployment: Deployment) -> Iterator[Finding | Breach | _Doubt]:
    sections, known = policy.at(), KnownNames(deployment.mount)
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
            guess = did_you_mean(preset, preset_ids(list(deployment.mount.rows)))
            message = msg('the policy names the preset "{preset}", which this profile does not have', preset=preset)
            yield policy_fault(message, guess or msg("remove it from the policy"), policy.location(*path))


def _bundles(deployment: Deployment) -> Iterator[_Present]:
    """A skipped bundle still counts against a policy, since it loads as soon as it can."""
    for layer in deployment.mount.inputs.stack.layers:
        if layer.bundle:
            removal = in_backquotes(Command("bundle remove", (layer.name,)))
            yield _Present(layer.name, layer.bundle.listed_at, works=layer.status == "loaded", removal=removal)


def _packages(deployment: Deployment) -> Iterator[_Present]:
    for mounted in deployment.enabled:
        row, name = mounted.row, mounted.row.name
        if name in roles.INCLUDE_PLUGINS:
            yield _Present("*", row.origin, row, msg("it includes rows from a file"))
        elif name and name not in GROUP_PLUGINS:
            doubt = mounted.stop.message if mounted.stop and mounted.stop.rule is rules.UNDECIDED else None
            plugin, package = package_names(name)
            removal = deployment.mount.inputs.command("disable", row) if row.id else EMPTY
            yield _Present(plugin, row.origin_of("name"), row, doubt, mounted.state == "on", package, removal)


def _tools(deployment: Deployment, found: Surface) -> Iterator[_Present]:
    """A tool that is withheld for run_code counts: the model calls it from there."""
    preset = found.preset
    for name, row in (*found.tools, *found.withheld):
        options = (Option("tool", name), *([Option("preset", row.preset)] if row and row.preset else []))
        removal = in_backquotes(Command("disable", options=options)) if row else EMPTY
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
    policy: Policy, path: KeyPath, noun: Noun, present: list[_Present], usable: list[_Present], names: KnownNames
) -> Iterator[Finding | Breach | _Doubt]:
    lists = policy.at(*path)
    known = [*names.of(noun), *(item.name for item in present if not item.name.endswith("*"))]
    for number, pattern in enumerate(lists.get("require", ())):
        demand = _Demand(noun, "require", pattern, policy.location(*path, "require", number))
        fitting = [item for item in usable if item.fits(pattern)]
        fitting = [replace(item, doubt=_ONLY_READ) if item.is_only_read else item for item in fitting]
        if any(item.works and not item.doubt for item in fitting):
            continue
        if doubtful := [item for item in fitting if item.doubt]:
            yield from (_Doubt(demand, item) for item in doubtful)
        else:
            yield Breach(_lacking(demand, known, is_there=bool(fitting)), values=(dotted(path), pattern))
    for number, pattern in enumerate(lists.get("forbid", ())):
        demand = _Demand(noun, "forbid", pattern, policy.location(*path, "forbid", number))
        fitting = [item for item in present if item.fits(pattern)]
        is_known = any(fnmatchcase(name, pattern) for name in known)
        mismatch = None if is_known else names.mismatch(noun, pattern, demand.place)
        if mismatch and (mismatch.severity == "error" or not fitting):
            yield mismatch
        else:
            yield from (_unwanted(demand, item) for item in fitting)
    if "allow" in lists:
        demand = _Demand(noun, "allow", "", policy.location(*path, "allow"))
        allowed = (*lists["allow"], *lists.get("require", ()))
        yield from (_unwanted(demand, item) for item in present if not any(map(item.within, allowed)))


def _lacking(demand: _Demand, known: Sequence[str], *, is_there: bool) -> Finding:
    noun, _, pattern, place = demand
    if is_there:
        message = msg("the policy requires {item}, which does not work", item=named_item(noun, pattern))
    else:
        message = msg("the policy requires {item}, which is missing", item=named_item(noun, pattern))
    guess = EMPTY if pattern in known else did_you_mean(pattern, known)
    ask = Command("why", (pattern,)) if noun == "tool" and pattern in known else Command("check")
    hint = guess or msg("ask `{command}`, or change the policy", command=ask)
    return Finding(f"required-{noun}", "error", message, hint, place)


def _unwanted(demand: _Demand, item: _Present) -> Breach | _Doubt:
    if item.doubt:
        return _Doubt(demand, item)
    noun, kind, _, place = demand
    name = named_item(noun, item.name)
    if item.row:
        name = msg("{item} of {row}", item=name, row=named(item.row))
    if kind == "forbid":
        message = msg("the policy forbids {item}", item=name)
    else:
        message = msg("the policy does not allow {item}", item=name)
    hint = msg("remove it, or change the policy")
    if item.removal:
        hint = msg("remove it with {command}, or change the policy", command=item.removal)
    related = (Related(place, THE_POLICY),)
    finding = Finding(f"forbidden-{noun}", "error", message, hint, item.location or place, related, subject=item.name)
    return Breach(finding, item.row, (item.name,), package=None if noun == "tool" else item.package or item.name)


def _undecided(doubts: Sequence[_Doubt], is_booted: bool) -> Breach:
    """Make one finding of all that only a boot could tell, with the rows that leave it open."""
    by_row: dict[tuple[str, str | None], tuple[Row, _Present]] = {}
    open_questions = set()
    for demand, item in doubts:
        row = item.row
        open_questions.add(f"{demand.pattern} {item.name} {row and row_label(row)} {row and row.preset}")
        if row:
            by_row[row_label(row), row.preset] = row, item
    message = plural(
        "it cannot be decided whether {statements}, because of {count} row: {rows}",
        "it cannot be decided whether {statements}, because of {count} rows: {rows}",
        len(by_row),
        statements=listing(dict.fromkeys(demand.statement for demand, _ in doubts), limit=4),
        rows=listing((row_name(row) for row, _ in by_row.values()), limit=40),
    )
    related = []
    for row, item in by_row.values():
        if item.location and item.doubt:
            related.append(Related(item.location, joined([named(row), item.doubt], ": ")))
    first, *others = dict.fromkeys(demand.place for demand, _ in doubts)
    related += [Related(place, THE_POLICY) for place in others]
    hint = msg("disable the row, or let the policy allow whatever it may bring")
    if not is_booted:
        hint = msg("{first}; or {second}", first=ADD_LIVE, second=hint)
    finding = Finding("policy-undecided", "error", message, hint, first, tuple(related))
    return Breach(finding, values=tuple(sorted(open_questions)))
