"""Read a profile as if the version gate were waived for each plugin that it stops."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from dshconf.base.messages import Message
from dshconf.base.named_tuple import NamedTuple
from dshconf.home.stack import Stack, load_stack
from dshconf.home.version_gate import FILE_NAME, conflict
from dshconf.inspection import Inspection
from dshconf.runtime.files import Texts


class Gate(NamedTuple):
    """A package whose range excludes this dsh."""

    name: str
    release: str  # as a waiver names it
    reason: Message
    is_waived: bool  # by the user's own file


def gates(inspection: Inspection) -> dict[str, Gate]:
    """Find the gated packages. A copy of one of dsh's own is left out, since a plugin's waiver does not cover it."""
    stack, found = inspection.stack, dict[str, Gate]()
    if not stack.runtime.behaviour.version_gate:
        return found
    for name, folder in _packages(inspection):
        manifest = stack.texts.optional_manifest(folder / "package.json")
        issue = conflict(manifest, stack.runtime, stack.exemptions)
        if issue and not stack.runtime.own_package(name):
            release = f"{manifest.get('name')}@{manifest.get('version')}"
            found[name] = Gate(name, release, issue.reason, issue.exempted)
    return found


def _packages(inspection: Inspection) -> Iterator[tuple[str, Path]]:
    """A bundle's folder takes the place of an installed package of its name."""
    folders = {package.name: package.directory for package in inspection.installed}
    for layer in inspection.stack.layers:
        if layer.bundle and layer.bundle.found and layer.bundle.found.anchor == "profile":
            folders[layer.name] = Path(layer.bundle.found.directory)
    yield from folders.items()


def with_waivers(inspection: Inspection, wanted: Iterable[Gate]) -> Inspection:
    """Read the profile again with these waivers pending. Nothing is written."""
    stack = inspection.stack
    missing = [gate.release for gate in wanted if not gate.is_waived]
    if not missing:
        return inspection
    records = dict(stack.exemptions)
    for release in missing:
        records[release] = [*records.get(release, ()), stack.runtime.version]
    waived = _with_file(stack, stack.profile.directory / FILE_NAME, json.dumps(records, indent=2).encode())
    return replace(inspection, stack=waived, known_catalog=inspection.catalog, known_packages=None)


def _with_file(stack: Stack, file: Path, content: bytes) -> Stack:
    pending = stack.selection.pending
    contents = tuple({**dict(pending.contents), file: content}.items())
    seen = {name: text for name, text in stack.texts.seen.items() if name != str(file)}
    return load_stack(replace(stack.selection, pending=replace(pending, contents=contents)), Texts(seen))
