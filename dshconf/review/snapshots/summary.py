"""Gather a profile's outline: its bundles and other code with their hashes, its tools and its risks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from dshconf.composition.layers import Layer
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount
from dshconf.plugins.entry_points import split_specifier
from dshconf.plugins.reach.digests import bundle_digest, module_digest, package_digest
from dshconf.review.audit.run import audit
from dshconf.review.audit.third_party_code import is_local
from dshconf.review.comparison.tools import tool_names
from dshconf.review.snapshots.summary_diff import Component, RecordedRisk, Summary
from dshconf.runtime.files import is_packed_name


def summarize(inspection: Inspection, mount: Mount | None = None, unhashed: Sequence[Layer] = ()) -> Summary:
    """Sum up a profile. The `unhashed` bundles get no digest, as when both sides of a comparison hold them."""
    stack, mount = inspection.stack, mount or inspection.mount
    bundles = []
    for layer in stack.layers:
        if layer.bundle:
            version = layer.bundle.found.version if layer.bundle.found else None
            digest = None if layer in unhashed else bundle_digest(layer, stack.runtime.machine)
            bundles.append(Component(layer.name, version, digest, layer.status))
    risks = tuple(RecordedRisk(r.rule_id, r.severity, r.title, r.identity) for r in audit(mount).risks)
    code = tuple(sorted(_code(inspection, {bundle.name for bundle in bundles}), key=lambda part: part.name))
    platform = inspection.decider.target.platform
    facts = stack.runtime.version, platform, stack.selection.env, tuple(bundles), code, tool_names(mount), risks
    return Summary(*facts, profile_context=stack.runtime.behaviour.profile_context)


def _code(inspection: Inspection, bundles: set[str]) -> Iterator[Component]:
    stack = inspection.stack
    packages = {m.row.name: m.package for m in inspection.mount.rows.values() if m.state != "off" and m.row.name}
    taken: set[str] = set()
    for name, package in packages.items():
        if is_local(name):
            from dshconf.review.snapshots.reached_files import free_name, local_plugin

            file = local_plugin(inspection, name)
            label, digest = free_name(file.name, taken), module_digest(file, stack.runtime.machine)
            taken.add(label)
            yield Component(label, None, digest, "loaded" if digest else "missing")
            continue
        label, folder = split_specifier(name)[0], package.directory
        if label in taken or not folder or package.kind == "missing" or is_packed_name(folder):
            continue
        taken.add(label)
        if package.kind == "copy" or label not in bundles:
            version = stack.texts.optional_manifest(Path(folder, "package.json")).get("version")
            digest = package_digest(folder, stack.runtime.machine)
            yield Component(label, version if isinstance(version, str) else None, digest)
