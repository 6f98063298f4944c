"""Gather a profile's outline: its bundles and other code with their hashes, its tools and its risks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from dshconf.analysis.audit.run import audit
from dshconf.analysis.audit.third_party_code import is_local
from dshconf.analysis.mounting.model import Mount
from dshconf.comparison.tools import tool_names
from dshconf.composition.layers import Layer
from dshconf.inspection import Inspection
from dshconf.installation.files import is_packed_name
from dshconf.installation.packages.entry_points import split_specifier
from dshconf.installation.reach.digests import bundle_digest, module_digest, package_digest
from dshconf.snapshots.other_files import local_plugin
from dshconf.snapshots.summary_diff import Component, RecordedRisk, Summary


def summarize(inspection: Inspection, mount: Mount | None = None, unhashed: Sequence[Layer] = ()) -> Summary:
    """Sum up a profile. The `unhashed` bundles get no digest, as when both sides of a comparison hold them."""
    stack, mount = inspection.stack, mount or inspection.mount
    bundles = tuple(
        Component(
            layer.name,
            found.version if (found := layer.bundle.found) else None,
            None if any(layer is other for other in unhashed) else bundle_digest(layer, stack.runtime.machine),
            layer.status,
        )
        for layer in stack.layers
        if layer.bundle
    )
    risks = tuple(RecordedRisk(r.rule_id, r.severity, r.title, r.identity) for r in audit(mount).risks)
    code = tuple(sorted(_code(inspection, {bundle.name for bundle in bundles}), key=lambda part: part.name))
    platform = inspection.decider.target.platform
    facts = stack.runtime.version, platform, stack.selection.env, bundles, code, tool_names(mount), risks
    return Summary(*facts, profile_context=stack.runtime.behaviour.profile_context)


def _code(inspection: Inspection, bundles: set[str]) -> Iterator[Component]:
    stack = inspection.stack
    packages = {m.row.name: m.package for m in inspection.mount.rows.values() if m.state != "off" and m.row.name}
    taken: set[str] = set()
    for name, package in packages.items():
        if is_local(name):
            file = local_plugin(inspection, name)
            label = next(
                text for n in range(len(taken) + 1) if (text := file.name + f"#{n + 1}" * bool(n)) not in taken
            )
            digest = module_digest(file, stack.runtime.machine)
            taken.add(label)
            yield Component(label, None, digest, "loaded" if digest else "missing")
        elif (
            (label := split_specifier(name)[0]) not in taken
            and package.directory
            and package.kind != "missing"
            and not is_packed_name(package.directory)
        ):
            taken.add(label)
            if package.kind == "copy" or label not in bundles:
                version = stack.texts.optional_manifest(Path(package.directory, "package.json")).get("version")
                yield Component(
                    label,
                    version if isinstance(version, str) else None,
                    package_digest(package.directory, stack.runtime.machine),
                    "loaded",
                )
