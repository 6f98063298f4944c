"""List what a profile has at hand but does not load: its packages, and the bundles that are unlisted or skipped."""

from __future__ import annotations

from pathlib import Path

from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.composition.layers import Layer
from dshconf.home.bundles import BundleLoader
from dshconf.home.patch_files import PatchReader
from dshconf.home.profiles import BUNDLES_KEY, ListedBundle
from dshconf.home.stack import Stack
from dshconf.runtime.files import exists, packages_in
from dshconf.syntax.values import ABSENT, Mapping, value_at


@frozen
class InstalledPackage:
    """A package in the profile's node_modules. `wanted_at` is its line in the profile's dependencies."""

    name: str
    directory: Path
    manifest: Mapping
    wanted_at: Location | None

    @property
    def is_bundle(self) -> bool:
        return value_at(self.manifest, "dsh", "bundle") is not ABSENT


def installed_packages(stack: Stack, prefix: str = "") -> list[InstalledPackage]:
    """List the packages, or only those whose names have a prefix."""
    modules = stack.profile.directory / "node_modules"
    names = (name for name in packages_in(modules) if name.startswith(prefix) and not name.startswith("."))
    packages = []
    for name in sorted(names, key=lambda name: name.startswith("@")):
        file = modules / name / "package.json"
        if exists(file) and not stack.selection.pending.is_moved(modules / name):
            key = stack.profile.dependency_key(name)
            place = manifest_location(stack, *key) if key else None
            packages.append(InstalledPackage(name, modules / name, stack.texts.optional_manifest(file), place))
    return packages


def manifest_location(stack: Stack, *path: str) -> Location:
    """Locate a key of the profile's package.json; by default the bundle list."""
    profile = stack.profile
    readable = profile.exists and not profile.problem
    line = stack.texts.json_line(profile.manifest_file, *(path or BUNDLES_KEY)) if readable else None
    return Location(None, str(profile.manifest_file), line)


def peek_bundle(stack: Stack, name: str) -> Layer:
    """Load a bundle's patches as far as they can be read, whether or not the version gate would let it load."""
    reader = PatchReader(stack.runtime, stack.texts)
    return BundleLoader(reader, stack.profile, {}, waives_gate=True).load(ListedBundle(name, manifest_location(stack)))
