"""A profile's own copy of a package that dsh ships, and the plugins that bring it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from dshconf.base.findings import Location, Related
from dshconf.base.messages import Message, joined, listing, msg, plural
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import dsh_plugin, in_backquotes
from dshconf.composition.layers import SCOPE
from dshconf.home.profiles import DEPENDENCY_SECTIONS
from dshconf.home.stack import Stack
from dshconf.home.version_gate import conflict
from dshconf.plugins.installed_packages import installed_packages, manifest_location
from dshconf.plugins.profile_links import is_stand_in
from dshconf.runtime.files import is_dir, is_file, real
from dshconf.syntax.values import children


class Bringer(NamedTuple):
    """A package that the user has installed, and that depends on the copy."""

    name: str
    location: Location  # the line of its manifest that leads to the copy
    through: tuple[str, ...] = ()  # the packages in between
    is_dependency: bool = True  # of the profile, so that pnpm can remove it


class CoreCopy(NamedTuple):
    name: str
    folder: Path
    version: str | None
    bringers: tuple[Bringer, ...]  # with the copy itself, if the profile asks for it
    profile: str
    is_from_pnpm: bool  # which deletes only what it has installed

    @property
    def plugins(self) -> list[Bringer]:
        return [bringer for bringer in self.bringers if bringer.name != self.name]

    @property
    def culprit(self) -> str | None:
        return self.plugins[0].name if self.plugins else None

    @property
    def manifest(self) -> Location:
        return Location(None, str(self.folder / "package.json"), 1)

    @property
    def location(self) -> Location:
        return self.bringers[0].location if self.bringers else self.manifest

    @property
    def related(self) -> tuple[Related, ...]:
        others = [Related(bringer.location, msg("this depends on it too")) for bringer in self.bringers[1:]]
        return (*others, Related(self.manifest, msg("the copy")))

    @property
    def fault(self) -> Message:
        version = self.version or msg("no version")
        copy = msg("a second copy of {name} ({version}), which dsh ships", name=self.name, version=version)
        if not self.plugins:
            return msg("the profile has {copy}", copy=copy)
        names = listing(map(_title, self.plugins))
        return plural("{plugins} brings {copy}", "{plugins} bring {copy}", len(self.plugins), plugins=names, copy=copy)

    def causing(self, failure: Message) -> Message:
        return msg("{fault}; dsh loads it in place of its own, and {failure}", fault=self.fault, failure=failure)

    @property
    def hint(self) -> Message:
        """Only uninstalling helps: dsh loads the copy whether or not the bundle that brought it is listed."""
        if not self.bringers or not all(bringer.is_dependency for bringer in self.bringers):
            return msg("move the folder {folder} out of the profile", folder=str(self.folder))
        command = in_backquotes(dsh_plugin(self.profile, "remove", *(bringer.name for bringer in self.bringers)))
        if self.plugins:
            step = msg(
                "uninstall {plugins} with {command}, since the copy stays if a bundle is only switched off",
                plugins=listing(bringer.name for bringer in self.bringers),
                command=command,
            )
        else:
            step = msg("remove it with {command}", command=command)
        steps = [step]
        if not self.is_from_pnpm:
            steps.append(msg("then move the folder {folder} away, which pnpm did not install", folder=str(self.folder)))
        if self.plugins:
            steps.append(msg("a release that lists {name} under peerDependencies brings no copy", name=self.name))
        return joined(steps, "; ")


def _title(bringer: Bringer) -> Message | str:
    if not bringer.through:
        return bringer.name
    return msg("{plugin} (through {packages})", plugin=bringer.name, packages=listing(bringer.through))


def core_copy(stack: Stack, name: str) -> CoreCopy:
    """Describe the copy of a package in the profile's node_modules."""
    folder = stack.profile.directory / "node_modules" / name
    version = stack.texts.optional_manifest(folder / "package.json").get("version")
    bringers = tuple(_bringers(stack, name, folder))
    is_from_pnpm = is_file(stack.profile.directory / "node_modules" / ".modules.yaml")
    return CoreCopy(name, folder, None if version is None else str(version), bringers, stack.profile.name, is_from_pnpm)


def copy_holding(stack: Stack, file: str) -> str | None:
    """Name the package of dsh's whose copy in the profile holds a file, if one does."""
    scope = stack.profile.directory / "node_modules" / SCOPE
    for top in (scope, Path(str(real(scope)))):
        if Path(file).is_relative_to(top) and (parts := Path(file).relative_to(top).parts):
            name = SCOPE + parts[0]
            if stack.runtime.own_package(name) and not is_stand_in(top / parts[0]):
                return name
    return None


def _bringers(stack: Stack, name: str, copy: Path) -> Iterator[Bringer]:
    if key := stack.profile.dependency_key(name):
        yield Bringer(name, manifest_location(stack, *key))
    chains = {}
    packages = [package for package in installed_packages(stack) if package.name != name]
    for package in packages:
        if chain := _chain_to(stack, package.directory, name, copy):
            chains[package.name] = chain
    between = {step for chain in chains.values() for _, step in chain}
    for package in packages:
        if package.name in chains and (package.wanted_at or package.name not in between):
            chain, file = chains[package.name], package.directory / "package.json"
            place = Location(None, str(file), stack.texts.json_line(file, *chain[0]))
            through = tuple(step for _, step in chain[:-1])
            if package.wanted_at or not _is_needed(stack, package.name, list(chains)):
                yield Bringer(package.name, place, through, package.wanted_at is not None)


def _is_needed(stack: Stack, name: str, others: list[str]) -> bool:
    """Tell whether a package is there only because one of the others depends on it."""
    modules = stack.profile.directory / "node_modules"
    return any(step == name for other in others for _, step in _dependencies(stack, modules / other))


def _chain_to(stack: Stack, start: Path, name: str, copy: Path) -> list[tuple[str, str]]:
    """Return the keys of the shortest chain of dependencies from a package to the copy. It is empty without one."""
    pending: list[tuple[Path, list[tuple[str, str]]]] = [(start, [])]
    seen = {start}
    for folder, chain in pending:
        for key in _dependencies(stack, folder):
            found = _installed(stack, folder, key[1])
            if found and key[1] == name and (real(found) == real(copy) or _is_next_in_line(stack, found)):
                return [*chain, key]
            if found and found not in seen:
                seen.add(found)
                pending.append((found, [*chain, key]))
    return []


def _is_next_in_line(stack: Stack, nested: Path) -> bool:
    """Tell whether a copy lies deeper in the profile, from where pnpm would hoist it, and does not suit dsh either."""
    is_inside = Path(str(real(nested))).is_relative_to(str(real(stack.profile.directory)))
    return is_inside and _is_gated(stack, nested)


def _is_gated(stack: Stack, folder: Path) -> bool:
    return conflict(stack.texts.optional_manifest(folder / "package.json"), stack.runtime, {}) is not None


def gated_copy_of(stack: Stack, plugin: str) -> CoreCopy | None:
    """Find a copy that a plugin brings, and that does not suit this dsh."""
    start = stack.profile.directory / "node_modules" / plugin
    for package in installed_packages(stack, SCOPE):
        name, folder = package.name, package.directory
        if stack.runtime.own_package(name) and _is_gated(stack, folder) and _chain_to(stack, start, name, folder):
            copy = core_copy(stack, name)
            if any(bringer.name == plugin for bringer in copy.plugins):
                return copy
    return None


def _dependencies(stack: Stack, folder: Path) -> list[tuple[str, str]]:
    manifest = stack.texts.optional_manifest(folder / "package.json")
    return [(section, str(name)) for section in DEPENDENCY_SECTIONS for name, _ in children(manifest.get(section))]


def _installed(stack: Stack, importer: Path, name: str) -> Path | None:
    """Find a dependency by Node's walk, from a package up to the profile."""
    if "\0" in name or ".." in Path(name).parts:
        return None
    for folder in (importer, *importer.parents):
        modules = folder / "node_modules"
        if is_dir(modules) and is_file(modules / name / "package.json"):
            return modules / name
        if folder == stack.profile.directory:
            break
    return None
