"""A policy's lists: the bundles, packages and tools that must, may or must not be there."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from dshconf.analysis.audit.deployment import Deployment
from dshconf.analysis.audit.third_party_code import is_local
from dshconf.analysis.explain import preset_ids
from dshconf.analysis.mounting.blockers import undecided_default
from dshconf.analysis.mounting.model import named
from dshconf.analysis.tools import Surface, choose_preset, surface
from dshconf.composition.layers import SCOPE
from dshconf.composition.rows import GROUP_PLUGINS
from dshconf.findings import Finding, Location, Related, close_matches, did_you_mean, notice, quoted
from dshconf.installation.packages.entry_points import split_specifier
from dshconf.installation.policy import Policy
from dshconf.installation.runtime import roles
from dshconf.syntax.values import KeyPath


@dataclass(frozen=True)
class _Present:
    name: str  # one that ends in * stands for names that only a boot can list
    location: Location | None
    source: str = ""
    doubt: str | None = None
    works: bool = True
    package: str | None = None  # a second name that it goes by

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


def name_violations(policy: Policy, deployment: Deployment) -> Iterator[Finding]:
    inputs, sections = deployment.mount.inputs, policy.at()
    if "bundles" in sections:
        shipped = (name for names in inputs.stack.runtime.behaviour.templates.values() for name in names)
        bundles = list(_bundles(deployment))
        yield from _check(
            policy, ("bundles",), "bundle", bundles, bundles, [*shipped, *inputs.catalog.optional_bundles]
        )
    if "packages" in sections:
        packages = list(_packages(deployment))
        known = [*inputs.catalog.names, *(row.name for row in deployment.mount.rows if row.name)]
        yield from _check(policy, ("packages",), "package", packages, packages, known)
    if "tools" not in sections:
        return
    tools = {preset: list(_tools(deployment, found)) for preset, found in deployment.surfaces.items()}
    everywhere = list(dict.fromkeys(tool for found in tools.values() for tool in found))
    known = [*inputs.catalog.tool_names(), *(tool.name for m in deployment.mount.rows.values() for tool in m.tools)]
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
            yield _Present(layer.name, layer.bundle.listed_at, works=layer.status == "loaded")


def _packages(deployment: Deployment) -> Iterator[_Present]:
    for mounted in deployment.enabled:
        row, name = mounted.row, mounted.row.name
        if name in roles.INCLUDE_PLUGINS:
            yield _Present("*", row.origin, doubt=f"{named(row)} includes rows from a file")
        elif name and name not in GROUP_PLUGINS:
            doubt = mounted.stop.message if mounted.stop and mounted.stop.rule == "undecided" else None
            local = f"file:{name.replace(chr(92), '/').rpartition('/')[2]}" if is_local(name) else None
            package = None if local else split_specifier(name)[0]
            source = f" of {named(row)}"
            yield _Present(local or name, row.origin_of("name"), source, doubt, mounted.state == "on", package)


def _tools(deployment: Deployment, found: Surface) -> Iterator[_Present]:
    """A tool that is withheld for run_code counts: the model calls it from there."""
    preset, mount = found.preset, deployment.mount
    for name, row in (*found.tools, *found.withheld):
        yield _Present(name, row.origin if row else None, f" of {named(row)}" if row else "", works=not found.blocked)
    within = {tool.name for tool in found.withheld}
    for row, reason, names in found.unknown:
        for name in names or (("*",) if mount.rows[row].package.kind == "copy" else ()):
            if name not in within:
                yield _Present(name, row.origin, doubt=f"{named(row)} may have it, since {reason}")
    for mounted in (m for m in deployment.enabled if m.row.preset in (None, preset)):
        row, package = mounted.row, mounted.package
        # An MCP server or a package that is missing here may well be there where this is deployed.
        if prefix := package.plugin.tool_prefix(mounted.config):
            doubt = f"the MCP server of {named(row)} lists its tools only when it starts"
            yield _Present(f"{prefix.partition('{')[0]}*", row.origin, doubt=doubt)
        elif package.kind == "missing" and row.name and not row.name.startswith(SCOPE):
            yield _Present("*", row.origin, doubt=f"the plugin of {named(row)} is not installed here")
        elif package.hides_tools and (found.blocked or found.exclusive):
            yield _Present("*", row.origin, doubt=f"the source of {named(row)} does not plainly declare its tools")


def _check(
    policy: Policy, path: KeyPath, noun: str, present: Sequence[_Present], usable: Sequence[_Present], known: list[str]
) -> Iterator[Finding]:
    lists = policy.at(*path)
    known = [*known, *(item.name for item in present if not item.name.endswith("*"))]
    for number, pattern in enumerate(lists.get("require", ())):
        fitting, place = [item for item in usable if item.fits(pattern)], policy.location(*path, "require", number)
        if any(item.works and not item.doubt for item in fitting):
            continue
        if doubtful := next((item for item in fitting if item.doubt), None):
            yield _undecided(f'the required {noun} "{pattern}" is there', doubtful, place)
        else:
            message = (
                f'the policy requires the {noun} "{pattern}", which {"does not work" if fitting else "is missing"}'
            )
            guess = "" if pattern in known else did_you_mean(pattern, known)
            hint = guess or f"ask `dshconf {'why' if noun == 'tool' else 'check'}`, or change the policy"
            yield Finding(f"required-{noun}", "error", message, hint, place)
    for number, pattern in enumerate(lists.get("forbid", ())):
        fitting, place = [item for item in present if item.fits(pattern)], policy.location(*path, "forbid", number)
        for item in fitting:
            yield _unwanted(noun, item, f'the forbidden {noun} "{pattern}" is absent', "forbids", place)
        if not fitting and not re.search(r"[*?\[]", pattern) and pattern not in known:
            yield from _unheard_of(noun, pattern, known, place)
    for item in present if "allow" in lists else ():
        if not any(item.within(pattern) for pattern in (*lists["allow"], *lists.get("require", ()))):
            yield _unwanted(
                noun, item, f"only allowed {noun}s are there", "does not allow", policy.location(*path, "allow")
            )


def _unwanted(noun: str, item: _Present, question: str, verb: str, place: Location) -> Finding:
    if item.doubt:
        return _undecided(question, item, place)
    message, related = f'the policy {verb} the {noun} "{item.name}"{item.source}', (Related(place, "the policy"),)
    return Finding(
        f"forbidden-{noun}", "error", message, "remove it, or change the policy", item.location or place, related
    )


def _undecided(question: str, item: _Present, place: Location) -> Finding:
    message = f"it cannot be decided whether {question}: {item.doubt}"
    hint = "disable the row, or let the policy allow whatever it may bring"
    return Finding("policy-undecided", "error", message, hint, item.location, (Related(place, "the policy"),))


def _unheard_of(noun: str, name: str, known: Iterable[str], place: Location) -> Iterator[Finding]:
    """Forbidding a misspelt name would pass for ever."""
    by_stem = {other.removeprefix(roles.PREFIX): other for other in known}
    stem = name.removeprefix(roles.PREFIX)
    near = [by_stem[stem]] if stem in by_stem else [by_stem[match] for match in close_matches(stem, by_stem)]
    message = f'the policy forbids the {noun} "{name}", which neither this dsh nor this profile knows'
    if near:
        hint = f'did you mean {quoted(near, "or")}? If not, write it as the pattern "{name[:-1]}[{name[-1]}]"'
        yield Finding("policy-mismatch", "error", message, hint, place)
    elif noun == "tool" or name.startswith(SCOPE):
        yield notice("policy-mismatch", message, "check its spelling", place)
