"""Why a bundle that is at hand is not loaded, with a next step that was checked against its source."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from dshconf.base import rules
from dshconf.base.findings import Finding, Related, cause_of
from dshconf.base.messages import Message, either, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import no_remedy
from dshconf.composition.apply import compose
from dshconf.composition.blame import RowHistory
from dshconf.composition.layers import Layer
from dshconf.composition.patches import inserted_rows
from dshconf.composition.rows import build_rows
from dshconf.home.profiles import REMOVED_KEY
from dshconf.home.releases import now_or_later, release_step, unlist_step
from dshconf.home.stack import Stack
from dshconf.home.version_gate import conflict, tried_waiver_step
from dshconf.mount.state import MountInputs
from dshconf.mount.taken_rows import rows_of
from dshconf.plugins.core_copies import gated_copy_of
from dshconf.plugins.installed_packages import InstalledPackage, manifest_location, peek_bundle
from dshconf.plugins.packages import Package, Packages
from dshconf.syntax.values import ABSENT, Mapping, as_text, is_js, truthy, value_at


class Doom(NamedTuple):
    """Why a bundle would fail even if it were loaded."""

    reason: Message
    related: tuple[Related, ...] = ()


def without_waiver(fault: Message, doom: Doom) -> Message:
    return msg("{fault}; waiving the gate would not help, since {doom}", fault=fault, doom=doom.reason)


def with_waiver(problem: Finding, inputs: MountInputs) -> Finding:
    """Offer a waiver for a bundle that the version gate stops, or say why none would help."""
    stack, name = inputs.stack, problem.package
    if problem.rule is not rules.INCOMPATIBLE_VERSION or name is None:
        return problem
    layer = peek_bundle(stack, name)
    if not (layer.bundle and layer.bundle.found) or any(draft.name == name for draft in stack.drafts):
        return problem
    if doom := bundle_doom(layer, inputs):
        message = without_waiver(problem.message, doom)
        return replace(problem, message=message, related=(*problem.related, *doom.related))
    release = release_step(stack.profile, stack.runtime, name)
    waiver = tried_waiver_step({"name": name, "version": layer.bundle.found.version}, stack.runtime, stack.profile.name)
    return replace(problem, hint=now_or_later(unlist_step(stack.profile, name), either([release, waiver])))


def was_removed(package: InstalledPackage, stack: Stack) -> bool:
    """Tell whether `bundle remove` took this very version off the list."""
    version = value_at(stack.profile.manifest, *REMOVED_KEY, package.name)
    return version is not ABSENT and version == package.manifest.get("version")


def unlisted(package: InstalledPackage, inputs: MountInputs) -> Finding:
    stack, name = inputs.stack, package.name
    message = msg(
        'the bundle "{bundle}" is installed, but it is not listed in dsh.profile.bundles, so dsh never loads it',
        bundle=name,
    )
    hint = msg("run {command}", command=inputs.add_bundle(name))
    finding = Finding("unlisted-bundle", "warning", message, hint, manifest_location(stack), package=name)
    if package.wanted_at:
        finding = replace(finding, related=(Related(package.wanted_at, msg("it is a dependency")),))
    else:
        message = msg(
            'the bundle "{bundle}" lies in node_modules, but it is neither a dependency nor listed in '
            "dsh.profile.bundles, so dsh never loads it",
            bundle=name,
        )
        finding = replace(finding, message=message)
    if was_removed(package, stack):
        message = msg('the bundle "{bundle}" was taken off the list, so dsh does not load it', bundle=name)
        hint = no_remedy(msg("if you want it back, run {command}", command=inputs.add_bundle(name)))
        finding = replace(finding, message=message, hint=hint, location=manifest_location(stack, *REMOVED_KEY, name))
    if not (doom := bundle_doom(peek_bundle(stack, name), inputs) or _gate(package, stack)):
        return finding
    message = msg("{fault}; listing it would not help, since {doom}", fault=finding.message, doom=doom.reason)
    hint = msg("leave it off the list, or {step}", step=release_step(stack.profile, stack.runtime, name))
    return replace(finding, severity="note", message=message, hint=hint, related=(*finding.related, *doom.related))


def _gate(package: InstalledPackage, stack: Stack) -> Doom | None:
    issue = conflict(package.manifest, stack.runtime, stack.exemptions)
    if issue and stack.runtime.behaviour.version_gate and not issue.exempted:
        return Doom(issue.reason)
    return None


def bundle_doom(layer: Layer, inputs: MountInputs) -> Doom | None:
    """Say why a bundle would fail if it were loaded and the gate let it pass, and where."""
    if layer.problems:
        return Doom(cause_of(layer.problems[0]))
    copy = gated_copy_of(inputs.stack, layer.name)
    if copy and inputs.stack.runtime.behaviour.version_gate and _is_mounted(copy.name, inputs.stack):
        return Doom(copy.fault, (Related(copy.location, msg("it depends on the copy")),))
    stack = _with_bundle(inputs.stack, layer)
    packages = Packages(stack, inputs.catalog)
    has_half = False
    for patch in layer.patches:
        for row in inserted_rows(patch):
            if not isinstance(row, dict) or _may_be_off(row, inputs) or not isinstance(row.get("name"), str):
                continue
            package = packages.find(row["name"])
            fault = package.source_fault
            if fault and not (fault.rule is rules.MISSING_INJECT and "inject" in row):
                label = msg('row "{row}"', row=as_text(row.get("id") or row["name"]))
                return Doom(fault.in_row(label), fault.related)
            if package.directory:
                manifest = stack.texts.optional_manifest(Path(package.directory, "package.json"))
                has_half |= value_at(manifest, "dsh", "client") is not ABSENT
    if not has_half:
        return None
    own = [value_at(row, "name") for patch in layer.patches for row in inserted_rows(patch)]

    def find(name: str) -> Package:
        """The sound plugins of other rows have been read already."""
        known = None if name in own else inputs.package(name)
        return known if known and not known.fault else packages.find(name)

    return _page_doom(layer, replace(inputs, stack=stack, package=find, row_history=RowHistory()))


def _is_mounted(name: str, stack: Stack) -> bool:
    rows = (row for layer in stack.layers for patch in layer.patches for row in inserted_rows(patch))
    return any(value_at(row, "name") == name for row in rows)


def _with_bundle(stack: Stack, layer: Layer) -> Stack:
    """Return the stack with a bundle loaded as the last one, and its gate waived."""
    bundles = [each for each in stack.layers if each.bundle and each.name != layer.name]
    rest = [each for each in stack.layers if not each.bundle]
    exemptions = dict(stack.exemptions)
    if layer.bundle and layer.bundle.found:
        exemptions[f"{layer.name}@{layer.bundle.found.version}"] = [stack.runtime.version]
    return replace(stack, layers=(*bundles, layer, *rest), exemptions=exemptions)


def _may_be_off(row: Mapping, inputs: MountInputs) -> bool:
    disabled = row.get("disabled")
    if not is_js(disabled):
        return truthy(disabled)
    decision = inputs.decider.decide(disabled)
    return decision.outcome != "value" or truthy(decision.value)


def _page_doom(layer: Layer, inputs: MountInputs) -> Doom | None:
    """Find a browser half of the bundle that would stop dsh or its page. `inputs` have the bundle loaded."""
    from dshconf.mount.browser_faults import judge_page
    from dshconf.mount.resolve_services import mount

    stack = inputs.stack
    rows = build_rows(compose(stack.layers, stack.runtime.behaviour.patch_rules))
    # A preset that is as dsh ships it has no part in the page, and such rows are half of all.
    changed = {row.preset for row in rows if not inputs.is_as_shipped(row)}
    mounted = mount([row for row in rows if row.preset is None or row.preset in changed], inputs)
    labels = {each.row.label for each in rows_of(mounted, layer.name)}
    for fault in judge_page(mounted).faults:
        if fault.severity == "error" and fault.row in labels and fault.location:
            return Doom(cause_of(fault), (Related(fault.location, msg("in its browser half")),))
    return None
